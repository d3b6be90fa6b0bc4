/* Pointer into the middle.
 * reference: host
 * writes: p[0:(n > 2 ? n - 2 : 0)]
 */
#include "common.h"

int main(int argc, char **argv) {
  int n = atoi(argv[1]), steps = atoi(argv[2]);
  double *a = make(n, 1);
  double *p = a + 2;
#pragma omp target teams distribute parallel for
  for (int i = 0; i < n - 2; i++) p[i] += 1;
  show(a, n);
  return 0;
}
