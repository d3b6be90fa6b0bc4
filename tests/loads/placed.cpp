// Hints in every place where they may stand. Each kernel sums what it sees of a straight line,
// which `linear` predicts exactly and `last` does not.
#include <algorithm>
#include <cstdio>
#include <vector>

#define AT(k) in[i + (k)]
#define SQUARE(x) ((x) * (x))
#define HALF 3

struct Line {
  const float *values;
  float operator()(int at) const { return values[at]; }
};

#pragma annotate approx_loads(in) predictor(PREDICTOR)
static void above_function(int n, const float *in, float *out) {
  #pragma omp target teams distribute parallel for map(to: in[0:n+9]) map(from: out[0:n])
  for (int i = 0; i < n; i++) {
    out[i] = 0;
    for (int k = 0; k < 5; k++) out[i] += SQUARE(AT(k));  // in macros, and twice
    for (int k = 0; k < 5; k++) {
      // This comment stays.
      out[i] += std::max(in[i + k], 2.0f);
    }
  }
}

static void above_kernel(int n, const float *in, float *out) {
  #pragma annotate approx_loads fraction(0.5) predictor(PREDICTOR)
  #pragma omp target teams distribute parallel for map(to: in[0:n+9]) map(from: out[0:n])
  for (int i = 0; i < n; i++) {
    float sum = 0;
    #pragma omp simd reduction(+:sum)
    for (int k = -HALF; k <= HALF; k++) {
      const float &value = in[i + k + HALF], twice = 2 * value;
      sum += k > -2 && in[i + k + HALF] > 0 ? twice : 0;
    }
    out[i] = sum;
  }
}

static void in_runs(int n, const float *in, float *out) {
  #pragma annotate approx_loads(in) predictor(PREDICTOR)
  #pragma omp target teams distribute parallel for collapse(2) map(to: in[0:n]) map(from: out[0:n])
  for (int y = 0; y < n / 4; y++)
    for (int x = 0; x < 4; x++) {
      if (x == 5) continue;
      out[4 * y + x] = 3 * in[4 * y + x];
    }
}

template <class T> static void through_a_method(int n, const T *in, T *out) {
  #pragma omp target teams distribute parallel for map(to: in[0:n+9]) map(from: out[0:n])
  for (int i = 0; i < n; i++) {
    const Line line{in};
    T sum = 0;
    #pragma annotate approx_loads(line) predictor(PREDICTOR)
    #pragma unroll
    for (int k = 0; k < 5; k++) sum += line(i + k);
    out[i] = sum;
  }
}

static void on_the_host(int n, const std::vector<float> &in, float *out) {
  for (int i = 0; i < n; i++) {
    out[i] = 0;
    #pragma annotate approx_loads(in) predictor(PREDICTOR)
    for (std::size_t k = 0; k < 5; k++) out[i] += in[i + k];
  }
}

int main() {
  const int n = 92;
  std::vector<float> in(n + 9), out(n);
  for (int i = 0; i < n + 9; i++) in[i] = i + 1;
  for (int kernel = 0; kernel < 5; kernel++) {
    if (kernel == 0) above_function(n, in.data(), out.data());
    if (kernel == 1) above_kernel(n, in.data(), out.data());
    if (kernel == 2) in_runs(n, in.data(), out.data());
    if (kernel == 3) through_a_method(n, in.data(), out.data());
    if (kernel == 4) on_the_host(n, in, out.data());
    double sum = 0;
    for (float value : out) sum += value;
    std::printf("%.1f\n", sum);
  }
}
