/* The task fills its own copy of the array, so the old values must come back.
 */
#include "common.h"

int main(int argc, char **argv) {
  double a[100];
  for (int i = 0; i < 100; i++) a[i] = i + atoi(argv[1]);
#pragma omp target map(tofrom: a)
#pragma omp task default(firstprivate)
  for (int i = 0; i < 100; i++) a[i] = 1;
  show(a, 100);
}
