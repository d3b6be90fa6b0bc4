/* Firstprivate array.
 * budget: 20000
 */
#include "common.h"

int main(int argc, char **argv) {
  int n = atoi(argv[1]), steps = atoi(argv[2]);
  double *a = make(n, 1);
  double w[2] = {1, 2};
  for (int t = 0; t < steps; t++) {
#pragma omp target teams distribute parallel for map(w)
    for (int i = 0; i < 2; i++) w[i] += 1;
#pragma omp target teams distribute parallel for map(a[0:n]) firstprivate(w)
    for (int i = 0; i < n; i++) a[i] += w[i % 2];
  }
  show(a, n);
  return 0;
}
