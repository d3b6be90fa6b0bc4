/* Sizes that agree today.
 * build: -DFLAG
 */
#include "common.h"

#define K 6
#ifdef FLAG
#define M 3
#else
#define M 6
#endif

int main(int argc, char **argv) {
  int n = atoi(argv[1]), steps = atoi(argv[2]);
  double *a = make(n, 1);
  for (int t = 0; t < steps; t++) {
#pragma omp target teams distribute parallel for map(a[0:K])
    for (int i = 0; i < M; i++) a[i] = t;
  }
  show(a, n);
  return 0;
}
