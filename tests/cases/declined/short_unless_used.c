/* Short unless used.
 * note: may not run
 */
#include "common.h"

int main(int argc, char **argv) {
  int n = atoi(argv[1]), steps = atoi(argv[2]);
  double *a = make(n, 1), *b = make(n, 2);
  double *w = n > 500 ? b : make(1, 1);
  for (int t = 0; t < steps; t++)
    if (t * n > 5000) {
#pragma omp target teams distribute parallel for map(to: w[0:n]) map(a[0:n])
      for (int i = 0; i < n; i++) a[i] += w[i];
    }
  show(a, n);
  return 0;
}
