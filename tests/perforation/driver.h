/* Runs the calls in one file, and writes their outputs to another. See `Call` in calls.py. */
#include <stdio.h>
#include <stdlib.h>

static void run_case(int number, const int *n, void *a, void *b, void *out, void *extra);

int main(int argc, char **argv) {
  FILE *calls = argc == 3 ? fopen(argv[1], "rb") : NULL;
  FILE *results = calls ? fopen(argv[2], "wb") : NULL;
  if (!results) return 2;
  int header[14];
  while (fread(header, sizeof header, 1, calls) == 1) {
    void *arrays[4];
    for (int k = 0; k < 4; k++) {
      size_t bytes = header[1 + k];
      arrays[k] = malloc(bytes);
      if (fread(arrays[k], 1, bytes, calls) != bytes) return 2;
    }
    run_case(header[0], header + 5, arrays[0], arrays[1], arrays[2], arrays[3]);
    fwrite(arrays[2], 1, header[3], results);
    fwrite(arrays[3], 1, header[4], results);
    fflush(results);
    for (int k = 0; k < 4; k++)
      free(arrays[k]);
  }
  return fclose(results);
}
