/* Array named present.
 */
#include "common.h"

int main(int argc, char **argv) {
  int n = atoi(argv[1]), steps = atoi(argv[2]);
  double *to = make(n, 1), *from = make(n, 2), *always = make(n, 3), *data = make(n, 4),
         *present = make(n, 5);
  for (int t = 0; t < steps; t++) {
#pragma omp target teams distribute parallel for map(                                              \
        to : from[0:n], always[0:n], present[0:n]) map(tofrom: to[0:n], data[0:n])
    for (int i = 0; i < n; i++) to[i] += from[i] + always[i] + data[i]++ + present[i];
    always[0] += to[1];
    present[1] = 0;
  }
  show(to, n);
  return 0;
}
