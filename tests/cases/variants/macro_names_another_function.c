/* Macro names another function.
 * build: -DDEBUG
 */
#include "common.h"

static void dump(const double *x, int n) { show(x, n); }

static void nodump(const double *x, int n) {}
#ifdef DEBUG
#define DUMP dump
#else
#define DUMP nodump
#endif
int main(int argc, char **argv) {
  int n = atoi(argv[1]), steps = atoi(argv[2]);
  double *a = make(n, 1), *b = make(n, 2);
  for (int t = 0; t < steps; t++) {
#pragma omp target teams distribute parallel for map(to: a[0:n]) map(tofrom: b[0:n])
    for (int i = 0; i < n; i++) b[i] = 0.5 * b[i] + a[i];
    DUMP(b, n);
  }
  show(a, n);
  show(b, n);
  return 0;
}
