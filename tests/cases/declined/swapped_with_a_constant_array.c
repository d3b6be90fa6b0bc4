/* Swapped with a constant array.
 */
#include "common.h"
static const double init[64] = {1, 2, 3, 4, 5, 6};

int main(int argc, char **argv) {
  int n = atoi(argv[1]), steps = atoi(argv[2]);
  double *w[2] = {make(64, 1), make(64, 2)};
  double *x = make(64, 1), *y = make(64, 2);
  const double *src = init;
  double *dst = x;
  for (int t = 0; t < steps; t++) {
#pragma omp target teams distribute parallel for map(to: src[0:64]) map(from: dst[0:64])
    for (int i = 0; i < 64; i++) dst[i] = src[(i + 1) % 64] + 1;
    src = dst;
    dst = dst == x ? y : x;
    printf("%g\n", src[2]);
  }
  show(src, 64);
  return 0;
}
