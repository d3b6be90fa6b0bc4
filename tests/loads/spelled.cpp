// Loads and hints in the other ways that authors write them. Each kernel sums what it sees of a
// straight line, which `linear` predicts exactly and `last` does not.
#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <vector>

constexpr int N = 20, T = 10, COLOURS = 3;
namespace plane {
typedef short coordinate;
struct Point {
  coordinate x, y;
  Point() = default;
  Point(int both) : x(both), y(both) {}
  Point &operator+=(const Point &other) { x += other.x, y += other.y; return *this; }
  float norm() const { return x + y; }
};
struct Cloud { const Point *points; };
}

static float grey(unsigned pixel) { return (pixel & 255) + 3 * (pixel >> 8 & 255) + (pixel >> 24); }

static void by_reference(plane::Cloud cloud, float *out) {
  auto in = cloud.points;
  #pragma omp target teams distribute parallel for map(to: in[0:N*T]) map(from: out[0:N])
  for (int i = 0; i < N; i++) {
    plane::Point sum(0);
    #pragma annotate approx_loads(in) predictor(PREDICTOR)
    for (int t = 0; t < T; t++) sum += in[t * N + i];
    out[i] = sum.norm();
  }
}

static void beyond_a_double(const std::vector<std::int64_t> &all, float *out) {
  auto in = all.data();
  #pragma omp target teams distribute parallel for map(to: in[0:N*T]) map(from: out[0:N])
  for (int i = 0; i < N; i++) {
    std::int64_t least = INT64_MAX, most = INT64_MIN;
    #pragma annotate approx_loads(in) predictor(PREDICTOR)
    for (int t = 0; t < T; t++)
      least = std::min(least, in[t * N + i]), most = std::max(most, in[t * N + i]);
    out[i] = most - least;
  }
}

static void by_channel(const float *in, float *out) {
  const int CHANNELS = COLOURS;
  #pragma annotate approx_loads(in) predictor(PREDICTOR)
  #pragma omp target teams distribute map(to: in[0:N*T]) map(from: out[0:N])
  for (int i = 0; i < N; i++) {
    float sums[CHANNELS] = {};
    #pragma omp parallel for simd reduction(+:sums[0:CHANNELS]) num_threads(2)
    for (int t = 0; t < 5; t++)
      for (int c = 0; c < CHANNELS; c++) sums[c] += in[t * N + c * c + i];
    out[i] = sums[0] + sums[1] + sums[2];
  }
}

static void cut_by_a_function(const unsigned *in, float *out) {
  #pragma omp target teams distribute parallel for map(to: in[0:N*T]) map(from: out[0:N])
  for (int i = 0; i < N; i++) {
    auto column = [=](int x) {
      float sum = 0;
      #pragma annotate approx_loads(in) predictor(PREDICTOR)
      for (int t = 0; t < T; t++) sum += grey(in[t * N + x]);
      return sum;
    };
    out[i] = column(i);
  }
}

static void below_the_directive(const float *in, float *out) {
  int i;
  #pragma omp target teams distribute parallel for map(to: in[0:N]) map(from: out[0:N])
  #pragma annotate approx_loads(in) predictor(PREDICTOR)
  for (i = 0; i < N; i++) out[i] = 2 * in[i];
}

static void of_a_vector(const std::vector<double> &in, float *out) {
  for (int i = 0; i < N; i++) {
    out[i] = 0;
    #pragma annotate approx_loads(in) predictor(PREDICTOR)
    for (int t = 0; t < T; t++) out[i] += in.at(std::clamp(t * N + i, 0, N * T));
  }
}

int main() {
  std::vector<plane::Point> points(N * T);
  std::vector<std::int64_t> longs(N * T);
  std::vector<unsigned> pixels(N * T);
  std::vector<float> line(N * T), out(N);
  for (int k = 0; k < N * T; k++) {
    points[k] = k, line[k] = k;
    longs[k] = k % 2 ? INT64_MAX - 1 - k : INT64_MIN + k;
    pixels[k] = std::min(40 * (k / N), 255) | k << 8;  // its red ends in saturation
  }
  for (int kernel = 0; kernel < 6; kernel++) {
    if (kernel == 0) by_reference({points.data()}, out.data());
    if (kernel == 1) beyond_a_double(longs, out.data());
    if (kernel == 2) by_channel(line.data(), out.data());
    if (kernel == 3) cut_by_a_function(pixels.data(), out.data());
    if (kernel == 4) below_the_directive(line.data(), out.data());
    if (kernel == 5) of_a_vector({line.begin(), line.end()}, out.data());
    double sum = 0;
    for (float value : out) sum += value;
    std::printf("%.1f\n", sum);
  }
}
