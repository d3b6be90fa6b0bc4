/* The program's own heap, kept in one range of addresses. */
#ifndef ANNOTATE_HEAP_H
#define ANNOTATE_HEAP_H

#include <stdbool.h>

#pragma GCC visibility push(hidden)
bool heap_contains(const void *address);
void heap_set_readable(bool readable);
#pragma GCC visibility pop

#endif
