/* Each scenario gets `x` and `y` from -1 to 1, ends included, and prints its results. */
#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define SHOW(value) printf("%s %.9g\n", __func__, (double)(value))
#define SHOW_ALL(array, count) for (int at = 0; at < (count); at++) SHOW((array)[at])

static float *numbers(int n, int step) {
  float *values = (float *)malloc(n * sizeof *values);
  for (int i = 0; i < n; i++) values[i] = i * step % 201 / 100.0f - 1;
  if (getenv("OUTLIER")) values[n / 2] = 7;
  return values;
}
