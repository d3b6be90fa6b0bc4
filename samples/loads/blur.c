/* A binomial blur of five taps, across and then down, over the frames of a film.
 *
 *     blur FIRST.ppm SECOND.ppm [--frames 16] [--width 1920] [--zoom 4] [--output FILE.ppm]
 *
 * The camera pans across the first photograph. After eight frames the scene changes to the second,
 * which is enlarged half as much. Pixels beyond the border repeat the nearest one.
 */
#include "film.h"

#define RADIUS 2
#define SCENE_CHANGE 8

typedef struct {
  unsigned char red, green, blue;
} Pixel;

static const float taps[2 * RADIUS + 1] = {1 / 16.0f, 4 / 16.0f, 6 / 16.0f, 4 / 16.0f, 1 / 16.0f};

static int clamp(int at, int length) { return at < 0 ? 0 : at < length ? at : length - 1; }

static void blur(int width, int height, const Pixel *in, Pixel *across, Pixel *out) {
  #pragma omp target teams distribute parallel for collapse(2) \
      map(to: in[0:width*height]) map(from: across[0:width*height])
  for (int y = 0; y < height; y++) {
    for (int x = 0; x < width; x++) {
      float red = 0.5f, green = 0.5f, blue = 0.5f;
      for (int k = -RADIUS; k <= RADIUS; k++) {
        Pixel pixel = in[y * width + clamp(x + k, width)];
        red += taps[k + RADIUS] * pixel.red;
        green += taps[k + RADIUS] * pixel.green;
        blue += taps[k + RADIUS] * pixel.blue;
      }
      across[y * width + x] = (Pixel){red, green, blue};
    }
  }
  #pragma omp target teams distribute parallel for collapse(2) \
      map(to: across[0:width*height]) map(from: out[0:width*height])
  for (int y = 0; y < height; y++) {
    for (int x = 0; x < width; x++) {
      float red = 0.5f, green = 0.5f, blue = 0.5f;
      for (int k = -RADIUS; k <= RADIUS; k++) {
        Pixel pixel = across[clamp(y + k, height) * width + x];
        red += taps[k + RADIUS] * pixel.red;
        green += taps[k + RADIUS] * pixel.green;
        blue += taps[k + RADIUS] * pixel.blue;
      }
      out[y * width + x] = (Pixel){red, green, blue};
    }
  }
}

int main(int argc, char **argv) {
  const char *usage =
      "blur FIRST.ppm SECOND.ppm [--frames 16] [--width 1920] [--zoom 4] [--output FILE.ppm]";
  int frames = take_option(&argc, argv, "--frames", 16, 1000);
  int width = take_option(&argc, argv, "--width", 1920, 8192), height = (9 * width + 15) / 16;
  int zoom = take_option(&argc, argv, "--zoom", 4, 64);
  Command command = read_command(argc, argv, 2, usage);
  if (!command.words[1]) fail("usage", usage);
  Photograph first = read_photograph(command.words[0]), second = read_photograph(command.words[1]);
  float *light = allocate(3 * width * height, sizeof *light);
  Pixel *in = allocate(width * height, sizeof *in);
  Pixel *across = allocate(width * height, sizeof *across);
  Pixel *out = allocate(width * height, sizeof *out);
  FILE *file = command.output ? create(command.output) : NULL;

  for (int frame = 0; frame < frames; frame++) {
    if (frame < SCENE_CHANGE)
      shoot(&first, zoom, 16 * frame, 48 * frame, width, height, light);
    else
      shoot(&second, (zoom + 1) / 2, 16 * frame, 0, width, height, light);
    for (int i = 0; i < width * height; i++)
      in[i] = (Pixel){light[3 * i] + 0.5f, light[3 * i + 1] + 0.5f, light[3 * i + 2] + 0.5f};
    blur(width, height, in, across, out);
    report_frame(frame, width, height, (const unsigned char *)out, file);
  }

  if (file) finish(file, command.output);
  free(first.rgb);
  free(second.rgb);
  free(light);
  free(in);
  free(across);
  free(out);
  return 0;
}
