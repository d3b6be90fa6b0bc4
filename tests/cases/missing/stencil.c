/* Stencil.
 * reference: host
 * writes: b[0:n]
 */
#include "common.h"

int main(int argc, char **argv) {
  int n = atoi(argv[1]), steps = atoi(argv[2]);
  double *a = make(n, 1), *b = make(n, 2);
#pragma omp target teams distribute parallel for
  for (int i = 1; i < n - 1; i++) a[i] = b[i - 1] + b[i + 1];
  show(a, n);
  return 0;
}
