#include "driver.h"

static void reductions(int n, const float *x, const float *y) {
  float dot = 0, least = FLT_MAX, greatest = -1;
  #pragma annotate fixed range(x, -1, 1) range(y, -1, 1) range(n, 1, 500)
  #pragma omp target teams distribute parallel for map(to: x[0:n], y[0:n]) \
      reduction(+: dot) reduction(min: least) reduction(max: greatest)
  for (int i = 0; i < n; i++) {
    dot += x[i] * y[i];
    least = fminf(least, 0.3f * x[i] + y[i]);
    if (x[i] - y[i] > greatest) greatest = x[i] - y[i];
  }
  SHOW(dot), SHOW(least), SHOW(greatest);
}

static void array_reduction(int n, const float *x) {
  #pragma annotate fixed range(x, -1, 1) range(n, 1, 500)
  {
    float bins[4] = {0};
    #pragma omp target teams distribute parallel for map(to: x[0:n]) reduction(+: bins[0:4])
    for (int i = 0; i < n; i++) bins[i % 4] += x[i] * x[i];
    SHOW_ALL(bins, 4);
  }
}

static void private_values(int n, const float *x, float *out, float gain) {
  float t, pair[2];
  #pragma annotate fixed range(x, -1, 1) range(gain, 0, 3)
  #pragma omp target teams distribute parallel for map(to: x[0:n]) map(from: out[0:n]) \
      default(none) shared(x, out, n) private(t, pair) firstprivate(gain)
  for (int i = 0; i < n; i++) {
    t = gain * x[i];
    pair[0] = sinf(t), pair[1] = tanhf(t);
    out[i] = pair[0] * pair[1];
  }
  SHOW_ALL(out, n);
}

static void atomic_sum(int n, const float *x) {
  float total = 0;
  #pragma annotate fixed range(x, -1, 1) range(n, 1, 500)
  #pragma omp target teams distribute parallel for map(to: x[0:n]) map(tofrom: total)
  for (int i = 0; i < n; i++) {
    #pragma omp atomic
    total += 0.7f * x[i] * x[i];
  }
  SHOW(total);
}

static void last_value(int n, const float *x) {
  float last = 0;
  #pragma annotate fixed range(x, -1, 1)
  #pragma omp target teams distribute parallel for map(to: x[0:n]) map(tofrom: last) lastprivate(last)
  for (int i = 0; i < n; i++) last = 0.3f * x[i] + 2;
  SHOW(last);
}

#pragma omp declare target
static const float TAPS[3] = {0.27f, 0.46f, 0.27f};
typedef struct { float re, im; } Complex;
static Complex squared(Complex z) { return (Complex){z.re * z.re - z.im * z.im, 2 * z.re * z.im}; }
#pragma omp end declare target

static void tables_and_structs(int n, const float *x, const float *y, float *out) {
  #pragma omp target teams distribute parallel for map(to: x[0:n], y[0:n]) map(from: out[0:n])
  #pragma annotate fixed range(x, -1, 1) range(y, -1, 1)
  for (int i = 0; i < n; i++) {
    Complex z = {0, y[i]};
    for (int k = 0; k < 3; k++) z.re += TAPS[k] * x[(i + k) % n];
    z = squared(z);
    out[i] = z.re + z.im;
  }
  SHOW_ALL(out, n);
}

static void inner_loop(int n, const float *x, const float *y, float *out) {
  #pragma omp target teams distribute map(to: x[0:n], y[0:n]) map(from: out[0:n])
  for (int i = 0; i < n; i++) {
    float sum = 0;
    #pragma annotate fixed range(x, -1, 1) range(y, -1, 1)
    #pragma omp parallel for reduction(+: sum)
    for (int k = 0; k < 40; k++) sum += x[(i + k) % n] * y[k % n];
    out[i] = sum;
  }
  SHOW_ALL(out, n);
}

#pragma annotate fixed range(x, -1, 1)
static void two_kernels(int n, const float *x, float *out) {
  float between[64], shift = 0.1f;
  #pragma omp target data map(to: x[0:n]) map(alloc: between) map(from: out[0:n])
  {
    #pragma omp target teams distribute parallel for
    for (int i = 0; i < 64; i++) between[i] = expf(x[i % n]) + shift;
    #pragma omp target teams distribute parallel for
    for (int i = 0; i < n; i++) out[i] = logf(between[i % 64]) / between[63 - i % 64];
  }
}

static void narrow(int n, const float *x, float *y) {
  #pragma annotate fixed range(x, -1, 1) range(y, -1, 1) max_error(5e-4)
  #pragma omp target teams distribute parallel for map(to: x[0:n]) map(tofrom: y[0:n])
  for (int i = 0; i < n; i++) y[i] = 0.3f * x[i] + 0.7f * y[i];
  SHOW_ALL(y, n);
}

int main(int argc, char **argv) {
  int n = atoi(argv[argc - 1]);
  float *x = numbers(n, 50), *y = numbers(n, 37), *out = numbers(n, 0);
  reductions(n, x, y);
  array_reduction(n, x);
  private_values(n, x, out, 2.5f);
  atomic_sum(n, x);
  last_value(n, x);
  tables_and_structs(n, x, y, out);
  inner_loop(n, x, y, out);
  two_kernels(n, x, out);
  SHOW_ALL(out, n);
  narrow(n, numbers(n, 3), numbers(n, 41));
  return 0;
}
