/* Swap in a callee.
 * budget: 16000
 */
#include "common.h"

static void trade(double **x, double **y) {
  double *z = *x;
  *x = *y;
  *y = z;
}

int main(int argc, char **argv) {
  int n = atoi(argv[1]), steps = atoi(argv[2]);
  double *a = make(n, 1), *b = make(n, 2);
  for (int t = 0; t < steps; t++) {
#pragma omp target teams distribute parallel for map(to: a[0:n]) map(from: b[0:n])
    for (int i = 0; i < n; i++) b[i] = a[i] / 2 + a[n - 1 - i] / 3;
    trade(&a, &b);
  }
  show(a, n);
  return 0;
}
