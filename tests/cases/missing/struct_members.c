/* Struct members.
 * reference: host
 * writes: s.x[0:
 */
#include "common.h"

int main(int argc, char **argv) {
  int n = atoi(argv[1]), steps = atoi(argv[2]);
  double *a = make(n, 1);

  struct {
    int n;
    double *x;
  } s = {n, a};

#pragma omp target teams distribute parallel for
  for (int i = 0; i < s.n; i++) s.x[i] += 1;
  show(a, n);
  return 0;
}
