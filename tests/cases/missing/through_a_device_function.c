/* Through a device function.
 * reference: host
 * writes: a[0:n]
 */
#include "common.h"

static void halve(double *x, int i) { x[i] /= 2; }

int main(int argc, char **argv) {
  int n = atoi(argv[1]), steps = atoi(argv[2]);
  double *a = make(n, 1);
#pragma omp target teams distribute parallel for
  for (int i = 0; i < n; i++) halve(a, i);
  show(a, n);
  return 0;
}
