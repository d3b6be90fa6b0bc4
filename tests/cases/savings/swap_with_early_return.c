/* Swap with early return.
 * budget: 16000
 */
#include "common.h"

int main(int argc, char **argv) {
  int n = atoi(argv[1]), steps = atoi(argv[2]);
  double *a = make(n, 1), *b = make(n, 2);
  for (int t = 0; t < steps; t++) {
#pragma omp target teams distribute parallel for map(to: a[0:n]) map(from: b[0:n])
    for (int i = 0; i < n; i++) b[i] = a[i] / 2 + a[n - 1 - i] / 3;
    {
      double *old = a;
      a = b;
      b = old;
    }
    if (t == 9) {
      show(a, n);
      return 0;
    }
  }
  show(a, n);
  return 0;
}
