/* Pointers swapped by bytes.
 */
#include "common.h"

static void swap(void *x, void *y, size_t s) {
  char *p = x, *q = y;
  while (s--) {
    char c = *p;
    *p++ = *q;
    *q++ = c;
  }
}

int main(int argc, char **argv) {
  int n = atoi(argv[1]), steps = atoi(argv[2]);
  double *a = make(n, 1), *b = make(n, 2);
  for (int t = 0; t < steps; t++) {
#pragma omp target teams distribute parallel for map(to: a[0:n]) map(tofrom: b[0:n])
    for (int i = 0; i < n; i++) b[i] = 0.5 * b[i] + a[i];
    swap(&a, &b, sizeof a);
    a[0] += 1;
  }
  show(a, n);
  return 0;
}
