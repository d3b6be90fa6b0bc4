/* Sobel's edge detector: the length of the brightness gradient, up to 1.
 *
 *     sobel PHOTOGRAPH.pgm [SIDE] [--output FILE]
 *
 * The result is a number for each pixel, and 0 on the border.
 */
#include "photograph.h"

#pragma omp declare target
static const float ACROSS[3][3] = {{-1, 0, 1}, {-2, 0, 2}, {-1, 0, 1}};
static const float DOWN[3][3] = {{-1, -2, -1}, {0, 0, 0}, {1, 2, 1}};
#pragma omp end declare target

static float convolve(float window[3][3], const float weights[3][3]) {
  float sum = 0;
  for (int j = 0; j < 3; j++)
    for (int i = 0; i < 3; i++)
      sum += window[j][i] * weights[j][i];
  return sum;
}

#pragma annotate fixed range(image, 0, 1)
static void sobel(int side, const float *image, float *edges) {
  #pragma omp target teams distribute parallel for collapse(2) \
      map(to: image[0:side*side]) map(tofrom: edges[0:side*side])
  for (int y = 1; y < side - 1; y++) {
    for (int x = 1; x < side - 1; x++) {
      float window[3][3];
      for (int j = 0; j < 3; j++)
        for (int i = 0; i < 3; i++)
          window[j][i] = image[(y + j - 1) * side + x + i - 1];
      float gx = convolve(window, ACROSS), gy = convolve(window, DOWN);
      edges[y * side + x] = fminf(sqrtf(gx * gx + gy * gy), 1.0f);
    }
  }
}

int main(int argc, char **argv) {
  const char *usage = "sobel PHOTOGRAPH.pgm [SIDE] [--output FILE]";
  Command command = read_command(argc, argv, 2, usage);
  if (!command.words[0]) fail("usage", usage);
  int side = read_number(command.words[1], 256, 1, LARGEST_SIDE);
  float *image = read_brightness(command.words[0], side);
  float *edges = allocate(side * side, sizeof *edges);

  double start = seconds();
  sobel(side, image, edges);
  print_time_since(start);

  report_floats("edges", side * side, edges, command.output);
  free(image);
  free(edges);
  return 0;
}
