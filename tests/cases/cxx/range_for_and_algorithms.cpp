/* The host now and then walks the vector, or hands it to an algorithm.
 * budget: 40000
 */
#include "common.h"

#include <algorithm>
#include <numeric>
#include <vector>

int main(int argc, char **argv) {
  int n = atoi(argv[1]), steps = atoi(argv[2]);
  std::vector<double> v(n);
  std::iota(v.begin(), v.end(), 1.0);
  double *a = v.data();
  for (int t = 0; t < steps; t++) {
#pragma omp target teams distribute parallel for map(tofrom: a[0:n])
    for (int i = 0; i < n; i++) a[i] = a[i] / 2 + i;
    if (t == 3) printf("%g\n", std::accumulate(v.begin(), v.end(), 0.0));
    if (t == 4)
      for (auto &x : v) x += 1;
  }
  show(v.data(), n);
}
