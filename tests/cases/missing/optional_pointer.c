/* Optional pointer.
 * reference: host
 */
#include "common.h"

static void f(double *y, const double *w, int n) {
#pragma omp target teams distribute parallel for
  for (int i = 0; i < n; i++) y[i] += w ? w[i] : 1;
}

int main(int argc, char **argv) {
  int n = atoi(argv[1]), steps = atoi(argv[2]);
  double *a = make(n, 1), *b = make(n, 2);
  for (int t = 0; t < steps; t++) {
    f(b, a, n);
    f(b, NULL, n);
  }
  show(a, n);
  show(b, n);
  return 0;
}
