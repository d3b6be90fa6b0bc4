/* One buffer under two names.
 * reference: host
 * writes: x[0:n]
 */
#include "common.h"

static void add(int n, const double *x, double *y) {
#pragma omp target teams distribute parallel for
  for (int i = 0; i < n; i++) y[i] += x[i];
}

int main(int argc, char **argv) {
  int n = atoi(argv[1]), steps = atoi(argv[2]);
  double *a = make(n, 1), *b = make(n, 2);
  add(n, a, a);
  add(n, b, a);
  show(a, n);
  return 0;
}
