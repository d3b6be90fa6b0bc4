/* A synthetic workload: each iteration loads one value, and takes it through a chain of
 * multiplications and additions, x <- x * x + c.
 *
 *     compute_bound [ITERATIONS [OPERATIONS]] [--seed N] [--output FILE]
 */
#include "sample.h"

static void iterate(int n, int operations, const float *in, float *out) {
  #pragma omp target teams distribute parallel for map(to: in[0:n]) map(from: out[0:n])
  for (int i = 0; i < n; i++) {
    float c = in[i], x = 0.0f;
    for (int k = 0; k < operations; k++)
      x = x * x + c;
    out[i] = x;
  }
}

int main(int argc, char **argv) {
  Command command = read_command(
      argc, argv, 2, "compute_bound [ITERATIONS [OPERATIONS]] [--seed N] [--output FILE]");
  int n = read_number(command.words[0], 10000, 1, 1000000000);
  int operations = read_number(command.words[1], 64, 1, 1000000);
  float *in = allocate(n, sizeof *in);
  float *out = allocate(n, sizeof *out);
  fill_uniformly(n, in, &command.random, -0.7f, 0.2f); /* where the chain converges */

  double start = seconds();
  iterate(n, operations, in, out);
  print_time_since(start);

  report_floats("limits", n, out, command.output);
  free(in);
  free(out);
  return 0;
}
