/* Generic selection.
 */
#include "common.h"
#define MAX(x, y)                                                                                  \
  ({                                                                                               \
    __typeof__(x) _x = (x);                                                                        \
    __typeof__(y) _y = (y);                                                                        \
    _x > _y ? _x : _y;                                                                             \
  })

static void bumpd(double *p) { p[0] += 1; }

static void bumpf(float *p) {}

#define bump(p) _Generic((p), float *: bumpf, double *: bumpd)(p)

int main(int argc, char **argv) {
  int n = atoi(argv[1]), steps = atoi(argv[2]);
  double *a = make(n, 1), *b = make(n, 2);
  for (int t = 0; t < steps; t++) {
#pragma omp target teams distribute parallel for map(to: a[0:n]) map(tofrom: b[0:n])
    for (int i = 0; i < n; i++) b[i] = 0.5 * b[i] + a[i];
    printf("%g\n", MAX(b[0], b[3]));
    bump(a);
    2 [a] = ((double *)0 ?: b)[4];
  }
  show(a, n);
  show(b, n);
  return 0;
}
