/* Takes the noise out of a film: each frame becomes the mean of itself and the nine before it.
 *
 *     temporal PHOTOGRAPH.ppm [--frames 4] [--width 1920] [--zoom 4] [--seed N] [--output FILE.ppm]
 *
 * The camera drifts by a quarter of a pixel a frame, and its sensor adds up to 3% of noise. Every
 * value is loaded once for each result, so memory traffic bounds the kernel.
 */
#include "film.h"

#define HISTORY 10
#define NOISE 8.0f

static void denoise(long size, long frames, const float *film, unsigned char *out) {
  #pragma acc parallel loop collapse(2) \
      copyin(film[0:(frames+HISTORY-1)*size]) copyout(out[0:frames*size])
  for (long frame = 0; frame < frames; frame++) {
    for (long i = 0; i < size; i++) {
      float sum = 0;
      for (int age = 0; age < HISTORY; age++)
        sum += film[(frame + HISTORY - 1 - age) * size + i];
      out[frame * size + i] = fminf(fmaxf(sum / HISTORY + 0.5f, 0), 255);
    }
  }
}

int main(int argc, char **argv) {
  const char *usage =
      "temporal PHOTOGRAPH.ppm [--frames 4] [--width 1920] [--zoom 4] [--seed N] [--output FILE.ppm]";
  int frames = take_option(&argc, argv, "--frames", 4, 100);
  int width = take_option(&argc, argv, "--width", 1920, 8192), height = (9 * width + 15) / 16;
  int zoom = take_option(&argc, argv, "--zoom", 4, 64);
  Command command = read_command(argc, argv, 1, usage);
  if (!command.words[0]) fail("usage", usage);
  Photograph photo = read_photograph(command.words[0]);
  long size = 3L * width * height;
  float *film = allocate((frames + HISTORY - 1) * size, sizeof *film);
  unsigned char *out = allocate(frames * size, 1);
  for (int frame = 0; frame < frames + HISTORY - 1; frame++) {
    shoot(&photo, zoom, 0.25f * frame, 0, width, height, film + frame * size);
    for (long i = 0; i < size; i++)
      film[frame * size + i] += uniform(&command.random, -NOISE, NOISE);
  }

  double start = seconds();
  denoise(size, frames, film, out);
  print_time_since(start);

  FILE *file = command.output ? create(command.output) : NULL;
  for (int frame = 0; frame < frames; frame++)
    report_frame(frame, width, height, out + frame * size, file);
  if (file) finish(file, command.output);
  free(photo.rgb);
  free(film);
  free(out);
  return 0;
}
