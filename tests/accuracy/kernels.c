/* The comment above each kernel is a pattern for what the perforation rule says of it. */
#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct { float r, g, b; } Colour;
typedef struct { float distance; int nearest; } Match;
typedef enum { COLD, HOT } State;

static float heavy(float x) {
  for (int k = 0; k < 200; k++) x = x * x + 0.1f;
  return x;
}

static int clamp(int x, int n) { return x < 0 ? 0 : x >= n ? n - 1 : x; }

void classes(int n, const int *from, const int *first, const float *a, const float *b, float *restrict c) {
  // skip 50% of the loop over `i` in this compute-bound
  #pragma acc parallel loop
  for (int i = 0; i < n; i++) c[i] = heavy(a[i]);
  // regular memory-bound kernel stays exact: it cannot pay, as .* the same memory
  #pragma acc parallel loop
  for (int i = 0; i < n; i++) c[i] = a[i] + b[i];
  // skip .* this irregular memory-bound
  #pragma acc parallel loop
  for (int i = 0; i < n; i++) c[i] = a[from[i]];
  // skip .* this irregular memory-bound
  #pragma acc parallel loop
  for (int i = 0; i < n; i++) {
    float sum = 0;
    for (int k = first[i]; k < first[i + 1]; k++) sum += a[k] * b[from[k]];
    c[i] = sum;
  }
  // skip .* this irregular memory-bound
  #pragma acc parallel loop
  for (int i = 0; i < n; i++) {
    int node = i;
    for (int k = 0; k < 16; k++) node = from[node];
    c[i] = a[node];
  }
  // skip .* `i` in this regular memory-bound
  #pragma acc parallel loop
  for (int i = 0; i < n; i++) {
    const float *row = a + i * n;
    float sum = 0;
    for (int j = 0; j < n; j++) sum += *row++ * b[j];
    c[i] = sum;
  }
  // this regular memory-bound kernel stays exact: it cannot pay
  #pragma acc parallel loop collapse(2)
  for (int y = 0; y < n; y++)
    for (int x = 0; x < n; x++)
      c[y * n + x] = a[clamp(y - 1, n) * n + x] + a[y * n + clamp(x + 1, n)];
  // irregular memory-bound
  #pragma acc parallel loop collapse(2)
  for (int y = 0; y < n; y++)
    for (int x = 0; x < n; x++) c[y * n + x] = a[x * n + y];
  // its launch takes longer
  #pragma acc parallel loop
  for (int i = 0; i < 64; i++) c[i] = heavy(a[i]);
  // skip .* compute-bound
  #pragma acc parallel loop
  for (int i = 1; i < n; i *= 2) c[i] = heavy(a[i]);
}

void levels(int n, const float *a, float *restrict c, Colour *restrict image) {
  // skip .* over `y` .* keeps its accesses coalesced
  #pragma acc parallel loop collapse(2)
  for (int x = 0; x < n; x++)
    for (int y = 0; y < n; y++) c[y * n + x] = heavy(a[y * n + x]);
  // skip .* over `i`
  #pragma acc parallel loop collapse(2)
  for (int channel = 0; channel < 3; channel++)
    for (int i = 0; i < n; i++) c[channel * n + i] = heavy(a[i] + channel);
  // skip .* over `i` .* keeps its accesses coalesced
  #pragma acc parallel loop gang
  for (int i = 0; i < n; i++) {
    float sum = 0;
    #pragma acc loop vector reduction(+: sum)
    for (int k = 0; k < n; k++) sum += heavy(a[i * n + k]);
    c[i] = sum;
  }
  // skip .* over `y`
  #pragma acc parallel loop gang
  for (int y = 0; y < n; y++) {
    #pragma acc loop vector
    for (int x = 0; x < n; x++) image[y * n + x] = (Colour){heavy(a[x]), a[y], 0};
  }
}

