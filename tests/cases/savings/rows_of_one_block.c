/* Rows of one block.
 * budget: 64000
 */
#include "common.h"

int main(int argc, char **argv) {
  int n = atoi(argv[1]), steps = atoi(argv[2]);
  double **A = malloc(4 * sizeof *A);
  A[0] = make(4 * n, 1);
  for (int r = 1; r < 4; r++) A[r] = A[r - 1] + n;
  for (int t = 0; t < steps; t++) {
    double *f = A[0];
#pragma omp target teams distribute parallel for map(tofrom: f[0:4 * n])
    for (int i = 0; i < 4 * n; i++) f[i] = .5 * f[i] + 1;
  }
  show(A[0], 4 * n);
  return 0;
}
