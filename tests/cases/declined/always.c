/* Always.
 * note: always
 */
#include "common.h"

int main(int argc, char **argv) {
  int n = atoi(argv[1]), steps = atoi(argv[2]);
  double *a = make(n, 1);
  for (int t = 0; t < steps; t++) {
#pragma omp target teams distribute parallel for map(always, tofrom : a[0:n])
    for (int i = 0; i < n; i++) a[i] += 1;
  }
  show(a, n);
  return 0;
}
