/* Loop test reads it.
 * budget: 16239
 */
#include "common.h"

int main(int argc, char **argv) {
  int n = atoi(argv[1]), steps = atoi(argv[2]);
  double *a = make(n, 1);
  int t = 0;
  while (a[3] < 1e9 && t++ < steps) {
#pragma omp target teams distribute parallel for map(tofrom: a[0:n])
    for (int i = 0; i < n; i++) a[i] = a[i] / 2 + i;
  }
  show(a, n);
  return 0;
}
