/* Struct size varies.
 * build: -DTHREED
 */
#include "common.h"
#ifdef THREED
#define DIM 3
#else
#define DIM 2
#endif
typedef struct {
  double x[DIM];
} P;

int main(int argc, char **argv) {
  int n = atoi(argv[1]), steps = atoi(argv[2]);
  P *p = (P *)make(n * DIM, 1);
  double *flat = (double *)p;
  for (int t = 0; t < steps; t++) {
#pragma omp target teams distribute parallel for map(tofrom: flat[0:n * DIM])
    for (int i = 0; i < n * DIM; i++) flat[i] += 1;
    printf("%g\n", p[2].x[0]);
  }
  return 0;
}
