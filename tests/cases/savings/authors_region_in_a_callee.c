/* Authors region in a callee.
 * budget: 24000
 */
#include "common.h"

static void twice(int n, double *a, double *b) {
#pragma omp target data map(a[0:n]) map(to: b[0:n])
  {
#pragma omp target teams distribute parallel for
    for (int i = 0; i < n; i++) a[i] += b[i];
#pragma omp target teams distribute parallel for
    for (int i = 0; i < n; i++) a[i] /= 2;
  }
}

int main(int argc, char **argv) {
  int n = atoi(argv[1]), steps = atoi(argv[2]);
  double *a = make(n, 1), *b = make(n, 2);
  for (int t = 0; t < steps; t++) twice(n, a, b);
  show(a, n);
  return 0;
}
