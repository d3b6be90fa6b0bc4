/* The spectrum of each frame of a signal, by the radix-2 fast Fourier transform, in place.
 *
 *     fft [FRAMES] [--seed N] [--output FILE]
 *
 * The signal is three tones and noise. The result is the real and imaginary part of each bin.
 */
#include "../perforation/sample.h"

#define STAGES 8
#define SIZE (1 << STAGES)

typedef struct {
  float re, im;
} Complex;

static Complex times(Complex a, Complex b) {
  Complex product = {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
  return product;
}

static int reversed(int index) {
  int result = 0;
  for (int bit = 0; bit < STAGES; bit++)
    result |= (index >> bit & 1) << (STAGES - 1 - bit);
  return result;
}

static void butterflies(Complex *x) {
  for (int half = 1; half < SIZE; half *= 2) {
    for (int k = 0; k < half; k++) {
      float angle = -(float)PI * k / half;
      Complex twiddle = {cosf(angle), sinf(angle)};
      for (int i = k; i < SIZE; i += 2 * half) {
        Complex even = x[i], odd = times(twiddle, x[i + half]);
        x[i].re = even.re + odd.re;
        x[i].im = even.im + odd.im;
        x[i + half].re = even.re - odd.re;
        x[i + half].im = even.im - odd.im;
      }
    }
  }
}

#pragma annotate fixed range(signal, -1, 1)
static void transform(int frames, const float *signal, float *spectra) {
  #pragma omp target teams distribute parallel for \
      map(to: signal[0:frames*SIZE]) map(from: spectra[0:2*frames*SIZE])
  for (int frame = 0; frame < frames; frame++) {
    Complex x[SIZE];
    for (int i = 0; i < SIZE; i++) {
      x[i].re = signal[frame * SIZE + reversed(i)];
      x[i].im = 0;
    }
    butterflies(x);
    for (int i = 0; i < SIZE; i++) {
      spectra[2 * (frame * SIZE + i)] = x[i].re;
      spectra[2 * (frame * SIZE + i) + 1] = x[i].im;
    }
  }
}

int main(int argc, char **argv) {
  Command command = read_command(argc, argv, 1, "fft [FRAMES] [--seed N] [--output FILE]");
  int frames = read_number(command.words[0], 40, 1, 1000000);
  float *signal = allocate(frames * SIZE, sizeof *signal);
  float *spectra = allocate(2 * frames * SIZE, sizeof *spectra);
  fill_uniformly(frames * SIZE, signal, &command.random, -0.1f, 0.1f);
  for (int tone = 0; tone < 3; tone++) {
    double pitch = uniform(&command.random, 0.05f, 3);
    for (int i = 0; i < frames * SIZE; i++)
      signal[i] += (float)(0.3 * sin(pitch * i));
  }

  double start = seconds();
  transform(frames, signal, spectra);
  print_time_since(start);

  report_floats("spectra", 2 * frames * SIZE, spectra, command.output);
  free(signal);
  free(spectra);
  return 0;
}
