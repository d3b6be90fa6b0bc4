/* A recursive function builds a tree that has nothing to do with the kernel's array.
 * budget: 16000
 */
#include "common.h"

struct tree {
  struct tree *left, *right;
  int key;
};

static struct tree *insert(struct tree *at, int key) {
  if (!at) {
    at = calloc(1, sizeof *at);
    at->key = key;
  } else if (key < at->key) {
    at->left = insert(at->left, key);
  } else {
    at->right = insert(at->right, key);
  }
  return at;
}

int main(int argc, char **argv) {
  int n = atoi(argv[1]), steps = atoi(argv[2]);
  double *a = make(n, 1);
  struct tree *root = NULL;
  for (int t = 0; t < steps; t++) {
#pragma omp target teams distribute parallel for map(tofrom: a[0:n])
    for (int i = 0; i < n; i++) a[i] += t;
    root = insert(root, t * 7 % 5);
  }
  show(a, n);
}
