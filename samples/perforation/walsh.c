/* The fast Walsh-Hadamard transform of 2^BITS values, in natural order and not normalised.
 *
 *     walsh [BITS] [--seed N] [--output FILE]
 *
 * The signal is like a recorded chord: four tones, and some noise.
 */
#include "sample.h"

#define TONES 4

static void butterflies(int n, int stride, const float *in, float *out) {
  #pragma acc parallel loop present(in[0:n], out[0:n])
  for (int i = 0; i < n; i++)
    out[i] = in[i ^ stride] + (i & stride ? -in[i] : in[i]);
}

/* Returns the array that holds the result. */
static float *transform(int n, float *values, float *spare) {
  #pragma acc data copy(values[0:n], spare[0:n])
  for (int stride = n / 2; stride > 0; stride /= 2) {
    butterflies(n, stride, values, spare);
    float *previous = values;
    values = spare;
    spare = previous;
  }
  return values;
}

/* Each tone is a point that turns by a fixed angle: 100 to 4,000 Hz, sampled at 44.1 kHz. */
static void record(int n, unsigned long long *random, float *signal) {
  fill_uniformly(n, signal, random, -0.05f, 0.05f);
  for (int tone = 0; tone < TONES; tone++) {
    double angle = 2 * PI * uniform(random, 100, 4000) / 44100, c = cos(angle), s = sin(angle);
    double x = uniform(random, 0.05f, 0.25f), y = 0.0;
    for (int i = 0; i < n; i++) {
      signal[i] += (float)y;
      double turned = c * x - s * y;
      y = s * x + c * y;
      x = turned;
    }
  }
}

static double energy(int n, const float *values) {
  double sum = 0.0;
  for (int i = 0; i < n; i++)
    sum += (double)values[i] * values[i];
  return sum;
}

int main(int argc, char **argv) {
  Command command = read_command(argc, argv, 1, "walsh [BITS] [--seed N] [--output FILE]");
  int n = 1 << read_number(command.words[0], 12, 0, 30);
  float *signal = allocate(n, sizeof *signal);
  float *spare = allocate(n, sizeof *spare);
  record(n, &command.random, signal);
  printf("signal: energy %.6e\n", energy(n, signal));

  double start = seconds();
  const float *spectrum = transform(n, signal, spare);
  print_time_since(start);

  report_floats("spectrum", n, spectrum, command.output);
  free(signal);
  free(spare);
  return 0;
}
