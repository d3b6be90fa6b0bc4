/* Directive made by a macro.
 * reference: host
 * writes: target data map(tofrom: a[0:n])
 */
#include "common.h"

#define GPU _Pragma("omp target teams distribute parallel for")

int main(int argc, char **argv) {
  int n = atoi(argv[1]), steps = atoi(argv[2]);
  double *a = make(n, 1);
GPU
for (int i = 0; i < n; i++) a[i] += 1;
  show(a, n);
  return 0;
}
