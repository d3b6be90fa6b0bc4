/* Blurs a photograph by steps of diffusion. On a GPU its time is that of the bytes it moves.
 *
 *     diffusion PHOTOGRAPH.pgm [SIDE [STEPS]] [--output FILE]
 *
 * The result is the brightness of each pixel. The border stays as it is.
 */
#include "photograph.h"

static void step(int side, const float *now, float *next) {
  #pragma annotate fixed range(now, 0, 1) max_error(2e-4)
  #pragma omp target teams distribute parallel for collapse(2) \
      map(to: now[0:side*side]) map(tofrom: next[0:side*side])
  for (int y = 1; y < side - 1; y++) {
    for (int x = 1; x < side - 1; x++) {
      int at = y * side + x;
      next[at] = 0.5f * now[at] +
                 0.125f * (now[at - side] + now[at - 1] + now[at + 1] + now[at + side]);
    }
  }
}

int main(int argc, char **argv) {
  const char *usage = "diffusion PHOTOGRAPH.pgm [SIDE [STEPS]] [--output FILE]";
  Command command = read_command(argc, argv, 3, usage);
  if (!command.words[0]) fail("usage", usage);
  int side = read_number(command.words[1], 256, 1, LARGEST_SIDE);
  int steps = read_number(command.words[2], 20, 0, 1000000);
  float *now = read_brightness(command.words[0], side);
  float *next = allocate(side * side, sizeof *next);
  memcpy(next, now, side * side * sizeof *now);

  double start = seconds();
  for (int count = 0; count < steps; count++) {
    step(side, now, next);
    float *old = now;
    now = next;
    next = old;
  }
  print_time_since(start);

  report_floats("picture", side * side, now, command.output);
  free(now);
  free(next);
  return 0;
}
