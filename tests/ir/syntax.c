/* A wide range of C, whose output must survive being printed from the IR. */
#include <stdio.h>
#include <stdlib.h>

#define N 4
#define AREA N * N
#define SQ(x) ((x) * (x))
#define EACH(i, n) for (int i = 0; i < (n); i++)
#define SWAP(a, b) do { int kept = a; a = b; b = kept; } while (0)

typedef float row[N];
typedef struct node { int value; struct node *next; union { int whole; char parts[4]; }; } node;
enum colour { RED, GREEN = 5 };

static int twice(int x) { return 2 * x; }

static double total(int n, double grid[n][n + 1]) {
  double sum = 0;
  EACH(i, n) EACH(j, n + 1) sum += grid[i][j];
  return sum;
}

int main(void) {
  int a = 7, b = -3, *p = &a, table[N] = {[2] = 9, 1};
  unsigned long long big = 1ULL << 40;
  row rows[2] = {{1.5f, 2}, {3}};
  float (*last)[N] = rows + 1;
  int (*call)(int) = twice;
  node tail = {.value = 1}, head = {2, &tail};
  double grid[a][a + 1];
  static const char text[] = "a \"quoted\"\tword\n";

  EACH(i, a) for (int j = a, k = 0; j >= 0; j--, k++) grid[i][j] = i - -j + k / 2.0;
  SWAP(a, b);
  head.next->whole = 'x';
  *p -= - -b - (a - 1) * (2 + b) % 4;
  printf("%d %d %llu %s", a, 100 / AREA, big >> 3 | 1, text);
  printf("%g %g %d\n", (*last)[0] + rows[0][0], total(b, grid), call(SQ(a + 1)));
  printf("%d %d\n", (a, b) ? a < b == 1 : ~a, (a > 0 || b > 0) && !(a & 1));
  printf("%zu %zu %d\n", sizeof rows, sizeof(double[N]), ((node){.value = GREEN}).value);
  switch (table[2]) {
    case 9: a++;
    case 3: if (a) if (!b) a = 0; else a += 2; break;
    default: a = 0;
  }
  for (;;) {
    if (--b < 2) goto done;
    while (b % 2) { b--; continue; }
  }
done:
  printf("%d %d %d %d\n", a, b, tail.parts[0], ({ int t = table[3]; t + (char)300; }));
  return 0;
}
