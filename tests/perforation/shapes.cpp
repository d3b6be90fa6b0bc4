// Loops in the forms that people write. Each prints what it wrote; -1 marks what it did not.
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <vector>

#define AT(y, x) ((y) * m + (x))
#define SET(cell, value) do { cell = value; } while (0)
#define HALF 0.5

static int n, m;
struct Point { float x; short tag[2]; bool seen; };

static std::vector<double> fresh(int size) { return std::vector<double>(size, -1); }
static void show(const char *name, const std::vector<double> &values) {
  std::printf("%s", name);
  for (double value : values) std::printf(" %.6g", value);
  std::puts("");
}

#pragma omp declare target
static int place(int y, int x, int m) { return y * m + x; }
static void order(double *a, double *b) { if (*b < *a) { double t = *a; *a = *b; *b = t; } }
static void ramp(double *row, int y, int n) { for (int i = 0; i < n; i++) SET(*row++, 3 * y + i); }
#pragma omp end declare target

static void rows_by_pointer(int n, int m) {
  auto out = fresh(n * m); double *o = out.data();
  #pragma annotate perforation(HALF) fixup(linear)
  #pragma omp target teams distribute parallel for map(from: o[0:n*m])
  for (int y = 0; y < n; y++) {
    double *row = o + y * m;
    for (int x = 0; x < m; x++) row[x] = 3 * y + x;
  }
  show("linear:rows_by_pointer", out);
}

static void inner_directive(int n, int m) {
  auto out = fresh(n * m); double *o = out.data();
  #pragma omp target teams distribute map(from: o[0:n*m])
  for (int y = 0; y < n; y++) {
    const double base = 3 * y;
    #pragma annotate perforation(0.3) fixup(linear)
    #pragma omp parallel for
    for (int x = 0; x < m; x++) o[AT(y, x)] = base + x;
  }
  show("linear:inner_directive", out);
}

static void outer_of_two_directives(int n, int m) {
  auto out = fresh(n * m); double *o = out.data();
  #pragma omp target map(from: o[0:n*m])
  #pragma omp teams distribute perforation(0.6) fixup(linear)
  for (int y = 0; y < n; y++)
    #pragma omp parallel for
    for (int x = 0; x < m; x++) o[place(y, x, m)] = 3 * y + x;
  show("linear:outer_of_two_directives", out);
}

static void between_collapsed(int n, int m) {
  auto out = fresh(n * m); double *o = out.data();
  int y, x, at;
  #pragma omp target teams distribute parallel for collapse(2) private(at) map(from: o[0:n*m])
  for (y = 0; y < n; y++)
    #pragma annotate perforation(0.75) fixup(linear)
    for (x = 0; x < m; x++) {
      at = y * m + x;
      double &cell = o[at];
      cell = 3 * y;
      for (int k = 0; k < x; k++) cell += 1;
    }
  show("linear:between_collapsed", out);
}

static void with_a_border(int n, int m) {
  auto out = fresh(n * m); double *o = out.data();
  #pragma annotate perforation(0.7) fixup(max)
  #pragma omp target teams distribute parallel for collapse(2) map(o[0:n*m])
  for (int y = 0; y < n; y++)
    for (int x = 0; x < m; x++) {
      if (y == 0 || y == n - 1 || x == 0) continue;
      double a = y * y % 7, b = x;
      order(&a, &b);
      o[AT(y, x)] = std::max(a, 1.0) + b;
    }
  show("border:with_a_border", out);
}

template <class T> static void in_a_template(const char *name, T *o, size_t size) {
  #pragma annotate perforation(0.4) fixup(avg)
  #pragma omp target teams distribute parallel for map(from: o[0:size])
  for (size_t i = size; i > 0; i--) o[i - 1] = T(i * i % 11);
  show(name, std::vector<double>(o, o + size));
}

static void structs(int n) {
  std::vector<Point> points(n); Point *p = points.data();
  #pragma annotate perforation(0.5) fixup(min)
  #pragma omp target teams distribute parallel for map(from: p[0:n])
  for (int i = 0; i < n; i++) p[i] = Point{float(i % 5), {short(i % 3), 4}, true};
  std::vector<double> all;
  for (const Point &each : points) all.insert(all.end(), {each.x, 1. * each.tag[0], each.seen - 1.});
  show("full:structs", all);
}

static void sums(int n, int m) {
  auto out = fresh(n); double *o = out.data(), most = 0;
  std::vector<double> bins(3); double *b = bins.data();
  long count = 5;
  #pragma omp target teams distribute map(from: o[0:n])
  for (int y = 0; y < n; y++) {
    double total = 1;
    #pragma omp parallel for reduction(+: total) perforation(0.9)
    for (int x = 0; x < m; x++) total = y + total + 2;
    o[y] = total - 1 - m * (y + 2);
  }
  #pragma annotate perforation(0.3)
  #pragma omp target teams distribute parallel for reduction(+: count) reduction(max: most) map(b[0:3])
  for (int i = 0; i < n; i++) {
    const int bin = i * i % 3;
    count++;
    most = std::max(most, 0.0);
    #pragma omp atomic
    b[bin] += 2;
  }
  out.insert(out.end(), {count - 5. - n, b[0] + b[1] + b[2] - 2 * n, most});
  show("zero:sums", out);
}

