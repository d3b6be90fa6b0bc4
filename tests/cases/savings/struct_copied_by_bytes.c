/* Struct copied by bytes.
 */
#include "common.h"

typedef struct {
  double *p;
} V;

static void copy(void *d, const void *s, size_t k) {
  for (size_t i = 0; i < k; i++) ((char *)d)[i] = ((const char *)s)[i];
}

int main(int argc, char **argv) {
  int n = atoi(argv[1]), steps = atoi(argv[2]);
  double *a = make(n, 1), *b = make(n, 2);
  V v = {b}, w;
  copy(&w, &v, sizeof v);
  for (int t = 0; t < steps; t++) {
#pragma omp target teams distribute parallel for map(to: a[0:n]) map(tofrom: b[0:n])
    for (int i = 0; i < n; i++) b[i] = 0.5 * b[i] + a[i];
    printf("%g\n", w.p[1]);
  }
  return 0;
}
