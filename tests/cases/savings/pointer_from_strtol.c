/* Pointer from strtol.
 */
#include "common.h"

int main(int argc, char **argv) {
  int n = atoi(argv[1]), steps = atoi(argv[2]);
  char *s = malloc(64), *end;
  strcpy(s, "12 abcdefgh");
  strtol(s, &end, 10);
  for (int t = 0; t < steps % 8; t++) {
#pragma omp target teams distribute parallel for map(tofrom: s[0:64])
    for (int i = 3; i < 8; i++) s[i] += 1;
    printf("%c\n", end[2]);
  }
  return 0;
}
