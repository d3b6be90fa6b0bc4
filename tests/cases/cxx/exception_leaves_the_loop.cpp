/* Exception leaves the loop.
 */
#include "common.h"

#include <iostream>
#include <utility>
#include <vector>

static void check(int t) {
  if (t == 3) throw 1;
}

static void run(int n, int steps, double *a) {
  for (int t = 0; t < steps; t++) {
#pragma omp target teams distribute parallel for map(tofrom: a[0:n])
    for (int i = 0; i < n; i++) a[i] = a[i] / 2 + i;
    check(t);
  }
}

int main(int argc, char **argv) {
  int n = atoi(argv[1]), steps = atoi(argv[2]);
  double *a = make(n, 1);
  try {
    run(n, steps, a);
  } catch (int) {
    puts("caught");
  }
  show(a, n);
  return 0;
}
