/* Array parameter through macros.
 * reference: host
 * writes: g[0:ROWS]
 */
#include "common.h"

#define ROWS 5
#define COLUMNS (ROWS + 2)

void fill(double g[ROWS][COLUMNS]) {
#pragma omp target teams distribute parallel for collapse(2)
  for (int i = 0; i < ROWS; i++)
    for (int j = 0; j < COLUMNS; j++) g[i][j] += i * j;
}

int main(int argc, char **argv) {
  int n = atoi(argv[1]), steps = atoi(argv[2]);
  double *a = make(n, 1);
  static double m[ROWS][COLUMNS];
  fill(m);
  show(m[0], ROWS * COLUMNS);
  return 0;
}
