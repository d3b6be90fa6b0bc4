/* One element of three dimensions.
 * budget: 66000
 */
#include "common.h"
#define N 16
static double u[2][N][N][8];

int main(int argc, char **argv) {
  int n = atoi(argv[1]), steps = atoi(argv[2]);
  for (int i = 0; i < N; i++) u[0][i][3][2] = i;
  for (int t = 0; t < steps; t++) {
    int c = t & 1;
#pragma omp target teams distribute parallel for collapse(2)
    for (int i = 1; i < N - 1; i++)
      for (int j = 0; j < N; j++)
        for (int k = 0; k < 8; k++)
          u[1 - c][i][j][k] = .5 * (u[c][i - 1][j][k] + u[c][i + 1][j][k]);
    printf("%g\n", u[1 - c][4][3][2]);
  }
  show(&u[0][0][0][0], 2 * N * N * 8);
  return 0;
}
