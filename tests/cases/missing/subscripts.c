/* Subscripts.
 * reference: host
 * writes: map(to: b[0:n]) map(from: a[0:n])
 */
#include "common.h"

int main(int argc, char **argv) {
  int n = atoi(argv[1]), steps = atoi(argv[2]);
  double *a = make(n, 1), *b = make(n, 2);
#pragma omp target teams distribute parallel for
  for (int i = 0; i < n; i++) a[i] = b[i];
  show(a, n);
  return 0;
}
