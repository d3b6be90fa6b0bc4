/* LU decomposition in place, by Gaussian elimination.
 *
 *     lud [ORDER]
 *
 * The matrix is diagonally dominant, so it needs no pivoting. Afterwards U is
 * on and above the diagonal, and L, whose own diagonal is 1, is below it. The
 * check solves a system whose answer is known.
 */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static double entry(int n, int i, int j) {
  return i == j ? n + 1.0 : (i * 31 + j * 17) % 23 / 11.0 - 1.0;
}

static double answer(int i) { return 1.0 + i % 7; }

/* Replaces the right-hand side x by the solution of L U x = x. */
static void solve(int n, const double *lu, double *x) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < i; j++)
      x[i] -= lu[i * n + j] * x[j];
  for (int i = n - 1; i >= 0; i--) {
    for (int j = i + 1; j < n; j++)
      x[i] -= lu[i * n + j] * x[j];
    x[i] /= lu[i * n + i];
  }
}

static int count_wrong(int n, const double *lu, double *x) {
  for (int i = 0; i < n; i++) {
    x[i] = 0.0;
    for (int j = 0; j < n; j++)
      x[i] += entry(n, i, j) * answer(j);
  }
  solve(n, lu, x);
  int wrong = 0;
  for (int i = 0; i < n; i++)
    if (!(fabs(x[i] - answer(i)) < 1e-9)) wrong++;
  return wrong;
}

static double log_determinant(int n, const double *lu) {
  double sum = 0.0;
  for (int i = 0; i < n; i++)
    sum += log(fabs(lu[i * n + i]));
  return sum;
}

int main(int argc, char **argv) {
  int n = argc > 1 ? atoi(argv[1]) : 64;
  if (n < 1 || n > 40000) {
    fprintf(stderr, "usage: lud [ORDER (1 to 40000)]\n");
    return 2;
  }

  double *a = malloc(sizeof(double) * n * n);
  double *x = malloc(sizeof(double) * n);
  if (!a || !x) {
    fprintf(stderr, "lud: out of memory\n");
    return 2;
  }
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      a[i * n + j] = entry(n, i, j);

  #pragma omp target data map(tofrom: a[0:n*n])
  for (int k = 0; k < n - 1; k++) {
    /* The multipliers of column k. */
    #pragma omp target teams distribute parallel for map(tofrom: a[0:n*n])
    for (int i = k + 1; i < n; i++)
      a[i * n + k] /= a[k * n + k];

    /* Take multiples of row k from the rows below it. */
    #pragma omp target teams distribute parallel for collapse(2) map(tofrom: a[0:n*n])
    for (int i = k + 1; i < n; i++)
      for (int j = k + 1; j < n; j++)
        a[i * n + j] -= a[i * n + k] * a[k * n + j];
  }

  int wrong = count_wrong(n, a, x);
  printf("order %d\n", n);
  printf("log determinant %.10f\n", log_determinant(n, a));
  printf("last pivot %.10f\n", a[n * n - 1]);
  printf("check %s\n", wrong ? "FAILED" : "passed");

  free(a);
  free(x);
  return wrong ? 1 : 0;
}
