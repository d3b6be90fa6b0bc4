/* Swap and new.
 * budget: 16000
 */
#include "common.h"

#include <iostream>
#include <utility>
#include <vector>

int main(int argc, char **argv) {
  int n = atoi(argv[1]), steps = atoi(argv[2]);
  double *a = make(n, 1), *b = make(n, 2);
  a = new double[n]();
  b = new double[n];
  for (int t = 0; t < steps; t++) {
#pragma omp target teams distribute parallel for map(to: a[0:n]) map(from: b[0:n])
    for (int i = 0; i < n; i++) b[i] = a[i] / 2 + a[n - 1 - i] / 3;
    std::swap(a, b);
  }
  show(a, n);
  return 0;
}
