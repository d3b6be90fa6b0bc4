/* Null unless used.
 * budget: 24000
 */
#include "common.h"

int main(int argc, char **argv) {
  int n = atoi(argv[1]), steps = atoi(argv[2]);
  double *a = make(n, 1), *b = make(n, 2);
  double *w = n > 50 ? b : NULL;
  for (int t = 0; t < steps; t++) {
#pragma omp target teams distribute parallel for map(tofrom: a[0:n])
    for (int i = 0; i < n; i++) a[i] = a[i] / 2 + i;
    if (w) {
#pragma omp target teams distribute parallel for map(to: w[0:n]) map(a[0:n])
      for (int i = 0; i < n; i++) a[i] += w[i];
    }
  }
  show(a, n);
  return 0;
}
