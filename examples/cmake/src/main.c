/* Heat flows into a rod from its left end. */
#include <heat.h>
#include <stdio.h>

static double u[CELLS] = {100}, next[CELLS] = {100};

int main(void) {
  #pragma acc data copy(u) copyin(next)
  for (int step = 0; step < 50; step++) {
    relax(u, next);
    relax(next, u);
  }
  printf("cell 5 of %d: %.3f\n", CELLS, u[5]);
  return 0;
}
