/* Whether pairs of triangles in the unit cube intersect.
 *
 *     triangles [PAIRS] [--seed N] [--output FILE]
 *
 * Two that are not in one plane do so if an edge of one passes through the other.
 * The result is 1 or 0 for each pair.
 */
#include "../perforation/sample.h"

typedef struct {
  float x, y, z;
} Vector;

typedef struct {
  Vector corners[3];
} Triangle;

static Vector minus(Vector a, Vector b) {
  Vector difference = {a.x - b.x, a.y - b.y, a.z - b.z};
  return difference;
}

static Vector cross(Vector a, Vector b) {
  Vector normal = {a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
  return normal;
}

static float dot(Vector a, Vector b) { return a.x * b.x + a.y * b.y + a.z * b.z; }

/* A line meets a triangle if it passes all three edges on the same side. */
static int line_meets(Vector from, Vector to, const Triangle *triangle) {
  Vector along = minus(to, from);
  Vector a = minus(triangle->corners[0], from);
  Vector b = minus(triangle->corners[1], from);
  Vector c = minus(triangle->corners[2], from);
  float u = dot(along, cross(a, b)), v = dot(along, cross(b, c)), w = dot(along, cross(c, a));
  return (u >= 0 && v >= 0 && w >= 0) || (u <= 0 && v <= 0 && w <= 0);
}

static int pierces(const Triangle *edges, const Triangle *face) {
  Vector origin = face->corners[0];
  Vector normal = cross(minus(face->corners[1], origin), minus(face->corners[2], origin));
  float heights[3];
  for (int k = 0; k < 3; k++)
    heights[k] = dot(normal, minus(edges->corners[k], origin));
  for (int k = 0; k < 3; k++) {
    int next = (k + 1) % 3;
    if ((heights[k] < 0) != (heights[next] < 0) &&
        line_meets(edges->corners[k], edges->corners[next], face))
      return 1;
  }
  return 0;
}

#pragma annotate fixed range(first, 0, 1) range(second, 0, 1)
static void intersect(int n, const Triangle *first, const Triangle *second, int *hits) {
  #pragma omp target teams distribute parallel for \
      map(to: first[0:n], second[0:n]) map(from: hits[0:n])
  for (int i = 0; i < n; i++) {
    Triangle a = first[i], b = second[i];
    hits[i] = pierces(&a, &b) || pierces(&b, &a);
  }
}

static Triangle *some_triangles(int n, unsigned long long *random) {
  Triangle *triangles = allocate(n, sizeof *triangles);
  for (int i = 0; i < n; i++) {
    for (int k = 0; k < 3; k++) {
      triangles[i].corners[k].x = uniform(random, 0, 1);
      triangles[i].corners[k].y = uniform(random, 0, 1);
      triangles[i].corners[k].z = uniform(random, 0, 1);
    }
  }
  return triangles;
}

int main(int argc, char **argv) {
  Command command = read_command(argc, argv, 1, "triangles [PAIRS] [--seed N] [--output FILE]");
  int n = read_number(command.words[0], 10000, 1, 50000000);
  Triangle *first = some_triangles(n, &command.random);
  Triangle *second = some_triangles(n, &command.random);
  int *hits = allocate(n, sizeof *hits);

  double start = seconds();
  intersect(n, first, second, hits);
  print_time_since(start);

  float *answers = allocate(n, sizeof *answers);
  for (int i = 0; i < n; i++)
    answers[i] = (float)hits[i];
  report_floats("hits", n, answers, command.output);
  free(first);
  free(second);
  free(hits);
  free(answers);
  return 0;
}
