/* The product of three square matrices, D = (A B) C.
 *
 *     three_matrices [ORDER]
 *
 * The entries are small integers, so every sum is exact. The check compares
 * D v with A (B (C v)), which needs no second matrix product.
 */
#include <stdio.h>
#include <stdlib.h>

static double *new_array(int count) {
  double *values = malloc(sizeof(double) * count);
  if (!values) {
    fprintf(stderr, "three_matrices: out of memory\n");
    exit(2);
  }
  return values;
}

/* Integers from -2 to 2. */
static void fill(int n, double *matrix, unsigned seed) {
  for (int i = 0; i < n * n; i++) {
    seed = seed * 1664525u + 1013904223u;
    matrix[i] = (int)((seed >> 16) % 5) - 2;
  }
}

static void multiply(int n, const double *left, const double *right, double *product) {
  #pragma omp target teams distribute parallel for collapse(2) \
      map(to: left[0:n*n], right[0:n*n]) map(from: product[0:n*n])
  for (int i = 0; i < n; i++) {
    for (int j = 0; j < n; j++) {
      double sum = 0.0;
      for (int k = 0; k < n; k++)
        sum += left[i * n + k] * right[k * n + j];
      product[i * n + j] = sum;
    }
  }
}

static void apply(int n, const double *matrix, const double *vector, double *result) {
  for (int i = 0; i < n; i++) {
    result[i] = 0.0;
    for (int j = 0; j < n; j++)
      result[i] += matrix[i * n + j] * vector[j];
  }
}

static int count_wrong(int n, const double *a, const double *b, const double *c, const double *d) {
  double *v = new_array(n), *expected = new_array(n), *actual = new_array(n);
  for (int i = 0; i < n; i++)
    v[i] = 1 + i % 3;
  apply(n, d, v, actual);
  apply(n, c, v, expected);
  apply(n, b, expected, v);
  apply(n, a, v, expected);

  int wrong = 0;
  for (int i = 0; i < n; i++)
    if (actual[i] != expected[i]) wrong++;
  free(v);
  free(expected);
  free(actual);
  return wrong;
}

int main(int argc, char **argv) {
  int n = argc > 1 ? atoi(argv[1]) : 64;
  if (n < 1 || n > 40000) {
    fprintf(stderr, "usage: three_matrices [ORDER (1 to 40000)]\n");
    return 2;
  }

  double *a = new_array(n * n), *b = new_array(n * n), *c = new_array(n * n);
  double *ab = new_array(n * n), *d = new_array(n * n);
  fill(n, a, 1);
  fill(n, b, 2);
  fill(n, c, 3);

  #pragma omp target enter data map(alloc: ab[0:n*n])
  multiply(n, a, b, ab);
  multiply(n, ab, c, d);
  #pragma omp target exit data map(release: ab[0:n*n])

  double trace = 0.0;
  for (int i = 0; i < n; i++)
    trace += d[i * n + i];
  int wrong = count_wrong(n, a, b, c, d);
  printf("order %d\n", n);
  printf("trace %.0f\n", trace);
  printf("check %s\n", wrong ? "FAILED" : "passed");

  free(a);
  free(b);
  free(c);
  free(ab);
  free(d);
  return wrong ? 1 : 0;
}
