/* Sobel's edge detector: the length of the brightness gradient, up to 255.
 *
 *     sobel PHOTOGRAPH.pgm [WIDTH [HEIGHT]] [--output FILE.pgm]
 *
 * The photograph is tiled to the size. Pixels beyond the border repeat the nearest one.
 */
#include "image.h"

static void sobel(int width, int height, const unsigned char *in, unsigned char *out) {
  #pragma omp target teams distribute parallel for collapse(2) \
      map(to: in[0:width*height]) map(from: out[0:width*height])
  for (int y = 0; y < height; y++) {
    for (int x = 0; x < width; x++) {
      int up = y > 0 ? y - 1 : y, down = y < height - 1 ? y + 1 : y;
      int left = x > 0 ? x - 1 : x, right = x < width - 1 ? x + 1 : x;
      int gx = in[up * width + right] + 2 * in[y * width + right] + in[down * width + right] -
               in[up * width + left] - 2 * in[y * width + left] - in[down * width + left];
      int gy = in[down * width + left] + 2 * in[down * width + x] + in[down * width + right] -
               in[up * width + left] - 2 * in[up * width + x] - in[up * width + right];
      float length = sqrtf((float)(gx * gx + gy * gy));
      out[y * width + x] = (unsigned char)fminf(length + 0.5f, 255.0f);
    }
  }
}

int main(int argc, char **argv) {
  const char *usage = "sobel PHOTOGRAPH.pgm [WIDTH [HEIGHT]] [--output FILE.pgm]";
  Command command = read_command(argc, argv, 3, usage);
  if (!command.words[0]) fail("usage", usage);
  int photo_width, photo_height;
  unsigned char *photo = read_image(command.words[0], &photo_width, &photo_height);
  int width = read_number(command.words[1], photo_width, 1, LARGEST_SIDE);
  int height = read_number(command.words[2], command.words[1] ? width : photo_height, 1,
                           LARGEST_SIDE);
  unsigned char *in = allocate(width * height, 1);
  unsigned char *out = allocate(width * height, 1);
  tile(photo_width, photo_height, photo, width, height, in);

  double start = seconds();
  sobel(width, height, in, out);
  print_time_since(start);

  report_image("edges", width, height, out, command.output);
  free(photo);
  free(in);
  free(out);
  return 0;
}
