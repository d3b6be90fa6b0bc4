/* Halves.
 * budget: 16000
 */
#include "common.h"

int main(int argc, char **argv) {
  int n = atoi(argv[1]), steps = atoi(argv[2]);
  double *a = make(n, 1);
  int h = n / 2;
  for (int t = 0; t < steps; t++) {
#pragma omp target teams distribute parallel for map(a[0:h])
    for (int i = 0; i < h; i++) a[i] += 1;
#pragma omp target teams distribute parallel for map(a[h:n - h])
    for (int i = h; i < n; i++) a[i] += 2;
  }
  show(a, n);
  return 0;
}
