/* What the parts of the guard know of each other. */
#ifndef ANNOTATE_GUARD_H
#define ANNOTATE_GUARD_H

#include <stdbool.h>
#include <stdint.h>

#pragma GCC visibility push(hidden)

/* guard.c */
extern bool hides_host_memory;

/* heap.c */
bool in_executable(uintptr_t address);
bool heap_contains(const void *address);
void heap_set_readable(bool readable);

/* pointers.c */
bool spoilt_pointer_in_use(void);

#pragma GCC visibility pop

#endif
