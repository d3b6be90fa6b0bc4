/* Host array that may overlap.
 * budget: 16320
 */
#include "common.h"

void solve(double *u, double *hist, int n, int steps) {
  for (int t = 0; t < steps; t++) {
    double r = 0;
#pragma omp target teams distribute parallel for map(tofrom: u[0:n]) reduction(+ : r)
    for (int i = 0; i < n; i++) {
      u[i] *= .9;
      r += u[i];
    }
    hist[t] = r;
  }
}
