/* Vector by reference.
 * budget: 16239
 */
#include "common.h"

#include <iostream>
#include <utility>
#include <vector>

static void step(std::vector<double> &v) {
  int n = v.size();
  double *a = v.data();
#pragma omp target teams distribute parallel for map(tofrom: a[0:n])
  for (int i = 0; i < n; i++) a[i] = a[i] / 2 + i;
}

int main(int argc, char **argv) {
  int n = atoi(argv[1]), steps = atoi(argv[2]);
  double *a = make(n, 1);
  std::vector<double> v(n, 1.0);
  for (int t = 0; t < steps; t++) {
    step(v);
    std::cout << v[2] << '\n';
  }
  show(v.data(), n);
  return 0;
}
