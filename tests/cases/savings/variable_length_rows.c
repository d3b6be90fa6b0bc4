/* Variable length rows.
 * budget: 64800
 */
#include "common.h"

int main(int argc, char **argv) {
  int n = atoi(argv[1]), steps = atoi(argv[2]);
  double *a = make(n, 1);
  double(*g)[n] = (double(*)[n])make(4 * n, 1);
  for (int t = 0; t < steps; t++) {
#pragma omp target teams distribute parallel for map(g[0:4][0:n])
    for (int i = 0; i < n; i++) g[1][i] += g[0][i] + g[3][i];
    g[0][2] = g[1][1];
  }
  show(g[0], 4 * n);
  return 0;
}
