/* Macro that ignores its argument.
 * build: -DFLAG
 */
#include "common.h"

#ifdef FLAG
#define PROBE(x) x[2]
#else
#define PROBE(x) 0.0
#endif

int main(int argc, char **argv) {
  int n = atoi(argv[1]), steps = atoi(argv[2]);
  double *a = make(n, 1);
  for (int t = 0; t < steps; t++) {
#pragma omp target teams distribute parallel for map(tofrom: a[0:n])
    for (int i = 0; i < n; i++) a[i] = a[i] / 2 + i;
    printf("%g\n", PROBE(a));
  }
  show(a, n);
  return 0;
}
