/* Compresses a photograph by k-means: each run of four pixels becomes the nearest of 16 patterns.
 *
 *     kmeans PHOTOGRAPH.pgm [SIDE [ROUNDS]] [--output FILE]
 *
 * The result is the brightness of each pixel after that.
 */
#include "photograph.h"

#define CLUSTERS 16
#define DIMENSIONS 4

static float squared_distance(const float *a, const float *b) {
  float sum = 0;
  for (int d = 0; d < DIMENSIONS; d++)
    sum += (a[d] - b[d]) * (a[d] - b[d]);
  return sum;
}

#pragma annotate fixed range(points, 0, 1) range(centres, 0, 1)
static void assign(int n, const float *points, const float *centres, int *labels) {
  #pragma omp target teams distribute parallel for \
      map(to: points[0:n*DIMENSIONS], centres[0:CLUSTERS*DIMENSIONS]) map(from: labels[0:n])
  for (int i = 0; i < n; i++) {
    int nearest = 0;
    float least = squared_distance(&points[i * DIMENSIONS], centres);
    for (int c = 1; c < CLUSTERS; c++) {
      float distance = squared_distance(&points[i * DIMENSIONS], &centres[c * DIMENSIONS]);
      if (distance < least) {
        least = distance;
        nearest = c;
      }
    }
    labels[i] = nearest;
  }
}

#pragma annotate fixed range(points, 0, 1) range(n, 1, 1048576)
static void move_centres(int n, const float *points, const int *labels, float *centres) {
  float sums[CLUSTERS][DIMENSIONS] = {{0}};
  int counts[CLUSTERS] = {0};
  for (int i = 0; i < n; i++) {
    counts[labels[i]]++;
    for (int d = 0; d < DIMENSIONS; d++)
      sums[labels[i]][d] += points[i * DIMENSIONS + d];
  }
  for (int c = 0; c < CLUSTERS; c++)
    if (counts[c] > 0)
      for (int d = 0; d < DIMENSIONS; d++)
        centres[c * DIMENSIONS + d] = sums[c][d] / counts[c];
}

int main(int argc, char **argv) {
  const char *usage = "kmeans PHOTOGRAPH.pgm [SIDE [ROUNDS]] [--output FILE]";
  Command command = read_command(argc, argv, 3, usage);
  if (!command.words[0]) fail("usage", usage);
  int side = read_number(command.words[1], 256, 2, 2048);
  int rounds = read_number(command.words[2], 8, 1, 1000);
  int n = side * side / DIMENSIONS;
  float *points = read_brightness(command.words[0], side);
  int *labels = allocate(n, sizeof *labels);
  float centres[CLUSTERS * DIMENSIONS];
  for (int c = 0; c < CLUSTERS; c++)
    for (int d = 0; d < DIMENSIONS; d++)
      centres[c * DIMENSIONS + d] = points[c * n / CLUSTERS * DIMENSIONS + d];

  double start = seconds();
  for (int round = 0; round < rounds; round++) {
    assign(n, points, centres, labels);
    move_centres(n, points, labels, centres);
  }
  print_time_since(start);

  for (int i = 0; i < n * DIMENSIONS; i++)
    points[i] = centres[labels[i / DIMENSIONS] * DIMENSIONS + i % DIMENSIONS];
  report_floats("picture", n * DIMENSIONS, points, command.output);
  free(points);
  free(labels);
  return 0;
}
