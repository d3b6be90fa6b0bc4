/* A 3 x 3 median filter.
 *
 *     median PHOTOGRAPH.pgm [WIDTH [HEIGHT]] [--output FILE.pgm]
 *
 * The photograph is tiled to the size. Pixels beyond the border repeat the nearest one.
 */
#include "image.h"

static void median(int width, int height, const unsigned char *in, unsigned char *out) {
  #pragma acc parallel loop collapse(2) copyin(in[0:width*height]) copyout(out[0:width*height])
  for (int y = 0; y < height; y++) {
    for (int x = 0; x < width; x++) {
      int rows[3] = {y > 0 ? y - 1 : y, y, y < height - 1 ? y + 1 : y};
      int columns[3] = {x > 0 ? x - 1 : x, x, x < width - 1 ? x + 1 : x};
      int window[9];
      for (int k = 0; k < 9; k++)
        window[k] = in[rows[k / 3] * width + columns[k % 3]];
      /* Each pass of a bubble sort puts one more of the largest in place, without a branch. */
      for (int pass = 0; pass < 5; pass++) {
        for (int k = 0; k < 8 - pass; k++) {
          int first = window[k], second = window[k + 1];
          window[k] = first < second ? first : second;
          window[k + 1] = first < second ? second : first;
        }
      }
      out[y * width + x] = (unsigned char)window[4];
    }
  }
}

int main(int argc, char **argv) {
  const char *usage = "median PHOTOGRAPH.pgm [WIDTH [HEIGHT]] [--output FILE.pgm]";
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
  median(width, height, in, out);
  print_time_since(start);

  report_image("filtered", width, height, out, command.output);
  free(photo);
  free(in);
  free(out);
  return 0;
}
