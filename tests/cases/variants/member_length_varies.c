/* Member length varies.
 * build: -DNV=5
 */
#include "common.h"
#ifndef NV
#define NV 4
#endif
typedef struct {
  double q[NV];
} Cell;

int main(int argc, char **argv) {
  int n = atoi(argv[1]), steps = atoi(argv[2]);
  Cell *c = (Cell *)make(n * NV, 1);
  for (int t = 0; t <= steps; t++) {
#pragma omp target teams distribute parallel for map(tofrom: c[0:n])
    for (int i = 0; i < n; i++)
      for (int k = 0; k < 4; k++) c[i].q[k] = t;
  }
  show((double *)c, n * NV);
  return 0;
}
