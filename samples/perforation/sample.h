/* What the samples in this folder share: the command line, random numbers, results and timing.
 *
 *     --seed N        picks another input of the same kind; 1 by default
 *     --output FILE   gets the whole result: a number a line if its name ends in .txt,
 *                     and otherwise the array's bytes
 *
 * If SAMPLE_TIME is set, the time that the computation took goes to standard error.
 */
#ifndef SAMPLE_H
#define SAMPLE_H

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>

#define PI 3.14159265358979323846
#define MOST_WORDS 3

typedef struct {
  const char *words[MOST_WORDS];
  const char *output;
  unsigned long long random;
} Command;

static inline void fail(const char *problem, const char *subject) {
  fprintf(stderr, "%s: %s\n", problem, subject);
  exit(2);
}

static inline int read_number(const char *text, int preset, int least, int most) {
  if (!text) return preset;
  char *end;
  long number = strtol(text, &end, 10);
  if (end == text || *end || number < least || number > most) {
    fprintf(stderr, "`%s` is not a number from %d to %d\n", text, least, most);
    exit(2);
  }
  return (int)number;
}

static inline Command read_command(int argc, char **argv, int most_words, const char *usage) {
  Command command = {{NULL, NULL, NULL}, NULL, 1};
  int count = 0;
  for (int at = 1; at < argc; at++) {
    if (!strcmp(argv[at], "--seed") && at + 1 < argc)
      command.random = read_number(argv[++at], 1, 0, 1000000000);
    else if (!strcmp(argv[at], "--output") && at + 1 < argc)
      command.output = argv[++at];
    else if (strncmp(argv[at], "--", 2) && count < most_words)
      command.words[count++] = argv[at];
    else
      fail("usage", usage);
  }
  return command;
}

static inline void *allocate(size_t count, size_t size) {
  void *memory = calloc(count, size);
  if (!memory) fail("error", "out of memory");
  return memory;
}

/* From `least` to below `most`, and the same on every machine. */
static inline float uniform(unsigned long long *state, float least, float most) {
  *state = *state * 6364136223846793005ull + 1442695040888963407ull;
  return least + (most - least) * ((float)(*state >> 40) / (1 << 24));
}

static inline void fill_uniformly(size_t count, float *values, unsigned long long *state,
                                  float least, float most) {
  for (size_t i = 0; i < count; i++)
    values[i] = uniform(state, least, most);
}

static inline FILE *create(const char *path) {
  FILE *file = fopen(path, "wb");
  if (!file) fail("cannot write", path);
  return file;
}

static inline void finish(FILE *file, const char *path) {
  if (ferror(file) || fclose(file)) fail("cannot write", path);
}

static inline int is_text(const char *path) {
  size_t length = strlen(path);
  return length >= 4 && !strcmp(path + length - 4, ".txt");
}

static inline void report_floats(const char *name, size_t count, const float *values,
                                 const char *path) {
  double sum = 0.0, squares = 0.0, least = values[0], greatest = values[0];
  for (size_t i = 0; i < count; i++) {
    double value = values[i];
    sum += value;
    squares += value * value;
    if (value < least) least = value;
    if (value > greatest) greatest = value;
  }
  printf("%s: mean %.6e rms %.6e least %.6e greatest %.6e\n", name, sum / count,
         sqrt(squares / count), least, greatest);
  if (!path) return;
  FILE *file = create(path);
  if (is_text(path))
    for (size_t i = 0; i < count; i++)
      fprintf(file, "%.9g\n", values[i]);
  else
    fwrite(values, sizeof *values, count, file);
  finish(file, path);
}

static inline double seconds(void) {
  struct timeval now;
  gettimeofday(&now, NULL);
  return now.tv_sec + 1e-6 * now.tv_usec;
}

static inline void print_time_since(double start) {
  double elapsed = seconds() - start;
  if (getenv("SAMPLE_TIME")) fprintf(stderr, "seconds %.6f\n", elapsed);
}

#endif
