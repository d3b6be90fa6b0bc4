/* Global alignment of two DNA sequences, by the Needleman-Wunsch recurrence.
 *
 *     needleman_wunsch [LENGTH]
 *
 * score[i][j] is the best score of the first i bases of one sequence against
 * the first j of the other. The cells of an anti-diagonal are independent, so
 * each is one kernel. The check tests the recurrence at every cell.
 */
#include <stdio.h>
#include <stdlib.h>

#define MATCH 2
#define MISMATCH (-1)
#define GAP (-2)
#define MAX(x, y) ((x) > (y) ? (x) : (y))
#define SIMILARITY(x, y) ((x) == (y) ? MATCH : MISMATCH)

static void random_bases(int n, char *sequence, unsigned seed) {
  for (int i = 0; i < n; i++) {
    seed = seed * 1664525u + 1013904223u;
    sequence[i] = "ACGT"[seed >> 30];
  }
}

/* Fills the cells whose row and column add up to `diagonal`. */
static void fill_diagonal(int n, const char *a, const char *b, int *score, int diagonal) {
  int width = n + 1;
  int top = diagonal > n ? diagonal - n : 1;
  int bottom = diagonal > n ? n : diagonal - 1;
  #pragma omp target teams distribute parallel for \
      map(to: a[0:n], b[0:n]) map(tofrom: score[0:width*width])
  for (int i = top; i <= bottom; i++) {
    int j = diagonal - i;
    int paired = score[(i - 1) * width + j - 1] + SIMILARITY(a[i - 1], b[j - 1]);
    int gapped = MAX(score[(i - 1) * width + j], score[i * width + j - 1]) + GAP;
    score[i * width + j] = MAX(paired, gapped);
  }
}

static void align(int n, const char *a, const char *b, int *score) {
  int width = n + 1;
  for (int i = 0; i <= n; i++)
    score[i] = score[i * width] = i * GAP;
  #pragma omp target data map(to: a[0:n], b[0:n]) map(tofrom: score[0:width*width])
  for (int diagonal = 2; diagonal <= 2 * n; diagonal++)
    fill_diagonal(n, a, b, score, diagonal);
}

/* Walks one best alignment backwards, and counts the bases that it pairs with their like. */
static int count_matches(int n, const char *a, const char *b, const int *score) {
  int width = n + 1, matches = 0;
  for (int i = n, j = n; i > 0 && j > 0;) {
    int here = score[i * width + j];
    if (here == score[(i - 1) * width + j - 1] + SIMILARITY(a[i - 1], b[j - 1]))
      matches += a[--i] == b[--j];
    else if (here == score[(i - 1) * width + j] + GAP)
      i--;
    else
      j--;
  }
  return matches;
}

static int count_wrong(int n, const char *a, const char *b, const int *score) {
  int width = n + 1, wrong = 0;
  for (int i = 0; i <= n; i++) {
    for (int j = 0; j <= n; j++) {
      int best = (i + j) * GAP;
      if (i > 0 && j > 0) {
        best = score[(i - 1) * width + j - 1] + SIMILARITY(a[i - 1], b[j - 1]);
        best = MAX(best, score[(i - 1) * width + j] + GAP);
        best = MAX(best, score[i * width + j - 1] + GAP);
      }
      if (score[i * width + j] != best) wrong++;
    }
  }
  return wrong;
}

int main(int argc, char **argv) {
  int n = argc > 1 ? atoi(argv[1]) : 64;
  if (n < 1 || n > 40000) {
    fprintf(stderr, "usage: needleman_wunsch [LENGTH (1 to 40000)]\n");
    return 2;
  }

  char *a = malloc(n), *b = malloc(n);
  int *score = calloc((size_t)(n + 1) * (n + 1), sizeof(int));
  if (!a || !b || !score) {
    fprintf(stderr, "needleman_wunsch: out of memory\n");
    return 2;
  }
  random_bases(n, a, 1);
  random_bases(n, b, 2);

  align(n, a, b, score);

  int wrong = count_wrong(n, a, b, score);
  printf("length %d\n", n);
  printf("score %d, %d matches\n", score[n * (n + 1) + n], count_matches(n, a, b, score));
  printf("check %s\n", wrong ? "FAILED" : "passed");

  free(a);
  free(b);
  free(score);
  return wrong ? 1 : 0;
}
