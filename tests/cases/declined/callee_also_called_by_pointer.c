/* Callee also called by pointer.
 */
#include "common.h"

static void k(double *a, double *b, int n) {
#pragma omp target teams distribute parallel for map(to: a[0:n]) map(tofrom: b[0:n])
  for (int i = 0; i < n; i++) b[i] = 0.5 * b[i] + a[i];
  a[0] += b[1];
}

static void (*volatile fp)(double *, double *, int) = k;

int main(int argc, char **argv) {
  int n = atoi(argv[1]), steps = atoi(argv[2]);
  double *a = make(n, 1), *b = make(n, 2);
  for (int t = 0; t < steps; t++) k(a, b, n);
#pragma omp target data map(to: a[0:n], b[0:n])
  {
    fp(a, b, n);
  }
  show(a, n);
  show(b, n);
  return 0;
}
