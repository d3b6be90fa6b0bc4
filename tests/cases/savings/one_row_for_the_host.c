/* One row for the host.
 * budget: 176800
 */
#include "common.h"

int main(int argc, char **argv) {
  int n = atoi(argv[1]), steps = atoi(argv[2]);
  double *a = make(n, 1);
  double *g = make(10 * n, 1);
  for (int t = 0; t < steps; t++) {
#pragma omp target teams distribute parallel for map(g[0:10 * n])
    for (int i = 0; i < 10 * n; i++) g[i] += i;
    if (t == 3) show(g + 4 * n, n);
    if (t == 5)
      for (int i = 0; i < n; i++) g[9 * n + i] = 0;
  }
  show(g, 10 * n);
  return 0;
}
