/* Array of structs.
 * budget: 32800
 */
#include "common.h"

int main(int argc, char **argv) {
  int n = atoi(argv[1]), steps = atoi(argv[2]);
  double *a = make(n, 1);

  struct p {
    double x, v;
  } *p = calloc(n, sizeof *p);

  for (int t = 0; t < steps; t++) {
#pragma omp target teams distribute parallel for map(p[0:n])
    for (int i = 0; i < n; i++) p[i].x += p[i].v + i;
    p[2].v = t;
  }
  for (int i = 0; i < n; i++) a[i] = p[i].x;
  show(a, n);
  return 0;
}
