/* Ghost cells of a radius.
 * reference: host
 */
#include "common.h"

static void conv(double *v, const double *w, int n, int r) {
#pragma omp target teams distribute parallel for
  for (int i = 0; i < n; i++)
    for (int k = -r; k <= r; k++) v[i] += w[k];
}

int main(int argc, char **argv) {
  int n = atoi(argv[1]), steps = atoi(argv[2]);
  double *w = make(5, 1), *v = make(n, 2);
  conv(v, w + 2, n, 2);
  show(v, n);
  return 0;
}
