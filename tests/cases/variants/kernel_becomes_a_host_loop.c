/* Kernel becomes a host loop.
 * build: -DFLAG
 */
#include "common.h"

int main(int argc, char **argv) {
  int n = atoi(argv[1]), steps = atoi(argv[2]);
  double *a = make(n, 1);
  for (int t = 0; t < steps; t++) {
#ifndef FLAG
#pragma omp target teams distribute parallel for map(a[0:n])
#else
#pragma omp parallel for
#endif
    for (int i = 0; i < n; i++) a[i] += t;
#pragma omp target teams distribute parallel for map(tofrom: a[0:n])
    for (int i = 0; i < n; i++) a[i] = a[i] / 2 + i;
  }
  show(a, n);
  return 0;
}
