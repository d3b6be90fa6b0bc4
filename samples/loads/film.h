/* Frames of RGB pixels, made by panning across a photograph in a binary PPM file. */
#ifndef FILM_H
#define FILM_H

#include "../perforation/image.h"

typedef struct {
  int width, height;
  unsigned char *rgb;
} Photograph;

static inline Photograph read_photograph(const char *path) {
  Photograph photo;
  photo.rgb = read_pixels(path, 3, &photo.width, &photo.height);
  return photo;
}

/* The view from (left, top) on, enlarged `zoom` times. Beyond its edges lie its mirror images. */
static inline void shoot(const Photograph *photo, float zoom, float left, float top, int width,
                         int height, float *frame) {
  for (int y = 0; y < height; y++) {
    float v = (top + y) / zoom, down = v - (int)v;
    const unsigned char *upper = photo->rgb + 3 * photo->width * mirrored((int)v, photo->height);
    const unsigned char *lower = photo->rgb + 3 * photo->width * mirrored((int)v + 1, photo->height);
    for (int x = 0; x < width; x++) {
      float u = (left + x) / zoom, right = u - (int)u;
      int a = 3 * mirrored((int)u, photo->width), b = 3 * mirrored((int)u + 1, photo->width);
      for (int c = 0; c < 3; c++)
        frame[3 * (y * width + x) + c] =
            (1 - down) * ((1 - right) * upper[a + c] + right * upper[b + c]) +
            down * ((1 - right) * lower[a + c] + right * lower[b + c]);
    }
  }
}

/* Prints the frame's mean, and appends the frame to the file if there is one. */
static inline void report_frame(int number, int width, int height, const unsigned char *rgb,
                                FILE *file) {
  size_t count = (size_t)3 * width * height;
  unsigned long long sum = 0;
  for (size_t i = 0; i < count; i++)
    sum += rgb[i];
  printf("frame %d: mean %.4f\n", number, (double)sum / count);
  if (!file) return;
  fprintf(file, "P6\n%d %d\n255\n", width, height);
  fwrite(rgb, 1, count, file);
}

/* Takes `NAME N` out of the command line. */
static inline int take_option(int *argc, char **argv, const char *name, int preset, int most) {
  for (int at = 1; at + 1 < *argc; at++) {
    if (strcmp(argv[at], name)) continue;
    int number = read_number(argv[at + 1], preset, 1, most);
    memmove(argv + at, argv + at + 2, (*argc - at - 2) * sizeof *argv);
    *argc -= 2;
    return number;
  }
  return preset;
}

#endif