static void row_sums(int n, int m) {
  auto out = fresh(n); double *o = out.data();
  std::vector<double> cells(n * m + 1, 2); double *c = cells.data();
  #pragma annotate perforation(0.3) fixup(avg)
  #pragma omp target teams distribute parallel for map(to: c[0:n*m]) map(from: o[0:n])
  for (int y = 0; y < n; y++) {
    double total = 0;
    for (int x = 0; x < m; x++) total += c[AT(y, x)] * (y % 5);
    o[y] = total;
  }
  show("full:row_sums", out);
}

static void old_values_stay(int n) {
  auto out = fresh(n); double *o = out.data();
  #pragma omp target data map(from: o[0:n])
  {
    #pragma annotate perforation(0.5) fixup(none)
    #pragma omp target teams distribute parallel for
    for (int i = 0; i < n; i++) o[i] = i;
  }
  for (int i = 0; i < n; i++) o[i] -= i % 2 ? -1 : i;
  show("zero:old_values_stay", out);
}

static void on_the_host(int n) {
  auto out = fresh(n);
  #pragma omp parallel for perforation(0.2) fixup(avg)
  for (int i = 0; i < n; i++) out[i] = i % 4;
  show("full:on_the_host", out);
}

static void through_a_call(int n, int m) {
  auto out = fresh(n * m); double *o = out.data();
  #pragma annotate perforation(0.3) fixup(linear)
  #pragma omp target teams distribute parallel for map(from: o[0:n*m]) nowait
  for (int i = 0; i < n; i++) ramp(&o[i * m], i, m);
  #pragma omp taskwait
  show("linear:through_a_call", out);
}

static void moving_range(int n, int m) {
  auto out = fresh(n * m); double *o = out.data();
  #pragma omp target map(from: o[0:n*m])
  #pragma omp parallel
  #pragma omp for nowait perforation(0.5) fixup(linear)
  for (int y = 0; y < n; y++)
    for (int n = y * m; n < (y + 1) * m; n++)
      switch (m % 2) {
        case 0: o[n] = 3 * y + n % m; break;
        default: o[n] = 3 * y + n - y * m;
      }
  show("linear:moving_range", out);
}

static void border_of_rows(int n, int m) {
  auto out = fresh(n * m); double *o = out.data();
  struct Cell { double value; } *cells = reinterpret_cast<Cell *>(o);
  #pragma annotate perforation(0.6) fixup(avg)
  #pragma omp target teams distribute parallel for map(cells[0:n*m])
  for (int y = 0; y < n; y++)
    for (int x = 0; x < m; x++) {
      Cell *cell = &cells[AT(y, x)];
      if (y > 0 && x > 0 && y < n - 1) cell->value = y * y % 7;
    }
  show("border:border_of_rows", out);
}

static void inner_clauses(int n, int m) {
  auto out = fresh(n * m); double *o = out.data();
  #pragma annotate perforation(0.5) fixup(linear)
  #pragma omp target teams distribute map(from: o[0:n*m])
  for (int y = 0; y < n; y++) {
    double base = 3 * y, *row = o + y * m;
    #pragma omp parallel for default(none) firstprivate(base, row, m)
    for (int x = 0; x < m; x++) row[x] = base + x;
  }
  show("linear:inner_clauses", out);
}

static void channels(int n, int m) {
  auto out = fresh(n * m * 3); double *o = out.data();
  #pragma annotate perforation(0.5)
  #pragma omp target teams distribute parallel for map(from: o[0:n*m*3])
  for (int y = 0; y < n; y++) {
    double *next = o + y * m * 3;
    for (int x = 0; x < m; x++)
      for (int c = 0; c < 3; c++) *next++ = y + c;
  }
  show("full:channels", out);
}

class Image {
  int height, width;
  double *pixels;

 public:
  Image(int height, int width, double *pixels) : height(height), width(width), pixels(pixels) {}
  int rows() const { return height; }
  double &operator()(int y, int x) { return pixels[y * width + x]; }
  void paint() {
    #pragma annotate perforation(0.4) fixup(linear)
    #pragma omp target teams distribute parallel for collapse(2) map(from: pixels[0:height*width])
    for (int y = 0; y < height; y++)
      for (int x = 0; x < width; x++) pixels[y * width + x] = 3 * y + x;
  }
};

static void by_methods(int n, int m) {
  auto first = fresh(n * m + 1), second = fresh(n * m), third = second;
  Image(n, m, first.data()).paint();
  first.pop_back();
  Image image(n, m, second.data());
  #pragma omp parallel for perforation(0.5) fixup(linear)
  for (int y = 0; y < image.rows(); y++) {
    std::vector<double> row(m + 1);
    for (int x = 0; x < m; x++) image(y, x) = row.at(x) = 3 * y + x;
    std::memcpy(third.data() + y * m, row.data(), m * sizeof(double));
  }
  show("linear:members", first), show("linear:operator", second), show("linear:memcpy", third);
}

int main(int, char **argv) {
  n = std::atoi(argv[1]), m = std::atoi(argv[2]);
  rows_by_pointer(n, m), inner_directive(n, m), outer_of_two_directives(n, m);
  between_collapsed(n, m), with_a_border(n, m), structs(n), sums(n, m);
  row_sums(n, m), old_values_stay(n), on_the_host(n);
  through_a_call(n, m), moving_range(n, m), border_of_rows(n, m), by_methods(n, m);
  inner_clauses(n, m), channels(n, m);
  in_a_template("full:floats", std::vector<float>(n + 1, -1).data(), n);
  in_a_template("full:doubles", fresh(n + 1).data(), n);
}
