/* Counts calls to the CUDA driver, whichever compiler's runtime makes them.
 *
 * Clang's and GCC's runtimes find the driver with dlsym, which LD_PRELOAD does
 * not reach, so this is an LD_AUDIT library: see rtld-audit(7). */
#define _GNU_SOURCE
#include <link.h>
#include <string.h>

#include "counts.h"

/* Each argument of these functions is an integer or a pointer, and none takes
 * more than eleven. Passing more than a function takes does no harm. */
typedef uintptr_t word;
#define PARAMETERS \
  word a, word b, word c, word d, word e, word f, word g, word h, word i, word j, word k

#define DRIVER_CALLS(X)                            \
  X(cuLaunchKernel, count(KERNELS, 1))             \
  X(cuMemAlloc, count(ALLOCATIONS, 1))             \
  X(cuMemAlloc_v2, count(ALLOCATIONS, 1))          \
  X(cuMemAllocAsync, count(ALLOCATIONS, 1))        \
  X(cuMemFree, count(FREES, 1))                    \
  X(cuMemFree_v2, count(FREES, 1))                 \
  X(cuMemFreeAsync, count(FREES, 1))               \
  X(cuMemcpyHtoD, count_copy_to_device(c))         \
  X(cuMemcpyHtoD_v2, count_copy_to_device(c))      \
  X(cuMemcpyHtoDAsync, count_copy_to_device(c))    \
  X(cuMemcpyHtoDAsync_v2, count_copy_to_device(c)) \
  X(cuMemcpyDtoH, count_copy_to_host(c))           \
  X(cuMemcpyDtoH_v2, count_copy_to_host(c))        \
  X(cuMemcpyDtoHAsync, count_copy_to_host(c))      \
  X(cuMemcpyDtoHAsync_v2, count_copy_to_host(c))

#define DEFINE_WRAPPER(name, record)                           \
  static int (*real_##name)(PARAMETERS);                       \
  static int counted_##name(PARAMETERS) {                      \
    int status = real_##name(a, b, c, d, e, f, g, h, i, j, k); \
    if (status == 0) record;                                   \
    return status;                                             \
  }
DRIVER_CALLS(DEFINE_WRAPPER)

unsigned la_version(unsigned version) {
  open_counters();
  return version < LAV_CURRENT ? version : LAV_CURRENT;
}

/* Watch what others take from the driver, but not the driver's calls to itself. */
unsigned la_objopen(struct link_map *object, Lmid_t namespace, uintptr_t *cookie) {
  return strstr(object->l_name, "libcuda.so") ? LA_FLG_BINDTO : LA_FLG_BINDFROM;
}

uintptr_t la_symbind64(Elf64_Sym *symbol, unsigned index, uintptr_t *user, uintptr_t *definer,
                       unsigned *flags, const char *wanted) {
#define BIND(name, record)                               \
  if (strcmp(wanted, #name) == 0) {                      \
    real_##name = (int (*)(PARAMETERS))symbol->st_value; \
    return (uintptr_t)counted_##name;                    \
  }
  DRIVER_CALLS(BIND)
  return symbol->st_value;
}
