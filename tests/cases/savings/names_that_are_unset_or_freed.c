/* Names that are unset or freed.
 * budget: 16239
 */
#include "common.h"

struct s {
  int n;
};

int main(int argc, char **argv) {
  int n = atoi(argv[1]), steps = atoi(argv[2]);
  double *a = make(n, 1);
  struct s *s = malloc(sizeof *s);
  int m;
  double *p;
  s->n = n;
  if (argc > 9) m = n, p = a;
  free(s);
  for (int t = 0; t < steps; t++) {
#pragma omp target teams distribute parallel for map(tofrom: a[0:n])
    for (int i = 0; i < n; i++) a[i] = a[i] / 2 + i;
    a[n - 1] = t;
  }
  show(a, n);
  return 0;
}
