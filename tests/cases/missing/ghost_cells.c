/* Ghost cells.
 * reference: host
 */
#include "common.h"

int main(int argc, char **argv) {
  int n = atoi(argv[1]), steps = atoi(argv[2]);
  double *mem = make(n + 2, 1), *u = mem + 1, *v = make(n, 2);
#pragma omp target teams distribute parallel for
  for (int i = 0; i < n; i++) v[i] = u[i - 1] + u[i + 1];
  show(v, n);
  return 0;
}
