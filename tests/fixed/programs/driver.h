#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static unsigned state = 1;

static float some(double low, double high) {
  state = state * 1664525u + 1013904223u;
  return (float)(low + (high - low) * (state >> 8) / 16777216.0);
}

static void fill(float *to, int n, double low, double high) {
  for (int i = 0; i < n; i++) to[i] = some(low, high);
}

static void show(const char *name, const float *values, int n) {
  for (int i = 0; i < n; i++) printf("%s %.9g\n", name, values[i]);
}

#define SHOW(name, value) printf("%s %.17g\n", #name, (double)(value))
#define TIMES(count) for (int time = 0; time < count; time++)
