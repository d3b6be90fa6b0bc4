/* Everything on one line.
 * budget: 16239
 */
#include "common.h"

static void bump(int n, double *a) {
#pragma omp target teams distribute parallel for map(tofrom: a[0:n])
for (int i = 0; i < n; i++) a[i] = a[i] / 2 + i;
}


int main(int argc, char **argv) {
  int n = atoi(argv[1]), steps = atoi(argv[2]);
  double *a = make(n, 1);
for (int t = 0; t < steps; t++) { bump(n, a); if (t > 1) a[0] = 1; else a[1] = 2; } show(a, n);
  show(a, n);
  return 0;
}
