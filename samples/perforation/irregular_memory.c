/* A synthetic workload: each iteration adds up words from random places in a table, so every load
 * of a warp touches 32 cache lines.
 *
 *     irregular_memory [ITERATIONS [LOADS]] [--seed N] [--output FILE]
 */
#include "sample.h"

static void gather(int n, int loads, int size, const float *table, float *out) {
  #pragma omp target teams distribute parallel for map(to: table[0:size]) map(from: out[0:n])
  for (int i = 0; i < n; i++) {
    unsigned place = i;
    float sum = 0.0f;
    for (int k = 0; k < loads; k++) {
      place = (place ^ place >> 15) * 2654435761u + 12345u;
      sum += table[(unsigned long long)place * size >> 32];
    }
    out[i] = sum;
  }
}

int main(int argc, char **argv) {
  Command command = read_command(
      argc, argv, 2, "irregular_memory [ITERATIONS [LOADS]] [--seed N] [--output FILE]");
  int n = read_number(command.words[0], 10000, 1, 100000000);
  int loads = read_number(command.words[1], 16, 1, 2000000000 / n);
  int size = loads * n;
  float *table = allocate(size, sizeof *table);
  float *out = allocate(n, sizeof *out);
  fill_uniformly(size, table, &command.random, 0, 1);

  double start = seconds();
  gather(n, loads, size, table, out);
  print_time_since(start);

  report_floats("sums", n, out, command.output);
  free(table);
  free(out);
  return 0;
}
