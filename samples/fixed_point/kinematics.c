/* Inverse kinematics: the angles at which an arm of two links reaches each point of a table.
 *
 *     kinematics [POINTS] [--seed N] [--output FILE]
 *
 * Lengths are in metres. The result is the shoulder's and the elbow's angle for each point.
 */
#include "../perforation/sample.h"

#define UPPER_ARM 0.5f
#define FOREARM 0.4f

static void reach(float x, float y, float *shoulder, float *elbow) {
  float cosine =
      (x * x + y * y - UPPER_ARM * UPPER_ARM - FOREARM * FOREARM) / (2 * UPPER_ARM * FOREARM);
  *elbow = acosf(fminf(fmaxf(cosine, -1.0f), 1.0f));
  *shoulder = atan2f(y, x) - atan2f(FOREARM * sinf(*elbow), UPPER_ARM + FOREARM * cosf(*elbow));
}

#pragma annotate fixed range(x, 0.15, 0.7) range(y, -0.5, 0.5)
static void solve(int n, const float *x, const float *y, float *angles) {
  #pragma omp target teams distribute parallel for map(to: x[0:n], y[0:n]) map(from: angles[0:2*n])
  for (int i = 0; i < n; i++) {
    float shoulder, elbow;
    reach(x[i], y[i], &shoulder, &elbow);
    angles[2 * i] = shoulder;
    angles[2 * i + 1] = elbow;
  }
}

int main(int argc, char **argv) {
  Command command = read_command(argc, argv, 1, "kinematics [POINTS] [--seed N] [--output FILE]");
  int n = read_number(command.words[0], 10000, 1, 500000000);
  float *x = allocate(n, sizeof *x);
  float *y = allocate(n, sizeof *y);
  float *angles = allocate(2 * n, sizeof *angles);
  fill_uniformly(n, x, &command.random, 0.15f, 0.7f);
  fill_uniformly(n, y, &command.random, -0.5f, 0.5f);

  double start = seconds();
  solve(n, x, y, angles);
  print_time_since(start);

  report_floats("angles", 2 * n, angles, command.output);
  free(x);
  free(y);
  free(angles);
  return 0;
}
