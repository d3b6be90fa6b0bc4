/* Split directives and comments.
 * budget: 16000
 */
#include "common.h"



int main(int argc, char **argv) {
  int n = atoi(argv[1]), steps = atoi(argv[2]);
  double *a = make(n, 1), *b = make(n, 2);
for (int t = 0; t < steps; t++) {
#  pragma omp target /* why */ \
 map(tofrom : a[:n]) // not map(b)
#pragma omp teams distribute parallel for
for (int i = 0; i < n; i++) a[i] += t;
}
  show(a, n);
  return 0;
}
