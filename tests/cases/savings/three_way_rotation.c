/* Three way rotation.
 * budget: 24000
 */
#include "common.h"

int main(int argc, char **argv) {
  int n = atoi(argv[1]), steps = atoi(argv[2]);
  double *a = make(n, 1), *b = make(n, 2), *c = make(n, 3);
  for (int t = 0; t < steps; t++) {
#pragma omp target teams distribute parallel for map(to: a[0:n], b[0:n]) map(from: c[0:n])
    for (int i = 0; i < n; i++) c[i] = (a[i] + b[i]) / 2;
    double *x = b;
    b = a;
    a = c;
    c = x;
  }
  show(a, n);
  return 0;
}
