/* Pointer to struct.
 * budget: 24080
 */
#include "common.h"

struct s {
  int n;
  double *a, *b;
};

static void step(struct s *s) {
#pragma omp target teams distribute parallel for map(to: s[0:1], s->b[0:s->n])                \
    map(s->a[0:s->n])
  for (int i = 0; i < s->n; i++) s->a[i] += s->b[i];
}

int main(int argc, char **argv) {
  int n = atoi(argv[1]), steps = atoi(argv[2]);
  double *a = make(n, 1), *b = make(n, 2);
  struct s *s = malloc(sizeof *s);
  s->n = n;
  s->a = a;
  s->b = b;
  for (int t = 0; t < steps; t++) step(s);
  show(a, n);
  return 0;
}
