/* Global arrays and macros.
 * budget: 16000
 */
#include "common.h"

#define N 1000
#define MAPS map(tofrom: g [0:N])
static double g[N];

static void step(void) {
#pragma omp target teams distribute parallel for MAPS
  for (int i = 0; i < N; i++) g[i] += i;
}

int main(int argc, char **argv) {
  int n = atoi(argv[1]), steps = atoi(argv[2]);
  double *a = make(n, 1);
  for (int t = 0; t < steps; t++) step();
  show(g, N);
  return 0;
}
