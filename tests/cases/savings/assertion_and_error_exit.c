/* Assertion and error exit.
 * budget: 16800
 */
#include "common.h"

#include <assert.h>

int main(int argc, char **argv) {
  int n = atoi(argv[1]), steps = atoi(argv[2]);
  double *a = make(n, 1);
  for (int t = 0; t < steps; t++) {
#pragma omp target teams distribute parallel for map(tofrom: a[0:n])
    for (int i = 0; i < n; i++) a[i] = a[i] / 2 + i;
    assert(a[0] >= 0);
    if (a[1] < 0) {
      fprintf(stderr, "bad");
      exit(1);
    }
  }
  show(a, n);
  return 0;
}
