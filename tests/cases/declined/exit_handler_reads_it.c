/* Exit handler reads it.
 * note: exit handler
 */
#include "common.h"

static double *kept;

static void look(void) { show(kept, 5); }

int main(int argc, char **argv) {
  int n = atoi(argv[1]), steps = atoi(argv[2]);
  double *a = make(n, 1);
  kept = a;
  atexit(look);
  for (int t = 0; t < steps; t++) {
#pragma omp target teams distribute parallel for map(tofrom: a[0:n])
    for (int i = 0; i < n; i++) a[i] = a[i] / 2 + i;
    if (t == 3) exit(0);
  }
  show(a, n);
  return 0;
}
