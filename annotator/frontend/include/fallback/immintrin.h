/* Used where no Clang is installed, since GCC's intrinsics headers do not parse with libclang.
 * It declares the vector types and the common floating-point intrinsics. */
#ifndef ANNOTATE_IMMINTRIN_H
#define ANNOTATE_IMMINTRIN_H
#include <stdlib.h>

#define ANNOTATE_ARITHMETIC(prefix, suffix, vector, scalar) \
  vector prefix##_load_##suffix(const scalar *), prefix##_loadu_##suffix(const scalar *), \
      prefix##_set1_##suffix(scalar), prefix##_setzero_##suffix(void), \
      prefix##_set_##suffix(scalar, ...), prefix##_setr_##suffix(scalar, ...), \
      prefix##_add_##suffix(vector, vector), prefix##_sub_##suffix(vector, vector), \
      prefix##_mul_##suffix(vector, vector), prefix##_div_##suffix(vector, vector), \
      prefix##_min_##suffix(vector, vector), prefix##_max_##suffix(vector, vector), \
      prefix##_and_##suffix(vector, vector), prefix##_or_##suffix(vector, vector), \
      prefix##_xor_##suffix(vector, vector), prefix##_hadd_##suffix(vector, vector), \
      prefix##_sqrt_##suffix(vector), prefix##_fmadd_##suffix(vector, vector, vector); \
  void prefix##_store_##suffix(scalar *, vector), prefix##_storeu_##suffix(scalar *, vector), \
      prefix##_stream_##suffix(scalar *, vector);
#define ANNOTATE_WIDTH(prefix, bits) \
  typedef float __m##bits __attribute__((vector_size(bits / 8))); \
  typedef double __m##bits##d __attribute__((vector_size(bits / 8))); \
  typedef long long __m##bits##i __attribute__((vector_size(bits / 8))); \
  ANNOTATE_ARITHMETIC(prefix, ps, __m##bits, float) \
  ANNOTATE_ARITHMETIC(prefix, pd, __m##bits##d, double)

ANNOTATE_WIDTH(_mm, 128)
ANNOTATE_WIDTH(_mm256, 256)
ANNOTATE_WIDTH(_mm512, 512)
void *_mm_malloc(size_t, size_t), _mm_free(void *);

#undef ANNOTATE_WIDTH
#undef ANNOTATE_ARITHMETIC
#endif
