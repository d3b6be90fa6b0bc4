/* The usual programs, as others write them. A comment gives each one's tolerance against float. */
#include "driver.h"

#define N 256
#define K 4
#define DIM 3
#define PI 3.14159265358979

/* within 1e-3, bounded */
#pragma annotate fixed range(re, -1, 1) range(im, -1, 1) range(n, 2, 256)
void fft_by_rotation(float *re, float *im, int n) {
  for (int i = 1, j = 0; i < n; i++) {
    int bit = n >> 1;
    for (; j & bit; bit >>= 1) j ^= bit;
    j ^= bit;
    if (i < j) {
      float t = re[i]; re[i] = re[j]; re[j] = t;
      t = im[i]; im[i] = im[j]; im[j] = t;
    }
  }
  for (int len = 2; len <= n; len <<= 1) {
    float angle = -2 * PI / len, c = cosf(angle), s = sinf(angle);
    for (int i = 0; i < n; i += len) {
      float wr = 1, wi = 0;
      for (int j = 0; j < len / 2; j++) {
        int a = i + j, b = i + j + len / 2;
        float tr = re[b] * wr - im[b] * wi, ti = re[b] * wi + im[b] * wr;
        re[b] = re[a] - tr;
        im[b] = im[a] - ti;
        re[a] += tr;
        im[a] += ti;
        float next = wr * c - wi * s;
        wi = wr * s + wi * c;
        wr = next;
      }
    }
  }
}

/* within 0.03, bounded */
#pragma annotate fixed range(data, -1, 1) range(n, 2, 256)
void fft_by_frequency(float *data, int n) {
  int half, start, k;
  float re, im, c, s;
  for (half = n / 2; half >= 1; half /= 2)
    for (start = 0; start < n; start += 2 * half)
      for (k = 0; k < half; k++) {
        float *top = data + 2 * (start + k), *bottom = top + 2 * half;
        c = cosf(-PI * k / half);
        s = sinf(-PI * k / half);
        re = top[0] - bottom[0];
        im = top[1] - bottom[1];
        top[0] += bottom[0];
        top[1] += bottom[1];
        bottom[0] = re * c - im * s;
        bottom[1] = re * s + im * c;
      }
}

/* within 1e-4 */
#pragma annotate fixed range(points, 0, 1) range(centres, 0, 1) range(n, 1, 4096)
void cluster(int n, float points[][DIM], float centres[K][DIM], int *labels, int rounds) {
  for (int round = 0; round < rounds; round++) {
    float sums[K][DIM];
    int counts[K] = {0};
    memset(sums, 0, sizeof sums);
    for (int i = 0; i < n; i++) {
      float best = FLT_MAX;
      int nearest = 0;
      for (int c = 0; c < K; c++) {
        float distance = 0;
        for (int d = 0; d < DIM; d++) {
          float gap = points[i][d] - centres[c][d];
          distance += gap * gap;
        }
        if (sqrtf(distance) < best) best = sqrtf(distance), nearest = c;
      }
      labels[i] = nearest;
      counts[nearest]++;
      for (int d = 0; d < DIM; d++) sums[nearest][d] += points[i][d];
    }
    for (int c = 0; c < K; c++) {
      if (counts[c] == 0) continue;
      for (int d = 0; d < DIM; d++) centres[c][d] = sums[c][d] / counts[c];
    }
  }
}

#define CROSS(to, a, b) \
  to[0] = a[1] * b[2] - a[2] * b[1]; \
  to[1] = a[2] * b[0] - a[0] * b[2]; \
  to[2] = a[0] * b[1] - a[1] * b[0];
#define DOT(a, b) (a[0] * b[0] + a[1] * b[1] + a[2] * b[2])

/* within 1e-4 */
#pragma annotate fixed range(from, -1, 1) range(along, -1, 1) range(corners, -1, 1)
float hit(const float from[3], const float along[3], float corners[3][3]) {
  float e1[3], e2[3], p[3], q[3], t[3];
  for (int k = 0; k < 3; k++) {
    e1[k] = corners[1][k] - corners[0][k];
    e2[k] = corners[2][k] - corners[0][k];
    t[k] = from[k] - corners[0][k];
  }
  CROSS(p, along, e2)
  float det = DOT(e1, p);
  if (det > -1e-6f && det < 1e-6f) return -1;
  float inverse = 1 / det, u = DOT(t, p) * inverse;
  if (u < 0 || u > 1) return -2;
  CROSS(q, t, e1)
  float v = DOT(along, q) * inverse;
  if (v < 0 || u + v > 1) return -3;
  return u + v;
}

static double cumulative(double x);

/* within 1e-3, bounded */
#pragma annotate fixed range(spot, 50, 150) range(strike, 50, 150) range(rate, 0.01, 0.1) \
    range(sigma, 0.1, 0.5) range(years, 0.25, 2)
