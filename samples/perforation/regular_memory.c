/* A synthetic workload: each iteration adds up a column of a table, so consecutive iterations read
 * consecutive words.
 *
 *     regular_memory [ITERATIONS [LOADS]] [--seed N] [--output FILE]
 */
#include "sample.h"

static void add_columns(int n, int loads, const float *table, float *out) {
  #pragma acc parallel loop copyin(table[0:loads*n]) copyout(out[0:n])
  for (int i = 0; i < n; i++) {
    float sum = 0.0f;
    #pragma acc loop seq
    for (int k = 0; k < loads; k++)
      sum += table[k * n + i];
    out[i] = sum;
  }
}

int main(int argc, char **argv) {
  Command command = read_command(
      argc, argv, 2, "regular_memory [ITERATIONS [LOADS]] [--seed N] [--output FILE]");
  int n = read_number(command.words[0], 10000, 1, 100000000);
  int loads = read_number(command.words[1], 16, 1, 2000000000 / n);
  float *table = allocate(loads * n, sizeof *table);
  float *out = allocate(n, sizeof *out);
  fill_uniformly(loads * n, table, &command.random, 0, 1);

  double start = seconds();
  add_columns(n, loads, table, out);
  print_time_since(start);

  report_floats("sums", n, out, command.output);
  free(table);
  free(out);
  return 0;
}
