/* Counters that live in a file, so that they stay apart from the program's
 * output and survive its crash. annotator/run/counts.py reads the same layout. */
#ifndef ANNOTATE_COUNTS_H
#define ANNOTATE_COUNTS_H

#include <fcntl.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum counter {
  KERNELS,
  ALLOCATIONS,
  FREES,
  COPIES_TO_DEVICE,
  COPIES_TO_HOST,
  BYTES_TO_DEVICE,
  BYTES_TO_HOST,
  STRAY_ACCESSES,
  COUNTERS
};

static uint64_t unshared_counters[COUNTERS];
static uint64_t *counters = unshared_counters;

static void open_counters(void) {
  const char *path = getenv("ANNOTATE_COUNTS");
  int file = path ? open(path, O_RDWR) : -1;
  if (file < 0) return;
  void *shared = mmap(NULL, sizeof unshared_counters, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  if (shared != MAP_FAILED) counters = shared;
  close(file);
}

static void count(enum counter which, uint64_t amount) {
  __atomic_fetch_add(&counters[which], amount, __ATOMIC_RELAXED);
}

static void count_copy_to_device(uint64_t bytes) {
  count(COPIES_TO_DEVICE, 1);
  count(BYTES_TO_DEVICE, bytes);
}

static void count_copy_to_host(uint64_t bytes) {
  count(COPIES_TO_HOST, 1);
  count(BYTES_TO_HOST, bytes);
}

#endif
