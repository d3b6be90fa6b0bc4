/* Argument reads it.
 * budget: 16239
 */
#include "common.h"

static void add(int n, double *a, double x) {
#pragma omp target teams distribute parallel for map(a[0:n])
  for (int i = 0; i < n; i++) a[i] = (a[i] + x) / 2;
}

int main(int argc, char **argv) {
  int n = atoi(argv[1]), steps = atoi(argv[2]);
  double *a = make(n, 1);
  for (int t = 0; t < steps; t++) add(n, a, a[1]);
  show(a, n);
  return 0;
}
