/* Two vectors trade their storage on every step.
 * budget: 24000
 */
#include "common.h"

#include <algorithm>
#include <numeric>
#include <vector>

int main(int argc, char **argv) {
  int n = atoi(argv[1]), steps = atoi(argv[2]);
  std::vector<double> v(n, 1.0), w(n, 2.0);
  for (int t = 0; t < steps; t++) {
    double *a = v.data(), *b = w.data();
#pragma omp target teams distribute parallel for map(to: a[0:n]) map(from: b[0:n])
    for (int i = 0; i < n; i++) b[i] = a[i] / 2 + i;
    std::swap(v, w);
  }
  show(v.data(), n);
}
