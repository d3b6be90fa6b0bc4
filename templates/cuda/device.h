
#ifdef ANNOTATE_KERNELS
#include <cuda_runtime.h>

#include <cassert>
#include <cmath>
#include <cstdio>
#include <cstring>
#include <initializer_list>
#include <limits>
#include <type_traits>

#define ANNOTATE_ANYWHERE __host__ __device__ __forceinline__
#define ANNOTATE_DEVICE __device__ __forceinline__

namespace annotate {

/* ---- For launchers ---- */

int multiprocessors();
/* Whether none of the first `written` lies in the same block as any other. */
bool distinct(int written, std::initializer_list<const void *> pointers);

/* Keeps other host threads out, and waits for the kernels at its end. */
struct Launcher {
  explicit Launcher(const char *place);
  ~Launcher();
  const char *place;
};

/* Checks the launches in its scope, and times them if statistics are wanted. */
struct Launch {
  Launch(const char *name, const void *kernel);
  ~Launch();
  const char *name;
};

/* Device memory from the pool. */
struct Scratch {
  explicit Scratch(long long bytes);
  Scratch(const Scratch &) = delete;
  ~Scratch();
  void *memory;
};

/* Counters that are zero between launches, since each wraps round at its second arrival. */
unsigned *seams(long long count);

/* Stops the program if a CUDA call failed. */
void require(cudaError_t status, const char *place);
/* For the statistics: the error of a sample of predicted loads, and whether a new table was made. */
void report_check(const char *place, double error, bool rebuilt);

/* ---- Loops ---- */

template <class T> ANNOTATE_ANYWHERE T min(T a, T b) { return b < a ? b : a; }
template <class T> ANNOTATE_ANYWHERE T max(T a, T b) { return a < b ? b : a; }
ANNOTATE_ANYWHERE long long parts(long long count, long long size) { return (count + size - 1) / size; }

template <class T> struct Range {
  T first, step;
  long long count;
  ANNOTATE_ANYWHERE T at(long long index) const { return T(first + T(index) * step); }
  ANNOTATE_ANYWHERE T after(T value, int steps) const { return T(value + T(steps) * step); }
};

/* With long steps, the distance from the first value may not fit the counter's type. */
template <class T> struct Spaced : Range<T> {
  using Bits = unsigned long long;
  ANNOTATE_ANYWHERE T at(long long index) const { return T(Bits(this->first) + index * Bits(this->step)); }
  ANNOTATE_ANYWHERE T after(T value, int steps) const { return T(Bits(value) + steps * Bits(this->step)); }
};
template <class T> ANNOTATE_ANYWHERE Spaced<T> spaced(Range<T> range) { return {range}; }

template <class C> ANNOTATE_ANYWHERE long long trips(C low, C high, long long step, bool both_ends) {
  if (both_ends ? low > high : low >= high) return 0;
  return ((unsigned long long)high - (unsigned long long)low - !both_ends) / step + 1;
}

template <class T, class L> ANNOTATE_ANYWHERE Range<T> up(T first, L limit, long long step, bool to_limit) {
  return {first, T(step), trips<decltype(first + limit)>(first, limit, step, to_limit)};
}

template <class T, class L> ANNOTATE_ANYWHERE Range<T> down(T first, L limit, long long step, bool to_limit) {
  return {first, T(-step), trips<decltype(first + limit)>(limit, first, step, to_limit)};
}

/* A block of `threads` that is no wider than the loop along x needs. */
inline dim3 block_for(long long columns, int widest, int threads) {
  int width = widest;
  while (width > 1 && width / 2 >= columns) width /= 2;
  return dim3(width, threads / width);
}

/* A place in a grid of blocks, or its size. */
struct Origin { long long x, y, z; };

/* One launch holds only so many blocks each way. */
template <class Start> void for_each_grid(Origin size, Start start) {
  constexpr long long along = 0x7fffffff, other = 65535;
  for (long long z = 0; z < size.z; z += other)
    for (long long y = 0; y < size.y; y += other)
      for (long long x = 0; x < size.x; x += along)
        start(dim3(min(size.x - x, along), min(size.y - y, other), min(size.z - z, other)), Origin{x, y, z});
}

/* For a kernel whose threads stride over the rest. */
inline dim3 at_most(long long blocks, Origin size) {
  const long long x = min(size.x, blocks), y = min(size.y, parts(blocks, x));
  return dim3(x, y, min(size.z, parts(blocks, x * y)));
}

/* Large tiles reuse more, and so run about a quarter faster, but may leave the last wave short. */
inline bool prefers_large(long long large, int area, long long small) {
  return 4 * parts(large, multiprocessors()) * area <= 5 * parts(small, multiprocessors()) * 64 * 64;
}

/* ---- Triangles ---- */

enum Cover { EMPTY, PARTIAL, FULL };

/* A linear test holds throughout a rectangle, or nowhere in it, if it does so at the corners. */
template <class Y, class X, class Test>
ANNOTATE_ANYWHERE Cover cover(Y top, Y bottom, X left, X right, Test holds) {
  const int corners = holds(top, left) + holds(top, right) + holds(bottom, left) + holds(bottom, right);
  return corners == 4 ? FULL : corners ? PARTIAL : EMPTY;
}

struct Tile { long long row, column; };

/* The tiles worth a launch: for each strip of rows, those between its first and last in use. */
struct Strips {
  static constexpr int MOST = 128;
  unsigned start[MOST + 1], first[MOST];
  int count;
  unsigned height;

