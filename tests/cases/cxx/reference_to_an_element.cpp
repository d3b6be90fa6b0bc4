/* Reference to an element.
 * budget: 16239
 */
#include "common.h"

#include <iostream>
#include <utility>
#include <vector>

int main(int argc, char **argv) {
  int n = atoi(argv[1]), steps = atoi(argv[2]);
  double *a = make(n, 1);
  double &first = a[0];
  for (int t = 0; t < steps; t++) {
#pragma omp target teams distribute parallel for map(tofrom: a[0:n])
    for (int i = 0; i < n; i++) a[i] = a[i] / 2 + i;
    first = t;
  }
  show(a, n);
  return 0;
}
