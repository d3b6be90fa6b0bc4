#include "common.h"

void relax(int n, int steps, double *u, double *v);

int main(int argc, char **argv) {
  int n = atoi(argv[1]), steps = atoi(argv[2]);
  double *u = make(n, 1), *v = make(n, 2);
  relax(n, steps, u, v);
  show(u, n);
  show(v, n);
}
