/* Allocation and a result to declare.
 * reference: host
 * writes: enter data map(to: x[0:m])
 */
#include "common.h"

static double total(int n, int *at, double *x) {
  double s = 0;
#pragma omp target teams distribute parallel for reduction(+ : s)
  for (int i = 0; i < n; i++) s += x[at[i]];
  return s;
}

int main(int argc, char **argv) {
  int n = atoi(argv[1]), steps = atoi(argv[2]);
  double *a = make(n, 1);
  int *at = malloc(n * sizeof *at);
  for (int i = 0; i < n; i++) at[i] = (7 * i + 3) % (2 * n);
  int m = 2 * n + argc;
  double *x = make(m, 4);
  double s = total(n, at, x);
  printf("%g\n", s);
  return 0;
}
