/* Two arrays in one allocation.
 * budget: 32000
 */
#include "common.h"

int main(int argc, char **argv) {
  int n = atoi(argv[1]), steps = atoi(argv[2]);
  double *a = make(n, 1);
  double *u = make(2 * n, 1), *v = u + n;
  for (int t = 0; t < steps; t++) {
#pragma omp target teams distribute parallel for map(to: v[0:n]) map(tofrom: u[0:n])
    for (int i = 0; i < n; i++) u[i] += v[i];
  }
  show(u, 2 * n);
  return 0;
}
