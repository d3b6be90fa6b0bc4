/* Breadth-first search of a random directed graph, a level at a time.
 *
 *     bfs [VERTICES]
 *
 * The edges into vertex v come from source[first[v]] to source[first[v+1]-1].
 * Each vertex looks for a predecessor in the frontier and writes only its own
 * flag, so no two threads write one place.
 */
#include <stdio.h>
#include <stdlib.h>

enum { MOST_DEGREE = 8, UNREACHED = -1 };

static unsigned next_random(unsigned long long *state) {
  *state = *state * 6364136223846793005ull + 1442695040888963407ull;
  return (unsigned)(*state >> 33);
}

/* Returns the number of edges. */
static int make_graph(int n, int *first, int *source) {
  unsigned long long state = 1;
  int edges = 0;
  for (int v = 0; v < n; v++) {
    first[v] = edges;
    if (v > 0 && v <= MOST_DEGREE) source[edges++] = 0; /* The root must lead somewhere. */
    int degree = next_random(&state) % MOST_DEGREE;
    for (int e = 0; e < degree; e++)
      source[edges++] = next_random(&state) % n;
  }
  first[n] = edges;
  return edges;
}

/* Levels are right exactly when each is one more than the least of its predecessors'. */
static int count_wrong(int n, const int *first, const int *source, const int *level) {
  int wrong = level[0] != 0;
  for (int v = 1; v < n; v++) {
    int expected = UNREACHED;
    for (int e = first[v]; e < first[v + 1]; e++) {
      int before = level[source[e]];
      if (before >= 0 && (expected == UNREACHED || before + 1 < expected)) expected = before + 1;
    }
    if (level[v] != expected) wrong++;
  }
  return wrong;
}

int main(int argc, char **argv) {
  int n = argc > 1 ? atoi(argv[1]) : 4096;
  if (n < 2 || n > 200000000) {
    fprintf(stderr, "usage: bfs [VERTICES (2 to 200000000)]\n");
    return 2;
  }

  int *first = malloc(sizeof(int) * (n + 1));
  int *source = malloc(sizeof(int) * n * MOST_DEGREE);
  int *level = malloc(sizeof(int) * n);
  char *frontier = malloc(n);
  char *found = malloc(n);
  if (!first || !source || !level || !frontier || !found) {
    fprintf(stderr, "bfs: out of memory\n");
    return 2;
  }
  int edges = make_graph(n, first, source);
  for (int v = 0; v < n; v++) {
    level[v] = v == 0 ? 0 : UNREACHED;
    frontier[v] = v == 0;
  }

  int depth = 0, reached = 1, added;
  do {
    #pragma omp target teams distribute parallel for map(from: found[0:n]) \
        map(to: first[0:n+1], source[0:edges], level[0:n], frontier[0:n])
    for (int v = 0; v < n; v++) {
      char adjacent = 0;
      if (level[v] == UNREACHED)
        for (int e = first[v]; e < first[v + 1]; e++)
          adjacent |= frontier[source[e]];
      found[v] = adjacent;
    }

    depth++;
    added = 0;
    #pragma omp target teams distribute parallel for reduction(+: added) \
        map(to: found[0:n]) map(from: frontier[0:n]) map(tofrom: level[0:n], added)
    for (int v = 0; v < n; v++) {
      frontier[v] = found[v];
      if (found[v]) {
        level[v] = depth;
        added++;
      }
    }
    reached += added;
  } while (added > 0);

  int wrong = count_wrong(n, first, source, level);
  printf("%d vertices, %d edges\n", n, edges);
  printf("reached %d in %d levels\n", reached, depth);
  printf("check %s\n", wrong ? "FAILED" : "passed");

  free(first);
  free(source);
  free(level);
  free(frontier);
  free(found);
  return wrong ? 1 : 0;
}
