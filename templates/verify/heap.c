/* Serves the executable's allocations from one arena, so that a single mprotect
 * hides them all, however many there are. Libraries, the OpenMP runtime and the
 * kernels among them, keep the C library's heap. Loaded with LD_PRELOAD. */
#define _GNU_SOURCE
#include "guard.h"

#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

void *__libc_malloc(size_t);
void *__libc_calloc(size_t, size_t);
void *__libc_realloc(void *, size_t);
void *__libc_memalign(size_t, size_t);
void __libc_free(void *);

/* A block holds 2^order bytes; its header sits just below the address handed out. */
struct header {
  char *block;
  size_t order;
};
enum { SMALLEST_ORDER = 5, LARGEST_ORDER = 40, ALIGNMENT = sizeof(struct header) };

static char *arena;
static size_t capacity, used, page;
static char *free_blocks[LARGEST_ORDER + 1];
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static uintptr_t code_start = UINTPTR_MAX, code_end;

#define CALLED_BY_PROGRAM() in_executable((uintptr_t)__builtin_return_address(0))

bool in_executable(uintptr_t address) { return code_start <= address && address < code_end; }

bool heap_contains(const void *address) { return (uintptr_t)address - (uintptr_t)arena < capacity; }

void heap_set_readable(bool readable) {
  mprotect(arena, capacity, readable ? PROT_READ | PROT_WRITE : PROT_NONE);
}

static int note_executable(struct dl_phdr_info *object, size_t size, void *unused) {
  for (int i = 0; i < object->dlpi_phnum; i++) {
    const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
    if (segment->p_type != PT_LOAD) continue;
    uintptr_t start = object->dlpi_addr + segment->p_vaddr;
    if (start < code_start) code_start = start;
    if (start + segment->p_memsz > code_end) code_end = start + segment->p_memsz;
  }
  return 1; /* The executable is listed first. */
}

static void take_lock(void) { pthread_mutex_lock(&lock); }
static void drop_lock(void) { pthread_mutex_unlock(&lock); }

/* Only addresses are reserved; a page costs memory once it is touched. */
__attribute__((constructor)) static void reserve_arena(void) {
  page = (size_t)sysconf(_SC_PAGESIZE);
  for (size_t size = (size_t)1 << LARGEST_ORDER; size >= page; size /= 2) {
    void *start = mmap(NULL, size, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (start == MAP_FAILED) continue;
    madvise(start, size, MADV_DONTDUMP);
    arena = start;
    capacity = size;
    pthread_atfork(take_lock, drop_lock, drop_lock);
    dl_iterate_phdr(note_executable, NULL);
    return;
  }
}

static char *take_block(size_t order, bool *fresh) {
  take_lock();
  char *block = free_blocks[order];
  *fresh = !block;
  if (block) {
    free_blocks[order] = *(char **)block;
  } else if ((size_t)1 << order <= capacity - used) {
    block = arena + used;
    used += (size_t)1 << order;
  }
  drop_lock();
  return block;
}

static void *allocate(size_t size, size_t alignment, bool zeroed) {
  if (alignment < ALIGNMENT) alignment = ALIGNMENT;
  size_t order = SMALLEST_ORDER;
  char *block = NULL;
  bool fresh = false;
  if (size <= capacity / 2 && alignment <= capacity / 2) {
    while ((size_t)1 << order < size + alignment + 1) order++;
    if (order <= LARGEST_ORDER) block = take_block(order, &fresh);
  }
  if (!block) {
    errno = ENOMEM;
    return NULL;
  }
  char *start = block + (alignment - (uintptr_t)block % alignment);
  ((struct header *)start)[-1] = (struct header){block, order};
  return zeroed && !fresh ? memset(start, 0, size) : start;
}

static size_t usable_size(const void *start) {
  struct header header = ((const struct header *)start)[-1];
  return (size_t)(header.block + ((size_t)1 << header.order) - (const char *)start);
}

static void release(void *start) {
  struct header header = ((struct header *)start)[-1];
  take_lock();
  *(char **)header.block = free_blocks[header.order];
  free_blocks[header.order] = header.block;
  drop_lock();
}

static bool is_power_of_two(size_t value) { return value && !(value & (value - 1)); }

static void *allocate_aligned(bool guarded, size_t alignment, size_t size) {
  return guarded && is_power_of_two(alignment) ? allocate(size, alignment, false)
                                               : __libc_memalign(alignment, size);
}

void *malloc(size_t size) {
  return CALLED_BY_PROGRAM() ? allocate(size, ALIGNMENT, false) : __libc_malloc(size);
}

void *calloc(size_t count, size_t size) {
  size_t total;
  if (!CALLED_BY_PROGRAM() || __builtin_mul_overflow(count, size, &total))
    return __libc_calloc(count, size);
  return allocate(total, ALIGNMENT, true);
}

void *realloc(void *start, size_t size) {
  if (!start && CALLED_BY_PROGRAM()) return allocate(size, ALIGNMENT, false);
  if (!heap_contains(start)) return __libc_realloc(start, size);
  size_t old_size = usable_size(start);
  if (size && size <= old_size) return start;
  void *moved = NULL;
  if (size) {
    if (!(moved = allocate(size, ALIGNMENT, false))) return NULL;
    memcpy(moved, start, old_size);
  }
  release(start);
  return moved;
}

void free(void *start) {
  if (heap_contains(start)) release(start);
  else __libc_free(start);
}

void *aligned_alloc(size_t alignment, size_t size) {
  return allocate_aligned(CALLED_BY_PROGRAM(), alignment, size);
}

void *memalign(size_t alignment, size_t size) {
  return allocate_aligned(CALLED_BY_PROGRAM(), alignment, size);
}

void *valloc(size_t size) {
  return allocate_aligned(CALLED_BY_PROGRAM(), (size_t)sysconf(_SC_PAGESIZE), size);
}

int posix_memalign(void **result, size_t alignment, size_t size) {
  if (!is_power_of_two(alignment) || alignment < sizeof(void *)) return EINVAL;
  void *start = allocate_aligned(CALLED_BY_PROGRAM(), alignment, size);
  if (!start) return ENOMEM;
  *result = start;
  return 0;
}

size_t malloc_usable_size(void *start) {
  if (heap_contains(start)) return usable_size(start);
  return ((size_t(*)(void *))dlsym(RTLD_NEXT, "malloc_usable_size"))(start);
}

/* C++'s operator new, by its mangled names; operator delete already ends in free.
 * A failure goes to the real operator, which throws or returns null as it should. */
#define OPERATOR_NEW(name, alignment, parameters, arguments)                        \
  void *name parameters {                                                           \
    void *start = CALLED_BY_PROGRAM() ? allocate(size, alignment, false)            \
                                      : __libc_memalign(alignment, size);           \
    return start ? start : ((void *(*)parameters)dlsym(RTLD_NEXT, #name))arguments; \
  }

OPERATOR_NEW(_Znwm, ALIGNMENT, (size_t size), (size))
OPERATOR_NEW(_Znam, ALIGNMENT, (size_t size), (size))
OPERATOR_NEW(_ZnwmRKSt9nothrow_t, ALIGNMENT, (size_t size, void *tag), (size, tag))
OPERATOR_NEW(_ZnamRKSt9nothrow_t, ALIGNMENT, (size_t size, void *tag), (size, tag))
OPERATOR_NEW(_ZnwmSt11align_val_t, alignment, (size_t size, size_t alignment), (size, alignment))
OPERATOR_NEW(_ZnamSt11align_val_t, alignment, (size_t size, size_t alignment), (size, alignment))
