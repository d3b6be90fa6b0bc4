/* Allocation.
 * reference: host
 * writes: x[0:m]
 */
#include "common.h"

int main(int argc, char **argv) {
  int n = atoi(argv[1]), steps = atoi(argv[2]);
  double *a = make(n, 1);
  int *at = malloc(n * sizeof *at);
  for (int i = 0; i < n; i++) at[i] = (7 * i + 3) % (2 * n);
  int m = 2 * n + argc;
  double *x = make(m, 4);
#pragma omp target teams distribute parallel for
  for (int i = 0; i < n; i++) a[i] += x[at[i]];
  show(a, n);
  return 0;
}
