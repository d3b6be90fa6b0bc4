/* Array of buffers.
 * budget: 32000
 */
#include "common.h"

int main(int argc, char **argv) {
  int n = atoi(argv[1]), steps = atoi(argv[2]);
  double *a = make(n, 1), *b = make(n, 2);
  double *u[2] = {a, b};
  for (int t = 0; t < steps; t++) {
    double *x = u[t % 2], *y = u[1 - t % 2];
#pragma omp target teams distribute parallel for map(to: x[0:n]) map(from: y[0:n])
    for (int i = 0; i < n; i++) y[i] = x[i] / 2 + 1;
  }
  show(a, n);
  show(b, n);
  return 0;
}
