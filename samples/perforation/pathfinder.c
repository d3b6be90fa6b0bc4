/* The cheapest way down a grid to each cell of its last row. A move goes straight or diagonally.
 *
 *     pathfinder [COLUMNS [ROWS]] [--seed N] [--output FILE]
 *
 * Each cell costs from 0 to 9, at random. The totals are written as floats, like the other results.
 */
#include "sample.h"

static void descend(int columns, const unsigned char *costs, const int *above, int *below) {
  #pragma acc parallel loop present(costs[0:columns], above[0:columns], below[0:columns])
  for (int x = 0; x < columns; x++) {
    int best = above[x];
    if (x > 0 && above[x - 1] < best) best = above[x - 1];
    if (x < columns - 1 && above[x + 1] < best) best = above[x + 1];
    below[x] = best + costs[x];
  }
}

/* Returns the array that holds the result. */
static int *find_paths(int columns, int rows, const unsigned char *costs, int *above, int *below) {
  #pragma acc data copyin(costs[0:rows*columns]) copy(above[0:columns], below[0:columns])
  for (int y = 0; y < rows; y++) {
    descend(columns, costs + y * columns, above, below);
    int *previous = above;
    above = below;
    below = previous;
  }
  return above;
}

int main(int argc, char **argv) {
  Command command =
      read_command(argc, argv, 2, "pathfinder [COLUMNS [ROWS]] [--seed N] [--output FILE]");
  int columns = read_number(command.words[0], 1000, 1, 20000000);
  int rows = read_number(command.words[1], 100, 1, 2000000000 / columns);
  unsigned char *costs = allocate(rows * columns, 1);
  int *above = allocate(columns, sizeof *above);
  int *below = allocate(columns, sizeof *below);
  for (int i = 0; i < rows * columns; i++)
    costs[i] = (unsigned char)uniform(&command.random, 0, 10);

  double start = seconds();
  const int *totals = find_paths(columns, rows, costs, above, below);
  print_time_since(start);

  float *result = allocate(columns, sizeof *result);
  for (int x = 0; x < columns; x++)
    result[x] = totals[x];
  report_floats("totals", columns, result, command.output);
  free(costs);
  free(above);
  free(below);
  free(result);
  return 0;
}
