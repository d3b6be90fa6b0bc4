/* Fixed-point routines, written by annotate. A value with f bits of fraction is raw / 2^f.
   Every target gives the same bits. -DFX_PORTABLE takes the forms that need no FPU or divider. */
#include <stdint.h>
#if defined(__GNUC__) && UINTPTR_MAX > 0xffffffffu && !defined(__riscv_float_abi_soft) && \
    !defined(FX_PORTABLE)
#define FX_NATIVE
#else
#include <string.h>
#endif
#if defined(__CUDACC__)
#define FX_STATIC static inline __host__ __device__ __attribute__((unused))
#elif defined(__clang__)
#define FX_STATIC static inline __attribute__((unused))
#else
#define FX_STATIC static inline
#endif
#if defined(__GNUC__)
#define FX_INLINE FX_STATIC __attribute__((always_inline))
#else
#define FX_INLINE FX_STATIC
#endif
