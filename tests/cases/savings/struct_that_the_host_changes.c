/* Struct that the host changes.
 * budget: 16800
 */
#include "common.h"

int main(int argc, char **argv) {
  int n = atoi(argv[1]), steps = atoi(argv[2]);
  double *a = make(n, 1);

  struct s {
    int n;
    double dt, *a;
  } s = {n, 1, a};

  for (int t = 0; t < steps; t++) {
#pragma omp target teams distribute parallel for map(to: s) map(s.a[0:s.n])
    for (int i = 0; i < s.n; i++) s.a[i] += s.dt;
    s.dt *= 0.5;
  }
  show(a, n);
  return 0;
}
