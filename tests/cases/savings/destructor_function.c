/* Destructor function.
 */
#include "common.h"
static double *b;
static int N;

__attribute__((destructor)) static void bye(void) { show(b, N); }

int main(int argc, char **argv) {
  int n = atoi(argv[1]), steps = atoi(argv[2]);
  double *a = make(n, 1);
  b = make(n, 2);
  N = n;
  for (int t = 0; t < steps; t++) {
#pragma omp target teams distribute parallel for map(to: a[0:n]) map(tofrom: b[0:n])
    for (int i = 0; i < n; i++) b[i] = 0.5 * b[i] + a[i];
  }
  return 0;
}