double option(double spot, double strike, double rate, double sigma, double years) {
  double d1 = (log(spot / strike) + (rate + pow(sigma, 2) / 2) * years) / (sigma * sqrt(years));
  double d2 = d1 - sigma * sqrt(years);
  return spot * cumulative(d1) - strike * exp(-rate * years) * cumulative(d2);
}

static double cumulative(double x) {
  static const double terms[] = {1.330274429, -1.821255978, 1.781477937, -0.356563782, 0.31938153};
  int negative = 0;
  if (x < 0) {
    x = -x;
    negative = 1;
  }
  double k = 1 / (1 + 0.2316419 * x), sum = 0;
  for (unsigned i = 0; i < sizeof terms / sizeof terms[0]; i++) sum = (sum + terms[i]) * k;
  double value = 1 - sum * exp(-x * x / 2) / sqrt(2 * PI);
  if (negative) value = 1 - value;
  return value;
}

/* within 1e-4 */
#pragma annotate fixed range(x, 0.1, 0.7) range(y, 0.1, 0.7)
void joints(float x, float y, float *first, float *second) {
  const float l1 = 0.5f, l2 = 0.5f;
  *second = acosf((x * x + y * y - l1 * l1 - l2 * l2) / (2 * l1 * l2));
  *first = asinf((y * (l1 + l2 * cosf(*second)) - x * l2 * sinf(*second)) / (x * x + y * y));
}

static float kx[3][3] = {{-1, 0, 1}, {-2, 0, 2}, {-1, 0, 1}};

/* within 1, bounded */
#pragma annotate fixed
void edges(const unsigned char *in, unsigned char *out, int width, int height) {
  for (int y = 1; y < height - 1; y++)
    for (int x = 1; x < width - 1; x++) {
      float gx = 0, gy = 0;
      for (int j = -1; j <= 1; j++)
        for (int i = -1; i <= 1; i++) {
          float pixel = in[(y + j) * width + x + i] / 255.0f;
          gx += kx[j + 1][i + 1] * pixel;
          gy += kx[i + 1][j + 1] * pixel;
        }
      float size = sqrtf(gx * gx + gy * gy) * 255;
      if (size > 255) size = 255;
      out[y * width + x] = (unsigned char)size;
    }
}

/* within 1e-6, bounded */
#pragma annotate fixed range(in, -1, 1)
void biquad(int n, const float *in, float *out) {
  const float b0 = 0.0675f, b1 = 0.135f, b2 = 0.0675f, a1 = -1.143f, a2 = 0.4128f;
  float x1 = 0, x2 = 0, y1 = 0, y2 = 0;
  for (int i = 0; i < n; i++) {
    float y = b0 * in[i] + b1 * x1 + b2 * x2 - a1 * y1 - a2 * y2;
    x2 = x1, x1 = in[i], y2 = y1, y1 = y;
    out[i] = y;
  }
}

/* within 1e-5, bounded */
#pragma annotate fixed range(a, -1, 1) range(b, -1, 1) range(steps, 0, 1000)
void relax(int steps, int n, float a[][16], float b[][16]) {
  for (int t = 0; t < steps; t++) {
    for (int i = 1; i < n - 1; i++)
      for (int j = 1; j < n - 1; j++)
        b[i][j] = 0.2f * (a[i][j] + a[i][j - 1] + a[i][j + 1] + a[i - 1][j] + a[i + 1][j]);
    for (int i = 1; i < n - 1; i++)
      for (int j = 1; j < n - 1; j++) a[i][j] = b[i][j];
  }
}

int main(void) {
  static float a[3 * N], b[3 * N];
  static int labels[N];
  static unsigned char in[N], out[N];
  fill(a, N, -1, 1), fill(b, N, -1, 1);
  fft_by_rotation(a, b, N);
  show("fft_by_rotation", a, N);
  fill(a, 2 * N, -1, 1);
  fft_by_frequency(a, N);
  show("fft_by_frequency", a, 2 * N);
  fill(a, 3 * N, 0, 1), fill(b, K * DIM, 0, 1);
  cluster(N, (float(*)[DIM])a, (float(*)[DIM])b, labels, 5);
  show("cluster", b, K * DIM);
  TIMES(400) {
    fill(a, 15, -1, 1);
    SHOW(hit, hit(a, a + 3, (float(*)[3])(a + 6)));
  }
  TIMES(50) {
    fill(a, 2, 50, 150), fill(b, 2, 0.25, 0.5);
    SHOW(option, option(a[0], a[1], 0.05, b[0], 4 * b[1]));
    fill(a, 2, 0.1, 0.7);
    joints(a[0], a[1], b, b + 1);
    show("joints", b, 2);
  }
  for (int i = 0; i < N; i++) in[i] = (unsigned char)some(0, 90);
  edges(in, out, 16, 16);
  for (int i = 0; i < N; i++) SHOW(edges, out[i]);
  fill(a, N, -1, 1);
  biquad(N, a, b);
  show("biquad", b, N);
  relax(30, 16, (float(*)[16])a, (float(*)[16])b);
  show("relax", a, N);
  return 0;
}
