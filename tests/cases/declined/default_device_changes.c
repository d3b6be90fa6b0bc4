/* Default device changes.
 * note: omp_set_default_device
 */
#include "common.h"

#include <omp.h>

int main(int argc, char **argv) {
  int n = atoi(argv[1]), steps = atoi(argv[2]);
  double *a = make(n, 1);
  for (int t = 0; t < steps; t++) {
    omp_set_default_device(t % 2);
#pragma omp target teams distribute parallel for map(tofrom: a[0:n])
    for (int i = 0; i < n; i++) a[i] = a[i] / 2 + i;
  }
  show(a, n);
  return 0;
}
