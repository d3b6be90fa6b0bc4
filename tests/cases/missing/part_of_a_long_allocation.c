/* Part of a long allocation.
 * reference: host
 * writes: x[0:n]
 */
#include "common.h"

int main(int argc, char **argv) {
  int n = atoi(argv[1]), steps = atoi(argv[2]);
  double *a = make(n, 1);
  double *x = make(9 * n, 1);
#pragma omp target teams distribute parallel for
  for (int i = 0; i < n; i++) a[i] += x[i];
  show(a, n);
  return 0;
}
