/* Boundaries in a shared callee.
 * budget: 33600
 */
#include "common.h"

static void step(int n, double *a) {
#pragma omp target teams distribute parallel for map(tofrom: a[0:n])
  for (int i = 0; i < n; i++) a[i] = a[i] / 2 + i;
  a[0] = a[n - 2];
#pragma omp target teams distribute parallel for map(tofrom: a[0:n])
  for (int i = 0; i < n; i++) a[i] = a[i] / 2 + i;
}

int main(int argc, char **argv) {
  int n = atoi(argv[1]), steps = atoi(argv[2]);
  double *a = make(n, 1), *b = make(n, 2);
  for (int t = 0; t < steps; t++) {
    step(n, a);
    step(n, b);
  }
  show(a, n);
  show(b, n);
  return 0;
}
