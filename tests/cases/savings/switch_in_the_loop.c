/* Switch in the loop.
 * budget: 56080
 */
#include "common.h"

int main(int argc, char **argv) {
  int n = atoi(argv[1]), steps = atoi(argv[2]);
  double *a = make(n, 1);
  for (int t = 0; t < steps; t++) {
#pragma omp target teams distribute parallel for map(tofrom: a[0:n])
    for (int i = 0; i < n; i++) a[i] = a[i] / 2 + i;
    switch (t % 4) {
    case 0:
      show(a, n);
      break;
    case 1:
      a[0] = 1;
    default:
      break;
    }
  }
  show(a, n);
  return 0;
}
