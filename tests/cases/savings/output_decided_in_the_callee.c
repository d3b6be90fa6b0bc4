/* Output decided in the callee.
 * budget: 32000
 */
#include "common.h"

static void maybe(int t, double *x, int n) {
  if (t % 10) return;
  show(x, n);
}

int main(int argc, char **argv) {
  int n = atoi(argv[1]), steps = atoi(argv[2]);
  double *a = make(n, 1);
  for (int t = 0; t < steps; t++) {
#pragma omp target teams distribute parallel for map(tofrom: a[0:n])
    for (int i = 0; i < n; i++) a[i] = a[i] / 2 + i;
    maybe(t, a, n);
  }
  show(a, n);
  return 0;
}
