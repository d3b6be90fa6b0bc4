/* Constructor function.
 */
#include "common.h"
static double *view;
static double b[64];

__attribute__((constructor)) static void init(void) { view = b; }

int main(int argc, char **argv) {
  int n = atoi(argv[1]), steps = atoi(argv[2]);
  for (int t = 0; t < steps; t++) {
#pragma omp target teams distribute parallel for
    for (int i = 0; i < 64; i++) b[i] += i;
    printf("%g\n", view[3]);
  }
  return 0;
}
