/* Through a local pointer.
 * reference: host
 * writes: g[0:3 * n]
 */
#include "common.h"

int main(int argc, char **argv) {
  int n = atoi(argv[1]), steps = atoi(argv[2]);
  double *a = make(n, 1);
  double *g = make(3 * n, 1);
#pragma omp target teams distribute parallel for
  for (int r = 0; r < 3; r++) {
    double *row = g + r * n;
    for (int i = 0; i < n; i++) row[i] += r;
  }
  show(g, 3 * n);
  return 0;
}
