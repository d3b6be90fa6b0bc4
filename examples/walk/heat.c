/* Heat spreads over a square plate from a hot spot on its top edge. Usage: heat SIZE STEPS */
#include <stdio.h>
#include <stdlib.h>

static void relax(int n, const double *u, double *next) {
  for (int i = 1; i < n - 1; i++)
    for (int j = 1; j < n - 1; j++)
      next[i * n + j] = 0.25 * (u[(i - 1) * n + j] + u[(i + 1) * n + j] +
                                u[i * n + j - 1] + u[i * n + j + 1]);
}

int main(int argc, char **argv) {
  int n = argc > 1 ? atoi(argv[1]) : 200, steps = argc > 2 ? atoi(argv[2]) : 100;
  if (n < 8 || n > 40000) {
    fprintf(stderr, "the size must be from 8 to 40000\n");
    return 2;
  }
  double *u = calloc(n * n, sizeof *u), *next = calloc(n * n, sizeof *next);
  u[n / 2] = next[n / 2] = 100;

  for (int step = 0; step < steps; step++) {
    relax(n, u, next);
    relax(n, next, u);
  }

  printf("four rows down: %.4f\n", u[4 * n + n / 2]);
  free(u);
  free(next);
  return 0;
}