void indices(int n, const float *a, int *restrict best, int *restrict cell, int *restrict count, Match *restrict matches) {
  // `best\[i\]` is an index: it is made from `found`
  #pragma acc parallel loop
  for (int i = 0; i < n; i++) {
    int found = 0;
    for (int k = 1; k < n; k++)
      if (fabsf(a[k] - a[i]) < fabsf(a[found] - a[i])) found = k;
    best[i] = found;
  }
  // `nearest` in `matches\[i\]` is an index: it is made from `k`
  #pragma acc parallel loop
  for (int i = 0; i < n; i++) {
    Match match = {1e30f, 0};
    for (int k = 0; k < n; k++)
      if (a[k] * a[i] < match.distance) match.distance = a[k] * a[i], match.nearest = k;
    matches[i] = match;
  }
  // `cell\[i\]` is an index: it is part of a subscript
  #pragma acc parallel loop
  for (int i = 0; i < n; i++) cell[i] = (int)heavy(a[i]);
  // is an index: it is part of a loop's bound
  #pragma acc parallel loop
  for (int i = 0; i < n; i++) count[i] = (int)heavy(a[i]);
  for (int k = 0; k < count[0]; k++) printf("%f\n", a[clamp(cell[k], n)]);
}

static void find_bins(int n, const float *a, int *out) {
  // is an index: it is part of a subscript
  #pragma acc parallel loop
  for (int i = 0; i < n; i++) out[i] = (int)heavy(a[i]);
}

static void tally(int n, const int *bins, float *totals) {
  for (int i = 0; i < n; i++) totals[bins[i]] += 1;
}

void across_functions(int n, const float *a, float *totals) {
  int *bins = malloc(n * sizeof *bins), *copy = malloc(n * sizeof *bins);
  find_bins(n, a, bins);
  for (int i = 0; i < n; i++) copy[i] = bins[i];
  tally(n, copy, totals);
}

void whole_numbers(int n, const float *a, int *restrict depth, unsigned char *restrict pixel) {
  // skip .* compute-bound
  #pragma acc parallel loop
  for (int i = 0; i < n; i++) {
    int k = 0;
    for (float x = 0; k < 1000 && x < 2; k++) x = x * x + a[i];
    depth[i] = k;
  }
  // skip .* compute-bound
  #pragma acc parallel loop
  for (int i = 0; i < n; i++) pixel[i] = a[i] < 0 ? 0 : (unsigned char)heavy(a[i]);
  long hits = 0;
  // skip .* compute-bound
  #pragma acc parallel loop reduction(+: hits)
  for (int i = 0; i < n; i++) hits += heavy(a[i]) < 1;
  printf("%f\n", 4.0 * hits / n);
}

int flags(int n, const float *a, bool *restrict ok, char *restrict mask, int *restrict label, State *restrict state) {
  // `ok\[i\]` is a flag
  #pragma acc parallel loop
  for (int i = 0; i < n; i++) ok[i] = heavy(a[i]);
  // `mask\[i\]` is a flag
  #pragma acc parallel loop
  for (int i = 0; i < n; i++) mask[i] = heavy(a[i]) > 0;
  // `label\[i\]` is a flag
  #pragma acc parallel loop
  for (int i = 0; i < n; i++) {
    if (heavy(a[i]) > 1) label[i] = 2;
    else label[i] = -1;
  }
  // `state\[i\]` is a flag
  #pragma acc parallel loop
  for (int i = 0; i < n; i++) state[i] = (State)heavy(a[i]);
  int wrong = 0, any = 0;
  float total = 0;
  // `wrong` is a flag: it is tested for zero
  #pragma acc parallel loop reduction(+: wrong)
  for (int i = 0; i < n; i++)
    if (heavy(a[i]) < 0) wrong++;
  // `any` is a flag
  #pragma acc parallel loop reduction(|: any) reduction(+: total)
  for (int i = 0; i < n; i++) any |= a[i] < 0, total += heavy(a[i]);
  return wrong > 0 ? any : total;
}

