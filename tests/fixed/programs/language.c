/* Corners of C. A comment gives each function's tolerance against float. */
#include "driver.h"

#include <assert.h>

#define SQ(x) ((x) * (x))
#define EACH(i, n) for (int i = 0; i < (n); i++)
#define CLAMP(x) do { if ((x) > 1) (x) = 1; } while (0)

typedef float Row[4];
typedef struct { float weight; int count; struct { double low, high; } limits; } Item;
union Bits { float real; unsigned raw; };

static const float GAIN = 2.5f;
float total;

static void scale(float *values, int n, float by) {
  while (n--) *values++ *= by;
}

static float *greater(float *a, float *b) { return *a > *b ? a : b; }

static float power(float x, int n) { return n ? x * power(x, n - 1) : 1; }

static void bump(void) { total += 1; }

/* within 1e-6, bounded */
#pragma annotate fixed range(x, -2, 2)
float macros(float x) {
  float sum = 0;
  EACH(i, 5) sum += SQ(x + i) / 64;
  CLAMP(sum);
  return sum * GAIN;
}

/* within 1e-5, falls back */
#pragma annotate fixed range(x, -2, 2) range(y, 0, 30)
float pointers(float x, float y) {
  Row row = {x, y, [3] = 1}, *rows = &row;
  float other = y / 8, *chosen = greater(&x, &other);
  scale(row, 2, 0.5f);
  *chosen += (*rows)[1];
  for (float *p = row; p != row + 4; p++) x += *p;
  return x - other;
}

/* within 1e-5, bounded */
#pragma annotate fixed range(items[].weight, 0, 3) range(items[].count, 0, 9) range(items[].limits, -1, 1)
void structs(Item *items, int n) {
  for (int i = 0; i < n; i++) {
    Item own = items[i];
    own = (Item){.count = own.count, .weight = own.weight * own.count, .limits = {own.limits.high / 2, 1}};
    items[i] = own;
  }
}

/* within 1e-5, falls back */
#pragma annotate fixed range(x, 0.5, 2) range(power(), 0, 8) range(total, 0, 100)
float escapes(float x) {
  union Bits bits;
  float whole, part = modff(x * 3, &whole), seen = x + 1;
  assert(seen > 0);
  bits.real = x;
  bump();
  return part + whole + power(x, 3) * 0.5f + total + seen + (bits.raw > 0);
}

/* within 1e-6 */
#pragma annotate fixed range(x, -3, 3)
float control(int kind, float x) {
  switch (kind) {
    case 0: x = -x; break;
    case 1: x *= x; break;
    case 2: x++; break;
    case 3: goto done;
    default:
      do x /= 2; while (fabsf(x) > 0.1f);
  }
  for (float t = 0; t < 0.95f; t += 0.1f) x += t / 8;
#ifdef NEVER
  x = x * 3;
#else
  x = x * 0.75f;
#endif
done:
  return !x || (x && kind > 7) ? 1 : x;
}

/* within 1e-4, bounded */
float loop_only(const float *a, int n, float bias) {
  float sum = 0, most = -1, term;
  int i;
  #pragma annotate fixed range(a, -1, 1) range(bias, 0, 0.5) range(n, 0, 100)
  for (i = 0; i < n; i++) {
    term = a[i] + bias;
    sum += term * term;
    most = fmaxf(most, term);
  }
  return sum + most;
}

/* within 1e-5, bounded */
#pragma annotate fixed range(a, 0, 1) range(n, 1, 64)
float scratch(const float *a, int n) {
  float *squares = malloc(n * sizeof *squares), copy[n], sum = 0;
  for (int i = 0; i < n; i++) squares[i] = a[i] * a[i];
  for (int i = 0; i < n; i++) copy[i] = squares[n - 1 - i] + 1;
  for (int i = 0; i < n; i++) sum += copy[i];
  free(squares);
  return sum / n;
}

/* within 1e-4, bounded */
#pragma annotate fixed range(x, 0.5, 4) range(y, -1, 1)
double functions(double x, double y) {
  double a = tan(y) + sinh(y) + cosh(y) + exp2(y) + expm1(y) + log2(x) + log10(x) + log1p(x);
  return a + pow(x, y) + pow(x, -1.5) + fma(x, y, 2) + hypot(x, y) + atan2(y, x) + atan(y);
}

/* within 1e-5 */
#pragma annotate fixed range(x, -9, 9)
float steps(float x) {
  int whole = x;
  whole += 2 * x;
  return floorf(x) + 2 * ceilf(x) + 3 * roundf(x) + 4 * truncf(x) + lroundf(x) + whole;
}

/* within 1e-6, bounded */
float attributes(float x __attribute__((annotate("scalar(range(-1, 1))")))) {
  __attribute__((annotate("scalar()"))) float y = x * x;
  return y - x / 3;
}

int main(void) {
  float a[64];
  TIMES(40) {
    float x = some(-2, 2), y = some(0.5, 2);
    Item items[2] = {{y, time % 10, {0, x / 2}}, {1, 2, {0, 1}}};
    fill(a, 64, 0, 1);
    SHOW(macros, macros(x));
    SHOW(pointers, pointers(x, 15 * y));
    structs(items, 2);
    SHOW(structs, items[0].weight + items[0].limits.low + items[1].count);
    SHOW(escapes, escapes(y));
    SHOW(control, control(time % 5, x));
    SHOW(loop_only, loop_only(a, time, y / 4));
    SHOW(scratch, scratch(a, time + 1));
    SHOW(functions, functions(2 * y, x / 2));
    SHOW(steps, steps(4 * x));
    SHOW(attributes, attributes(x / 2));
  }
  show("macros", a, 0);
  return 0;
}
