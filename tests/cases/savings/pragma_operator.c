/* Pragma operator.
 * budget: 16000
 */
#include "common.h"

#define PRAGMA(x) _Pragma(#x)
#define OFFLOAD(s) PRAGMA(omp target teams distribute parallel for map(s))

int main(int argc, char **argv) {
  int n = atoi(argv[1]), steps = atoi(argv[2]);
  double *a = make(n, 1);
for (int t = 0; t < steps; t++) {
OFFLOAD(a[0:n]) for (int i = 0; i < n; i++) a[i] += t;
}
  show(a, n);
  return 0;
}
