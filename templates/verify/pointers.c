/* Stack and global arrays cannot be hidden as the heap is, since the runtime needs
 * the pages around them. Instead, a pointer to one that is not mapped is made
 * invalid as it enters a kernel. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <pthread.h>
#include <stdint.h>

#include "guard.h"

/* The leading fields of libomptarget's KernelArgsTy, alike in its versions 1 to 3. */
struct arguments {
  uint32_t version, count;
  uintptr_t *bases, *starts;
  int64_t *sizes, *kinds;
};
enum { NEWEST_VERSION = 3, KERNEL_PARAMETER = 0x20, PASSED_BY_VALUE = 0x100 };

/* Set in no valid address. Differences between spoilt pointers stay as they were. */
#define SPOILT ((uintptr_t)1 << 54)

typedef int launcher(void *, int64_t, int32_t, int32_t, void *, struct arguments *);
int omp_get_default_device(void) __attribute__((weak));
int omp_target_is_present(const void *, int) __attribute__((weak));

static int kernels_with_spoilt_pointers;

bool spoilt_pointer_in_use(void) {
  return __atomic_load_n(&kernels_with_spoilt_pointers, __ATOMIC_RELAXED) > 0;
}

static bool on_own_stack(uintptr_t address) {
  static _Thread_local void *start;
  static _Thread_local size_t size;
  pthread_attr_t attributes;
  if (!start && pthread_getattr_np(pthread_self(), &attributes) == 0) {
    pthread_attr_getstack(&attributes, &start, &size);
    pthread_attr_destroy(&attributes);
  }
  return address - (uintptr_t)start < size;
}

static bool mapped_by_kernel(const struct arguments *all, uintptr_t address) {
  for (uint32_t i = 0; i < all->count; i++)
    if (all->sizes[i] > 0 && !(all->kinds[i] & PASSED_BY_VALUE) &&
        address - all->starts[i] < (uintptr_t)all->sizes[i])
      return true;
  return false;
}

static bool is_unmapped_pointer(const struct arguments *all, uint32_t i, int device) {
  uintptr_t address = all->starts[i];
  return all->sizes[i] == 0 &&
         (all->kinds[i] & (KERNEL_PARAMETER | PASSED_BY_VALUE)) == KERNEL_PARAMETER &&
         (in_executable(address) || on_own_stack(address)) && !mapped_by_kernel(all, address) &&
         !omp_target_is_present((void *)address, device);
}

int __tgt_target_kernel(void *location, int64_t device, int32_t teams, int32_t threads,
                        void *kernel, struct arguments *all) {
  int spoilt = 0;
  if (hides_host_memory && all->version <= NEWEST_VERSION) {
    int number = device < 0 ? omp_get_default_device() : (int)device;
    for (uint32_t i = 0; i < all->count; i++) {
      if (!is_unmapped_pointer(all, i, number)) continue;
      all->bases[i] |= SPOILT;
      all->starts[i] |= SPOILT;
      spoilt = 1;
    }
  }
  launcher *launch = (launcher *)dlsym(RTLD_NEXT, "__tgt_target_kernel");
  __atomic_fetch_add(&kernels_with_spoilt_pointers, spoilt, __ATOMIC_RELAXED);
  int status = launch(location, device, teams, threads, kernel, all);
  __atomic_fetch_sub(&kernels_with_spoilt_pointers, spoilt, __ATOMIC_RELAXED);
  return status;
}
