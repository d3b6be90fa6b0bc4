/* Masked filter.
 */
#include "common.h"
#include <omp.h>

int main(int argc, char **argv) {
  int n = atoi(argv[1]), steps = atoi(argv[2]);
  double *a = make(n, 1), *b = make(n, 2);
  for (int t = 0; t < steps; t++) {
#pragma omp target teams num_teams(1) map(tofrom: b[0:n]) map(to: a[0:n])
#pragma omp parallel num_threads(1)
    {
#pragma omp masked filter(1)
      for (int i = 0; i < n; i++) b[i] = a[i];
    }
  }
  show(a, n);
  show(b, n);
  return 0;
}
