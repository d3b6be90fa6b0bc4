/* Struct members swapped.
 * budget: 16000
 */
#include "common.h"

struct s {
  int n;
  double *u, *v;
};

static void step(struct s *s) {
  int n = s->n;
  double *a = s->u, *b = s->v;
#pragma omp target teams distribute parallel for map(to: a[0:n]) map(from: b[0:n])
  for (int i = 0; i < n; i++) b[i] = a[i] / 2 + a[n - 1 - i] / 3;
}

int main(int argc, char **argv) {
  int n = atoi(argv[1]), steps = atoi(argv[2]);
  double *a = make(n, 1), *b = make(n, 2);
  struct s s = {n, a, b};
  for (int t = 0; t < steps; t++) {
    step(&s);
    double *x = s.u;
    s.u = s.v;
    s.v = x;
  }
  show(s.u, n);
  return 0;
}
