/* Pointer to struct.
 * reference: host
 * writes: s[0:1]
 */
#include "common.h"

struct s {
  int n;
  double *x;
};

static void step(struct s *s) {
#pragma omp target teams distribute parallel for
  for (int i = 0; i < s->n; i++) s->x[i] += 1;
}

int main(int argc, char **argv) {
  int n = atoi(argv[1]), steps = atoi(argv[2]);
  double *a = make(n, 1);
  struct s v = {n, a};
  for (int t = 0; t < steps; t++) step(&v);
  show(a, n);
  return 0;
}
