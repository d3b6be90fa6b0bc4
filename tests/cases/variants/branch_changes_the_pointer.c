/* Branch changes the pointer.
 * build: -DFLAG
 */
#include "common.h"

int main(int argc, char **argv) {
  int n = atoi(argv[1]), steps = atoi(argv[2]);
  double *a = make(n, 1), *b = make(n, 2);
  double *p = b;
#ifdef FLAG
  p = a;
#endif
  for (int t = 0; t < steps; t++) {
#pragma omp target teams distribute parallel for map(tofrom: a[0:n])
    for (int i = 0; i < n; i++) a[i] = a[i] / 2 + i;
    p[1] += 1;
  }
  show(a, n);
  return 0;
}
