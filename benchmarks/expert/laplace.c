/* Laplace's equation on the unit square, by Jacobi iteration.
 *
 *     laplace [POINTS_A_SIDE [MOST_STEPS]]
 *
 * The solution is u = xy. The first guess adds sin(pi x) sin(pi y), which each
 * step shrinks by exactly cos(pi h), so the state after any step is known.
 */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define PI 3.14159265358979323846
#define CONVERGED 1e-7

static double exact(int n, int i, int j, double amplitude) {
  double x = (double)i / (n - 1), y = (double)j / (n - 1);
  return x * y + amplitude * sin(PI * x) * sin(PI * y);
}

static void first_guess(int n, double *u) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      u[i * n + j] = exact(n, i, j, 1.0);
}

/* One step from u into next. Returns the largest change of any point. */
static double relax(int n, const double *u, double *next) {
  double change = 0.0;
  #pragma omp target teams distribute parallel for collapse(2) reduction(max: change) \
      map(to: u[0:n*n]) map(from: next[0:n*n]) map(tofrom: change)
  for (int i = 0; i < n; i++) {
    for (int j = 0; j < n; j++) {
      double value = u[i * n + j];
      if (i > 0 && i < n - 1 && j > 0 && j < n - 1)
        value = 0.25 * (u[(i - 1) * n + j] + u[(i + 1) * n + j] +
                        u[i * n + j - 1] + u[i * n + j + 1]);
      next[i * n + j] = value;
      double moved = fabs(value - u[i * n + j]);
      if (moved > change) change = moved;
    }
  }
  return change;
}

static int count_wrong(int n, const double *u, int steps) {
  double amplitude = pow(cos(PI / (n - 1)), steps);
  int wrong = 0;
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      if (!(fabs(u[i * n + j] - exact(n, i, j, amplitude)) < 1e-10)) wrong++;
  return wrong;
}

int main(int argc, char **argv) {
  int n = argc > 1 ? atoi(argv[1]) : 64;
  int most_steps = argc > 2 ? atoi(argv[2]) : 100;
  if (n < 3 || n > 40000 || most_steps < 0) {
    fprintf(stderr, "usage: laplace [POINTS_A_SIDE (3 to 40000) [MOST_STEPS]]\n");
    return 2;
  }

  double *u = malloc(sizeof(double) * n * n);
  double *next = malloc(sizeof(double) * n * n);
  if (!u || !next) {
    fprintf(stderr, "laplace: out of memory\n");
    return 2;
  }
  first_guess(n, u);

  int steps = 0;
  double change = 1.0;
  #pragma omp target enter data map(to: u[0:n*n]) map(alloc: next[0:n*n])
  while (steps < most_steps && change > CONVERGED) {
    change = relax(n, u, next);
    double *previous = u;
    u = next;
    next = previous;
    steps++;
  }
  #pragma omp target exit data map(from: u[0:n*n]) map(release: next[0:n*n])

  int wrong = count_wrong(n, u, steps);
  printf("grid %d x %d, %d steps\n", n, n, steps);
  printf("last change %.6e\n", change);
  printf("centre %.12f\n", u[n / 2 * n + n / 2]);
  printf("check %s\n", wrong ? "FAILED" : "passed");

  free(u);
  free(next);
  return wrong ? 1 : 0;
}
