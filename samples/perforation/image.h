/* Grey images of one byte a pixel, in binary PGM files. */
#ifndef IMAGE_H
#define IMAGE_H

#include "sample.h"

#define LARGEST_SIDE 40000

/* Returns -1 if there is no number. The one blank after it is read too. */
static inline int read_field(FILE *file) {
  int c = fgetc(file), number = -1;
  while (c == '#' || c == ' ' || c == '\t' || c == '\r' || c == '\n') {
    if (c == '#')
      while (c != '\n' && c != EOF)
        c = fgetc(file);
    c = fgetc(file);
  }
  for (; c >= '0' && c <= '9' && number <= LARGEST_SIDE; c = fgetc(file))
    number = 10 * (number < 0 ? 0 : number) + (c - '0');
  return number <= LARGEST_SIDE ? number : -1;
}

/* Of a PGM file, or with three channels of a PPM file. */
static inline unsigned char *read_pixels(const char *path, int channels, int *width, int *height) {
  FILE *file = fopen(path, "rb");
  if (!file) fail("cannot read", path);
  if (fgetc(file) != 'P' || fgetc(file) != (channels == 1 ? '5' : '6'))
    fail(channels == 1 ? "not a binary PGM file" : "not a binary PPM file", path);
  *width = read_field(file);
  *height = read_field(file);
  if (*width < 1 || *height < 1 || read_field(file) != 255) fail("not an 8-bit image", path);
  size_t count = (size_t)channels * *width * *height;
  unsigned char *pixels = allocate(count, 1);
  if (fread(pixels, 1, count, file) != count) fail("too short", path);
  fclose(file);
  return pixels;
}

static inline unsigned char *read_image(const char *path, int *width, int *height) {
  return read_pixels(path, 1, width, height);
}

static inline int mirrored(int at, int length) {
  at %= 2 * length;
  return at < length ? at : 2 * length - 1 - at;
}

/* Mirror images side by side keep the photograph's detail, which enlarging would smooth away. */
static inline void tile(int photo_width, int photo_height, const unsigned char *photo, int width,
                        int height, unsigned char *pixels) {
  for (int y = 0; y < height; y++) {
    const unsigned char *row = photo + mirrored(y, photo_height) * photo_width;
    for (int x = 0; x < width; x++)
      pixels[y * width + x] = row[mirrored(x, photo_width)];
  }
}

static inline void report_image(const char *name, int width, int height,
                                const unsigned char *pixels, const char *path) {
  size_t count = (size_t)width * height;
  unsigned long long sum = 0, squares = 0;
  for (size_t i = 0; i < count; i++) {
    sum += pixels[i];
    squares += pixels[i] * pixels[i];
  }
  printf("%s: %d x %d, mean %.4f rms %.4f\n", name, width, height, (double)sum / count,
         sqrt((double)squares / count));
  if (!path) return;
  FILE *file = create(path);
  fprintf(file, "P5\n%d %d\n255\n", width, height);
  fwrite(pixels, 1, count, file);
  finish(file, path);
}

#endif
