/* Corners of C++. A comment gives each function's tolerance against float. */
#include "driver.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <vector>

namespace geometry {

struct Point {
  float x, y;
  float length() const { return std::sqrt(x * x + y * y); }
  Point &operator*=(float by) { return x *= by, y *= by, *this; }
  Point operator*(float by) const { return {x * by, y * by}; }
};

static Point operator+(const Point &a, const Point &b) { return Point{a.x + b.x, a.y + b.y}; }

static void halve(float &value, const float &bias = 0) { value = value / 2 + bias; }

template <class T> T mixed(T a, T b, float t) { return a * (1 - t) + b * t; }

/* within 1e-5, bounded */
#pragma annotate fixed range(a, -5, 5) range(b, -5, 5)
float references(const Point &a, Point b) {
  Point sum = a + b + Point{1, 2};
  auto x = sum.x * sum.y;
  float &y = sum.y;
  halve(y, x * 0.25f);
  if (float size = x * x; size < 1e6f) halve(x);
  return std::max(std::min(x, y), -3.0f) + std::abs(static_cast<float>(sum.x));
}

/* within 1e-5, falls back */
#pragma annotate fixed range(points, -5, 5) range(t, 0, 1)
void methods(const std::vector<Point> &points, float t, std::vector<float> &out) {
  for (size_t i = 0; i + 1 < points.size(); ++i) {
    auto middle = mixed(points[i], points[i + 1], t);
    middle *= t * 0.5f;
    out[i] = std::min(middle.length(), 4.0f) * t + std::abs(middle.x);
  }
}

}

/* within 1e-5 */
#pragma annotate fixed range(values, -2, 2)
float containers(const std::vector<float> &values) {
  float least = std::numeric_limits<float>::max();
  least = std::min(least, values[0] * values[1]);
  for (float value : values) least = std::min(least, value * value - 1);
  return least;
}

struct Filter {
  float state = 0, pace = 0.25f;

  /* within 1e-6, bounded */
  #pragma annotate fixed range(state, -1, 1) range(pace, 0, 1) range(input, -1, 1)
  float method(float input) {
    state += pace * (input - state);
    return std::clamp(state, -0.25f, 0.25f);
  }
};

/* within 1e-5, falls back */
#pragma annotate fixed range(x, -2, 2)
float lambdas(float x) {
  float by = x * 0.5f;
  auto times = [=](float v) { return v * by; };
  return times(x + 1) + x * x;
}

struct Either {
  union { float first; float second; };
};

/* within 1e-3, falls back */
#pragma annotate fixed range(x, -2, 2)
float unlisted(float x) {
  std::array<float, 4> filled{};
  filled.fill(700);
  std::pair<float, float> pair(300, 2);
  const float &member = pair.first;
  Either either;
  either.first = 100;
  Either copy = either;
  return (filled[2] + member + copy.second) * (x * x * 0.25f);
}

int main() {
  Filter filter;
  TIMES(20) {
    std::vector<float> values(8), out(2);
    fill(values.data(), 8, -2, 2);
    std::vector<geometry::Point> points{{values[0], values[1]}, {values[2], values[3]}, {1, 2}};
    SHOW(references, geometry::references(points[0], points[1]));
    geometry::methods(points, 0.3f, out);
    show("methods", out.data(), 2);
    SHOW(containers, containers(values));
    SHOW(method, filter.method(values[0] / 2));
    SHOW(unlisted, unlisted(values[1]));
    SHOW(lambdas, lambdas(values[0]));
  }
}
