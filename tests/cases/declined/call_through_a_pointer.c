/* Call through a pointer.
 * note: through a pointer
 */
#include "common.h"

static void bump(int n, double *a) {
#pragma omp target teams distribute parallel for map(tofrom: a[0:n])
  for (int i = 0; i < n; i++) a[i] = a[i] / 2 + i;
}

int main(int argc, char **argv) {
  int n = atoi(argv[1]), steps = atoi(argv[2]);
  double *a = make(n, 1);
  void (*volatile f)(int, double *) = bump;
  for (int t = 0; t < steps; t++) {
#pragma omp target teams distribute parallel for map(tofrom: a[0:n])
    for (int i = 0; i < n; i++) a[i] = a[i] / 2 + i;
    f(n, a);
  }
  show(a, n);
  return 0;
}