void steps(int n, int count, const float *frames, float *restrict u, float *restrict v, float *restrict out) {
  for (int t = 0; t < count; t++) {
    // would feed back through `u`
    #pragma acc parallel loop
    for (int i = 0; i < n; i++) v[i] = heavy(u[i]);
    for (int i = 0; i < n; i++) u[i] = v[i];
  }
  for (int t = 0; t < count; t++) {
    // skip
    #pragma acc parallel loop
    for (int i = 0; i < n; i++) u[i] = heavy(frames[t * n + i]);
    // skip
    #pragma acc parallel loop
    for (int i = 0; i < n; i++) u[i] = heavy(u[i]);
    for (int i = 0; i < n; i++) out[t * n + i] = u[i];
  }
  float shift = 0, total = 0;
  for (int t = 0; t < count; t++) {
    float mean = 0;
    // would feed back through `shift`
    #pragma acc parallel loop reduction(+: mean)
    for (int i = 0; i < n; i++) mean += heavy(frames[i] - shift);
    shift = mean / n;
    // skip
    #pragma acc parallel loop reduction(+: total)
    for (int i = 0; i < n; i++) total += heavy(frames[t * n + i]);
  }
  out[0] = total;
  // would feed back through `u`
  #pragma acc kernels
  for (int t = 0; t < count; t++) {
    #pragma acc loop independent
    for (int i = 0; i < n; i++) u[i] = heavy(u[i]);
  }
}

void unidentified(int n, const int *to, const float *a, float *restrict c) {
  // stays exact: where `c\[to\[i\]\]` lies
  #pragma acc parallel loop
  for (int i = 0; i < n; i++) c[to[i]] = heavy(a[i]);
  // `c\[i - 1\]` may be what another iteration writes
  #pragma acc kernels
  for (int i = 1; i < n; i++) c[i] = heavy(c[i - 1]);
  #pragma annotate ignore(perforation)
  #pragma acc parallel loop
  for (int i = 0; i < n; i++) c[i] = heavy(a[i]);
  #pragma omp parallel for
  for (int i = 0; i < n; i++) c[i] = heavy(a[i]);
}

static void mark(float x, char *mask) { *mask = heavy(x) > 0; }

static void bin(float x, int *out, int i) { out[i] = (int)heavy(x); }

static void nearest(int n, const float *a, int i, int *best) {
  int found = 0;
  for (int k = 1; k < n; k++) if (a[k] * a[i] < a[found]) found = k;
  best[i] = found;
}

static void shade(float x, unsigned char *pixel) { *pixel = (unsigned char)heavy(x); }

void through_calls(int n, const float *a, char *restrict mask, int *restrict cell, int *restrict best, unsigned char *restrict image) {
  // is a flag
  #pragma acc parallel loop
  for (int i = 0; i < n; i++) mark(a[i], &mask[i]);
  // is an index: it is part of a subscript
  #pragma acc parallel loop
  for (int i = 0; i < n; i++) bin(a[i], cell, i);
  // is an index: it is made from `found`
  #pragma acc parallel loop
  for (int i = 0; i < n; i++) nearest(n, a, i, best);
  // skip .* compute-bound
  #pragma acc parallel loop
  for (int i = 0; i < n; i++) shade(a[i], image + i);
  printf("%f\n", a[cell[0]]);
}

void blocks(int n, const float *a, float *restrict c, int *restrict corners, char *restrict signs) {
  // skip .* compute-bound
  #pragma acc parallel loop
  for (int i = 0; i < n; i++) {
    float pair[2] = {heavy(a[i]), a[i]};
    memcpy(c + 2 * i, pair, 2 * sizeof *c);
  }
  // is an index: it is part of a subscript
  #pragma acc parallel loop
  for (int i = 0; i < n; i++) {
    int pair[2] = {(int)heavy(a[i]), (int)a[i]};
    memcpy(corners + 2 * i, pair, 2 * sizeof *corners);
  }
  // is a flag
  #pragma acc parallel loop
  for (int i = 0; i < n; i++) {
    char pair[2] = {heavy(a[i]) > 0, a[i] > 0};
    memcpy(signs + 2 * i, pair, 2 * sizeof *signs);
  }
  printf("%f\n", a[corners[0]]);
}
