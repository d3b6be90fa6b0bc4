/* Ghost cells in a callee.
 * reference: host
 */
#include "common.h"

static void lap(double *v, const double *u, int ny, int nx, int ld) {
#pragma omp target teams distribute parallel for collapse(2)
  for (int j = 0; j < ny; j++)
    for (int i = 0; i < nx; i++) v[j * nx + i] = u[(j - 1) * ld + i] + u[(j + 1) * ld + i];
}

int main(int argc, char **argv) {
  int n = atoi(argv[1]), steps = atoi(argv[2]);
  double *mem = make((n + 2) * 6, 1), *v = make(4 * n, 2);
  lap(v, mem + 7, n, 4, 6);
  show(v, 4 * n);
  return 0;
}
