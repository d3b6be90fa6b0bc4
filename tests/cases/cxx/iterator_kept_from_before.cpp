/* The host writes through an iterator that it took before the loop.
 */
#include "common.h"

#include <algorithm>
#include <numeric>
#include <vector>

int main(int argc, char **argv) {
  int n = atoi(argv[1]), steps = atoi(argv[2]);
  std::vector<double> v(n, 1.0);
  auto first = v.begin(), last = first + 3;
  double *a = v.data();
  for (int t = 0; t < steps; t++) {
#pragma omp target teams distribute parallel for map(tofrom: a[0:n])
    for (int i = 0; i < n; i++) a[i] = a[i] / 2 + i;
    std::fill(first, last, t);
  }
  show(v.data(), n);
}
