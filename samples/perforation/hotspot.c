/* A chip warms up: explicit steps of the heat equation on a square die with insulated edges.
 *
 *     hotspot [CELLS_A_SIDE [STEPS]] [--seed N] [--output FILE]
 *
 * The result is each cell's rise above the heat sink, in kelvin. Measured from absolute zero, any
 * answer would have a small relative error.
 */
#include "sample.h"

/* Silicon, in SI units. */
#define SIDE 0.016
#define THICKNESS 0.0005
#define CONDUCTIVITY 100.0
#define HEAT_CAPACITY 1.75e6
#define TO_SINK 2e4 /* watts a square metre and kelvin */
#define COUPLING 0.2f /* of neighbours in one step; above 0.25 the steps are unstable */
#define CUTS 7

static void step(int n, float heating, float cooling, const float *power, const float *rise,
                 float *next) {
  #pragma omp target teams distribute parallel for collapse(2) \
      map(to: power[0:n*n], rise[0:n*n]) map(from: next[0:n*n])
  for (int y = 0; y < n; y++) {
    for (int x = 0; x < n; x++) {
      int up = y > 0 ? y - 1 : y, down = y < n - 1 ? y + 1 : y;
      int left = x > 0 ? x - 1 : x, right = x < n - 1 ? x + 1 : x;
      float own = rise[y * n + x];
      float around =
          rise[up * n + x] + rise[down * n + x] + rise[y * n + left] + rise[y * n + right];
      next[y * n + x] =
          own + COUPLING * (around - 4 * own) + heating * power[y * n + x] - cooling * own;
    }
  }
}

/* Returns the array that holds the result. */
static float *simulate(int n, int steps, const float *power, float *rise, float *next) {
  double cell = SIDE / n, interval = COUPLING * cell * cell * HEAT_CAPACITY / CONDUCTIVITY;
  float heating = interval / (HEAT_CAPACITY * THICKNESS), cooling = heating * TO_SINK;
  #pragma omp target data map(to: power[0:n*n]) map(tofrom: rise[0:n*n], next[0:n*n])
  for (int t = 0; t < steps; t++) {
    step(n, heating, cooling, power, rise, next);
    float *previous = rise;
    rise = next;
    next = previous;
  }
  return rise;
}

/* Cuts the die into units that draw 0.05 to 2 W/mm^2. Their cells differ by up to a half. */
static void lay_out(int n, int top, int left, int height, int width, int cuts,
                    unsigned long long *random, float *power) {
  float share = uniform(random, 0.25f, 0.75f);
  if (cuts && height > width) {
    int upper = (int)(share * height);
    lay_out(n, top, left, upper, width, cuts - 1, random, power);
    lay_out(n, top + upper, left, height - upper, width, cuts - 1, random, power);
  } else if (cuts) {
    int first = (int)(share * width);
    lay_out(n, top, left, height, first, cuts - 1, random, power);
    lay_out(n, top, left + first, height, width - first, cuts - 1, random, power);
  } else {
    float density = 5e4f * powf(40, uniform(random, 0, 1));
    for (int y = top; y < top + height; y++)
      fill_uniformly(width, power + y * n + left, random, 0.5f * density, 1.5f * density);
  }
}

int main(int argc, char **argv) {
  Command command =
      read_command(argc, argv, 2, "hotspot [CELLS_A_SIDE [STEPS]] [--seed N] [--output FILE]");
  int n = read_number(command.words[0], 128, 8, 40000);
  int steps = read_number(command.words[1], 100, 0, 1000000);
  float *power = allocate(n * n, sizeof *power);
  float *rise = allocate(n * n, sizeof *rise);
  float *next = allocate(n * n, sizeof *next);
  lay_out(n, 0, 0, n, n, CUTS, &command.random, power);

  double start = seconds();
  const float *result = simulate(n, steps, power, rise, next);
  print_time_since(start);

  report_floats("rise", n * n, result, command.output);
  free(power);
  free(rise);
  free(next);
  return 0;
}
