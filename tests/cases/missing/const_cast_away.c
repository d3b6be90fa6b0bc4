/* Const cast away.
 * reference: host
 */
#include "common.h"

static void f(const double *x, int n) {
#pragma omp target teams distribute parallel for
  for (int i = 0; i < n; i++) ((double *)x)[i] += 1;
}

int main(int argc, char **argv) {
  int n = atoi(argv[1]), steps = atoi(argv[2]);
  double *a = make(n, 1), *b = make(n, 2);
  f(a, n);
  show(a, n);
  show(b, n);
  return 0;
}
