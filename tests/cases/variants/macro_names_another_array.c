/* Macro names another array.
 * build: -DINPLACE
 */
#include "common.h"
static double A[64], B[64];
#ifdef INPLACE
#define OUT A
#else
#define OUT B
#endif
int main(int argc, char **argv) {
  int n = atoi(argv[1]), steps = atoi(argv[2]);
  for (int t = 0; t < steps; t++) {
#pragma omp target teams distribute parallel for map(tofrom: A, B)
    for (int i = 0; i < 64; i++) {
      A[i] += i;
      B[i] += 2;
    }
    printf("%g\n", OUT[3]);
  }
  return 0;
}
