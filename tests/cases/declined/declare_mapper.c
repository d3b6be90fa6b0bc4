/* A mapper maps the array whenever a kernel uses its struct.
 */
#include "common.h"

struct vector {
  int length;
  double *data;
};
#pragma omp declare mapper(struct vector v) map(v, v.data[0:v.length])

int main(int argc, char **argv) {
  int n = atoi(argv[1]), steps = atoi(argv[2]);
  struct vector a = {n, make(n, 1)};
  for (int t = 0; t < steps; t++) {
#pragma omp target
    for (int i = 0; i < a.length; i++) a.data[i] = i + t;
  }
  show(a.data, n);
}
