/* Vector that grows.
 */
#include "common.h"

#include <iostream>
#include <utility>
#include <vector>

int main(int argc, char **argv) {
  int n = atoi(argv[1]), steps = atoi(argv[2]);
  double *a = make(n, 1);
  std::vector<double> v(n, 1.0);
  for (int t = 0; t < steps; t++) {
    a = v.data();
#pragma omp target teams distribute parallel for map(tofrom: a[0:n])
    for (int i = 0; i < n; i++) a[i] = a[i] / 2 + i;
    v.push_back(v[0]);
    v.shrink_to_fit();
  }
  show(v.data(), n);
  return 0;
}