  template <class CoverOf> Strips(long long rows, long long columns, int tall, int wide, CoverOf cover_of) {
    height = parts(parts(rows, tall), MOST);
    count = parts(parts(rows, tall), height);
    start[0] = 0;
    for (int strip = 0; strip < count; strip++) {
      const long long top = (long long)strip * height * tall;
      const long long bottom = min(top + (long long)height * tall, rows) - 1;
      auto empty = [&](long long column) {
        return cover_of(top, bottom, column * wide, min((column + 1) * wide, columns) - 1) == EMPTY;
      };
      long long left = 0, right = parts(columns, wide);
      while (left < right && empty(left)) left++;
      while (left < right && empty(right - 1)) right--;
      first[strip] = left;
      start[strip + 1] = start[strip] + (right - left) * height;
    }
  }

  unsigned blocks() const { return start[count]; }

  ANNOTATE_DEVICE Tile tile(unsigned block) const {
    int strip = 0;
    for (int stride = MOST / 2; stride; stride /= 2)
      if (strip + stride < count && start[strip + stride] <= block) strip += stride;
    const unsigned width = (start[strip + 1] - start[strip]) / height, own = block - start[strip];
    return {(long long)strip * height + own / width, first[strip] + own % width};
  }
};

/* ---- Reductions ---- */

template <class T> struct Limits {
  using Of = std::numeric_limits<T>;
  static constexpr T min = Of::min(), max = Of::max(), lowest = Of::lowest();
  static constexpr T epsilon = Of::epsilon(), infinity = Of::infinity();
  static constexpr T top = Of::has_infinity ? infinity : max, bottom = Of::has_infinity ? -infinity : lowest;
};

#define ANNOTATE_OPERATOR(name, neutral, result) \
  struct name { \
    template <class T> static ANNOTATE_DEVICE T identity() { return T(neutral); } \
    template <class T> static ANNOTATE_DEVICE T of(T a, T b) { return T(result); } \
  };
ANNOTATE_OPERATOR(Sum, 0, a + b)
ANNOTATE_OPERATOR(Product, 1, a * b)
ANNOTATE_OPERATOR(Least, Limits<T>::top, b < a ? b : a)
ANNOTATE_OPERATOR(Greatest, Limits<T>::bottom, a < b ? b : a)
ANNOTATE_OPERATOR(LeastNumber, Limits<T>::top, fmin(a, b))
ANNOTATE_OPERATOR(GreatestNumber, Limits<T>::bottom, fmax(a, b))
ANNOTATE_OPERATOR(BitAnd, -1, a & b)
ANNOTATE_OPERATOR(BitOr, 0, a | b)
ANNOTATE_OPERATOR(BitXor, 0, a ^ b)
ANNOTATE_OPERATOR(All, 1, a && b)
ANNOTATE_OPERATOR(Any, 0, a || b)

template <class T> ANNOTATE_DEVICE T from_lane(T value, int lane) {
  unsigned words[(sizeof(T) + 3) / 4] = {};
  memcpy(words, &value, sizeof value);
  for (unsigned &word : words) word = __shfl_sync(0xffffffffu, word, lane, 32);
  memcpy(&value, words, sizeof value);
  return value;
}

ANNOTATE_DEVICE int thread_number() { return threadIdx.y * blockDim.x + threadIdx.x; }

template <class Op, class T> ANNOTATE_DEVICE T over_warp(T value) {
#pragma unroll
  for (int distance = 16; distance; distance /= 2)
    value = Op::of(value, from_lane(value, (thread_number() % 32) ^ distance));
  return value;
}

/* Over each run of `warps` warps. The result is valid in the run's first thread. */
template <class Op, class T> ANNOTATE_DEVICE T over_warps(T value, int warps) {
  __shared__ T found[32];
  const int warp = thread_number() / 32;
  value = over_warp<Op>(value);
  __syncthreads();
  if (thread_number() % 32 == 0) found[warp] = value;
  __syncthreads();
  if (thread_number() % (32 * warps) == 0)
    for (int other = 1; other < warps; other++) value = Op::of(value, found[warp + other]);
  return value;
}

template <class Op, class T> ANNOTATE_DEVICE void store_part(T *parts, T value) {
  value = over_warps<Op>(value, blockDim.x * blockDim.y / 32);
  if (thread_number() == 0) parts[(blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x] = value;
}

/* The blocks' parts are combined in a fixed order, so a run always gives the same result. */
template <class Op, class T> __global__ void combine_parts(const T *parts, long long count, T *result) {
  T value = Op::template identity<T>();
  for (long long part = threadIdx.x; part < count; part += blockDim.x) value = Op::of(value, parts[part]);
  value = over_warps<Op>(value, blockDim.x / 32);
  if (threadIdx.x == 0) *result = Op::of(*result, value);
}

/* The LANES threads that share one iteration. ACROSS puts neighbouring threads in different teams. */
template <int LANES, int TEAMS, bool ACROSS> struct Team {
  static constexpr bool IS_WARP = LANES == 32 && !ACROSS;
  static ANNOTATE_DEVICE int lane() { return ACROSS ? threadIdx.x / TEAMS : threadIdx.x % LANES; }
  static ANNOTATE_DEVICE int number() { return ACROSS ? threadIdx.x % TEAMS : threadIdx.x / LANES; }

  static ANNOTATE_DEVICE void wait() {
    if (IS_WARP) __syncwarp();
    else __syncthreads();
  }

  template <class T> static ANNOTATE_DEVICE void share(T &value) {
    if constexpr (IS_WARP) {
      value = from_lane(value, 0);
    } else {
      __shared__ T own[TEAMS];
      __syncthreads();
      if (lane() == 0) own[number()] = value;
      __syncthreads();
      value = own[number()];
    }
  }

  /* The result is valid in lane 0. */
  template <class Op, class T> static ANNOTATE_DEVICE T combine(T value) {
    if constexpr (IS_WARP) {
      return over_warp<Op>(value);
    } else if constexpr (!ACROSS) {
      return over_warps<Op>(value, LANES / 32);
    } else {
      __shared__ T found[LANES][TEAMS];
      __syncthreads();
      found[lane()][number()] = value;
      __syncthreads();
      if (lane() == 0)
        for (int other = 1; other < LANES; other++) value = Op::of(value, found[other][number()]);
      return value;
    }
  }
};

/* Too few iterations to fill the card: one launch sums pieces of each row, and another gathers them. */
struct Split {
  enum Pass { WHOLE, PIECES, GATHER } pass;
  int pieces;
  long long rows;
  void *memory;

  static int pieces_for(long long threads, long long trips, int lanes) {
    return min(parts(1024LL * multiprocessors(), threads), min(trips / (16 * lanes), 1024LL));
  }
  ANNOTATE_DEVICE long long boundary(long long count, int piece) const {
    return pass == WHOLE ? (piece ? count : 0) : min(count, parts(parts(count, pieces), 32) * 32 * piece);
  }
  template <class T> ANNOTATE_DEVICE T &slot(int result, int piece, long long row) const {
    return *(T *)((double *)memory + ((long long)result * pieces + piece) * rows + row);
  }
};

/* ---- A block for each of OpenMP's teams ---- */

inline int threads_within(std::initializer_list<long long> limits) {
  long long threads = 1024;
  for (const long long limit : limits) threads = min(threads, max(limit, 1LL));
  return threads;
}

/* The first thread's value, for all of them. */
ANNOTATE_DEVICE bool agreed(bool value) {
  __shared__ bool first;
  __syncthreads();
  if (threadIdx.x == 0) first = value;
  __syncthreads();
  return first;
}

template <class T> ANNOTATE_DEVICE volatile T &unsteady(const T &place) { return const_cast<T &>(place); }

ANNOTATE_DEVICE void *slot_of(unsigned thread) {
  __shared__ unsigned long long slots[1024];
  return &slots[thread];
}

/* For a block of any size. The result is valid in its first thread. */
template <class Op, class T> ANNOTATE_DEVICE T over_block(T value) {
  for (unsigned half = 512; half; half /= 2) {
    if (half >= blockDim.x) continue;
    memcpy(slot_of(threadIdx.x), &value, sizeof value);
    __syncthreads();
    if (threadIdx.x < half && threadIdx.x + half < blockDim.x) {
      T other;
      memcpy(&other, slot_of(threadIdx.x + half), sizeof other);
      value = Op::of(value, other);
    }
    __syncthreads();
  }
  return value;
}

/* ---- Perforation ---- */

template <class T> ANNOTATE_DEVICE T beside(T value, int side) { return from_lane(value, (thread_number() + 32 + side) % 32); }

/* A block's share of the kept iterations, made once it has computed them. A fix-up reads the
   iterations on either side, so the two at a seam are left to the block that gets there second. */
struct Stretch {
  long long first, end, count;
  bool has_upper, has_lower;

  /* `seam` counts the arrivals above this block, and `seam[below]` those under it. */
  ANNOTATE_DEVICE Stretch(unsigned *seam, unsigned below, long long first, int size, long long count)
      : first(first), end(min(first + size, count)), count(count) {
    __shared__ bool is_second[2];
    const int side = thread_number();
    __syncthreads();
    if (side < 2) {
      __threadfence();
      is_second[side] = (side ? end < count : first > 0) && atomicInc(seam + side * below, 1) == 1;
      __threadfence();
    }
    __syncthreads();
    has_upper = is_second[0], has_lower = is_second[1];
  }

  /* Whether this block fills the gap after that kept iteration. */
  ANNOTATE_DEVICE bool mends(long long kept) const {
    if (kept < 0 || kept >= count || kept < first - 1 || kept > end) return false;
    if (kept <= first && first > 0) return has_upper;
    return kept >= end - 1 && end < count ? has_lower : true;
  }
};

/* ---- Memory ---- */

template <class T, int N> struct alignas(sizeof(T) * N < 16 ? sizeof(T) * N : 16) Wide { T at[N]; };
template <int N, class T> ANNOTATE_DEVICE Wide<T, N> wide(const T *first) { return *(const Wide<T, N> *)first; }
template <class... T> ANNOTATE_DEVICE bool aligned(const T *...first) { return ((size_t)first | ...) % 16 == 0; }

/* Starts `count` elements on their way to the cache, and needs no register for them. */
template <class T> ANNOTATE_DEVICE void prefetch(const T *first, long long step, int count) {
#ifdef __CUDA_ARCH__
#pragma unroll
  for (int at = 0; at < count; at++) asm volatile("prefetch.global.L2 [%0];" ::"l"(first + at * step));
#endif
}

/* A run of elements, in one load if they are all used and aligned. The unused ones become 0. */
template <bool CONTIGUOUS, class T, int N, class Used, class Address>
ANNOTATE_DEVICE void fetch(Wide<T, N> &run, int start, bool whole, Used used, Address address) {
  if (CONTIGUOUS && whole && (size_t)address(start) % alignof(Wide<T, N>) == 0) {
    run = wide<N>(address(start));
    return;
  }
#pragma unroll
  for (int w = 0; w < N; w++) run.at[w] = used(start + w) ? *address(start + w) : T();
}

template <class T> ANNOTATE_DEVICE void add_atomically(T *place, T amount) {
  using Native = std::conditional_t<std::is_same_v<T, long long>, unsigned long long, T>;
  atomicAdd((Native *)place, Native(amount));
}

template <class T, class Update> ANNOTATE_DEVICE void atomically(T *place, Update update) {
  using Word = std::conditional_t<sizeof(T) == 8, unsigned long long, unsigned>;
  const size_t offset = (size_t)place % sizeof(Word);
  Word *word = (Word *)((char *)place - offset), seen = *(volatile Word *)word, expected;
  do {
    Word changed = expected = seen;
    T value;
    memcpy(&value, (char *)&changed + offset, sizeof value);
    update(value);
    memcpy((char *)&changed + offset, &value, sizeof value);
    seen = atomicCAS(word, expected, changed);
  } while (seen != expected);
}

/* Adds the first thread's `part` to a reduction that other blocks may add to as well. */
template <class Op, class T> ANNOTATE_DEVICE void contribute(T &total, const T &part) {
  if (threadIdx.x == 0) atomically(&total, [&](T &value) { value = Op::of(value, part); });
}

/* ---- What C++ does without a name ---- */

template <class T> ANNOTATE_ANYWHERE T *temporary(T &&value) { return &value; }
template <class T> ANNOTATE_DEVICE void swap(T *a, T *b) { const T kept = *a; *a = *b; *b = kept; }
template <class T> ANNOTATE_DEVICE int infinite_sign(T x) { return isinf(x) ? (x < 0 ? -1 : 1) : 0; }

template <class T, class Build> ANNOTATE_DEVICE T make(Build build) {
  T object{};
  build(object);
  return object;
}

}  // namespace annotate
#endif
#endif
