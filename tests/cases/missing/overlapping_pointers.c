/* Overlapping pointers.
 * reference: host
 * writes: a[0:n]
 */
#include "common.h"

int main(int argc, char **argv) {
  int n = atoi(argv[1]), steps = atoi(argv[2]);
  double *a = make(n, 1);
  double *p = a + 3;
#pragma omp target teams distribute parallel for
  for (int i = 0; i < 3; i++) p[i] += a[i] + a[6];
  show(a, n);
  return 0;
}
