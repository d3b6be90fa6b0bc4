/* Swapped pointers.
 * reference: host
 * writes: b[0:n]
 */
#include "common.h"

int main(int argc, char **argv) {
  int n = atoi(argv[1]), steps = atoi(argv[2]);
  double *a = make(n, 1), *b = make(n, 2);
  for (int t = 0; t < steps; t++) {
#pragma omp target teams distribute parallel for
    for (int i = 0; i < n; i++)
      if (i != 3) b[i] = a[i] / 2;
    double *x = a;
    a = b;
    b = x;
  }
  show(a, n);
  return 0;
}
