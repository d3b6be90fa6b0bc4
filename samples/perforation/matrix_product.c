/* The product of two square matrices.
 *
 *     matrix_product [N [LEAST]] [--seed N] [--output FILE]
 *
 * The entries are independent, and uniform from LEAST to 1. With 0, the default, all entries of the
 * product lie near N / 4. With -1 they lie round 0, and one says nothing about the next.
 */
#include "sample.h"

static void multiply(int n, const float *a, const float *b, float *c) {
  #pragma omp target teams distribute parallel for collapse(2) \
      map(to: a[0:n*n], b[0:n*n]) map(from: c[0:n*n])
  for (int i = 0; i < n; i++) {
    for (int j = 0; j < n; j++) {
      float sum = 0.0f;
      for (int k = 0; k < n; k++)
        sum += a[i * n + k] * b[k * n + j];
      c[i * n + j] = sum;
    }
  }
}

int main(int argc, char **argv) {
  Command command =
      read_command(argc, argv, 2, "matrix_product [N [LEAST]] [--seed N] [--output FILE]");
  int n = read_number(command.words[0], 100, 1, 40000);
  int least = read_number(command.words[1], 0, -1, 0);
  float *a = allocate(n * n, sizeof *a);
  float *b = allocate(n * n, sizeof *b);
  float *c = allocate(n * n, sizeof *c);
  fill_uniformly(n * n, a, &command.random, least, 1);
  fill_uniformly(n * n, b, &command.random, least, 1);

  double start = seconds();
  multiply(n, a, b, c);
  print_time_since(start);

  report_floats("product", n * n, c, command.output);
  free(a);
  free(b);
  free(c);
  return 0;
}
