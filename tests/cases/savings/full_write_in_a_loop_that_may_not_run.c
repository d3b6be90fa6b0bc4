/* Full write in a loop that may not run.
 * budget: 16000
 */
#include "common.h"

int main(int argc, char **argv) {
  int n = atoi(argv[1]), steps = atoi(argv[2]);
  double *a = make(n, 1), *b = make(n, 2);
  for (int t = 0; t < steps; t++) {
#pragma omp target teams distribute parallel for map(a[0:n], b[0:n])
    for (int i = 0; i < n; i++) a[i] = b[i] + t;
  }
  show(a, n);
  return 0;
}
