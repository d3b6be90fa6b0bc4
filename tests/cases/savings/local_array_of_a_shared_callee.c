/* Local array of a shared callee.
 * budget: 32000
 */
#include "common.h"

static void work(int n, int steps, double *a) {
  double *b = malloc(n * sizeof *b);
  for (int t = 0; t < steps; t++) {
#pragma omp target teams distribute parallel for map(to: a[0:n]) map(from: b[0:n])
    for (int i = 0; i < n; i++) b[i] = a[i] / 2 + a[n - 1 - i] / 3;
#pragma omp target teams distribute parallel for map(to: b[0:n]) map(a[0:n])
    for (int i = 0; i < n; i++) a[i] = b[i];
  }
  free(b);
}

int main(int argc, char **argv) {
  int n = atoi(argv[1]), steps = atoi(argv[2]);
  double *a = make(n, 1), *c = make(n, 3);
  work(n, steps, a);
  work(n, steps, c);
  show(a, n);
  show(c, n);
  return 0;
}
