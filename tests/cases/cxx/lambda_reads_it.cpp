/* Lambda reads it.
 */
#include "common.h"

#include <iostream>
#include <utility>
#include <vector>

int main(int argc, char **argv) {
  int n = atoi(argv[1]), steps = atoi(argv[2]);
  double *a = make(n, 1);
  auto look = [&] { show(a, n); };
  for (int t = 0; t < steps; t++) {
#pragma omp target teams distribute parallel for map(tofrom: a[0:n])
    for (int i = 0; i < n; i++) a[i] = a[i] / 2 + i;
    look();
  }
  show(a, n);
  return 0;
}
