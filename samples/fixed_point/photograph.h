/* A photograph as brightness from 0 to 1. */
#ifndef PHOTOGRAPH_H
#define PHOTOGRAPH_H

#include "../perforation/image.h"

/* Tiled, or cut, to a square. */
static inline float *read_brightness(const char *path, int side) {
  int width, height;
  unsigned char *photo = read_image(path, &width, &height);
  unsigned char *pixels = allocate(side * side, 1);
  float *brightness = allocate(side * side, sizeof *brightness);
  tile(width, height, photo, side, side, pixels);
  for (int i = 0; i < side * side; i++)
    brightness[i] = pixels[i] / 255.0f;
  free(photo);
  free(pixels);
  return brightness;
}

#endif
