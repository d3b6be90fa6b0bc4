#include "common.h"
void solve(double *, double *, int, int);

int main(int argc, char **argv) {
  int n = atoi(argv[1]), steps = atoi(argv[2]);
  double *a = make(n, 1), *b = make(n, 2);
  double *h = make(steps + 1, 1);
  solve(b, h, n, steps);
  show(h, steps);
  show(a, n);
  show(b, n);
  return 0;
}
