#include "driver.h"

static void reductions(int n, const float *x, const float *y) {
  float dot = 0, greatest = 0;
  #pragma annotate fixed range(x, -1, 1) range(y, -1, 1) range(n, 1, 500)
  #pragma acc parallel loop copyin(x[0:n], y[0:n]) reduction(+: dot) reduction(max: greatest)
  for (int i = 0; i < n; i++) {
    dot += x[i] * y[i];
    greatest = fmaxf(greatest, fabsf(0.3f * x[i] + y[i]));
  }
  SHOW(dot), SHOW(greatest);
}

static const float TAPS[3] = {0.27f, 0.46f, 0.27f};

#pragma acc routine seq
static float length(float a, float b) { return sqrtf(a * a + b * b + 0.1f); }

static void calls(int n, const float *x, const float *y, float *out, float gain) {
  float t;
  #pragma annotate fixed range(x, -1, 1) range(y, -1, 1) range(gain, 0, 3)
  #pragma acc parallel loop gang copyin(x[0:n], y[0:n], TAPS) copyout(out[0:n]) private(t) firstprivate(gain)
  for (int i = 0; i < n; i++) {
    t = 0;
    #pragma acc loop vector reduction(+: t)
    for (int k = 0; k < 3; k++) t += 0.2f * y[(i + k) % n];
    for (int k = 0; k < 3; k++) t += TAPS[k] * x[(i + k) % n];
    out[i] = gain * length(t, y[i]);
  }
  SHOW_ALL(out, n);
}

#pragma annotate fixed range(x, -1, 1)
static void two_kernels(int n, const float *x, float *out) {
  float between[64];
  #pragma acc data copyin(x[0:n]) create(between) copyout(out[0:n])
  {
    #pragma acc kernels loop independent
    for (int i = 0; i < 64; i++) between[i] = cosf(x[i % n]);
    #pragma acc parallel loop present(between)
    for (int i = 0; i < n; i++) out[i] = x[i] / between[i % 64];
  }
}

int main(int argc, char **argv) {
  int n = atoi(argv[argc - 1]);
  float *x = numbers(n, 50), *y = numbers(n, 37), *out = numbers(n, 0);
  reductions(n, x, y);
  calls(n, x, y, out, 2.5f);
  two_kernels(n, x, out);
  SHOW_ALL(out, n);
  return 0;
}
