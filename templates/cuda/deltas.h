// Load approximation through the texture cache, for `annotate cuda`. Format version 1.
#pragma once

#include <algorithm>
#include <tuple>
#include <vector>

namespace annotate {

/* ---- For kernels ---- */

struct Texture {
  cudaTextureObject_t object;
  float scale;  // from a delta to a normalised coordinate, about the middle texel
  float peak;   // what a texel of 1 stands for
};

/* One number of one load, by a thread that checks. */
struct Sighting {
  unsigned run, track, order;
  short table, is_predicted;
  double actual;
  float miss;
};

struct Log {
  static constexpr unsigned ROOM = 1 << 15;
  Sighting *entries;
  unsigned *counts;  // of entries, and of runs
  unsigned threads;  // about so many of a launch check
  unsigned salt;
};

template <int N> struct Deltas {
  Texture tables[N];
  Log log;
};

/* The hardware interpolates between two texels, and takes the end for what lies beyond it. */
ANNOTATE_DEVICE float next_delta(const Texture &table, float previous) {
  return tex1D<float>(table.object, previous * table.scale + 0.5f) * table.peak;
}

/* 0 for a thread that does not check; otherwise a number for this run of the loop. */
ANNOTATE_DEVICE unsigned sampled_run(const Log &log) {
  const unsigned size = blockDim.x * blockDim.y * blockDim.z;
  const unsigned block = (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
  const unsigned thread = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
  // Multiples of the golden ratio lie evenly in any grid.
  const unsigned place = (block * size + thread + log.salt) * 2654435769u;
  const float threads = (float)gridDim.x * gridDim.y * gridDim.z * size;
  return place * threads < log.threads * 4294967296.0f ? atomicAdd(log.counts + 1, 1u) + 1 : 0;
}

ANNOTATE_DEVICE void note(const Log &log, unsigned run, int table, unsigned track, double actual,
                          double guess, bool is_predicted = true) {
  const unsigned at = atomicAdd(log.counts, 1u);
  if (at < Log::ROOM)
    log.entries[at] = {run, track, at, (short)table, is_predicted, actual, (float)fabs(guess - actual)};
}

ANNOTATE_DEVICE void note(const Log &log, unsigned run, int table, unsigned track, double actual) {
  note(log, run, table, track, actual, actual, false);
}

/* ---- For launchers ---- */

struct Table {
  double reach;
  std::vector<double> deltas;
};

struct Pair { double previous, next; };

/* The mean next delta near each texel, drawn towards a line through zero where pairs are few.
 * `annotate train` fits in the same way. */
inline void fit(Table &table, const std::vector<Pair> &pairs) {
  std::vector<double> sizes;
  for (const Pair &pair : pairs) sizes.push_back(fabs(pair.previous));
  const auto rare = sizes.begin() + (sizes.size() - 1) * 999 / 1000;
  std::nth_element(sizes.begin(), rare, sizes.end());
  const double reach = table.reach = *rare > 1e-30 && *rare < 1e30 ? *rare : table.reach;
  const size_t texels = table.deltas.size();
  std::vector<double> sums(texels + 1), weights(texels + 1);
  double across = 0, squares = 0;
  for (const Pair &pair : pairs) {
    const double x = min(max(pair.previous, -reach), reach), y = min(max(pair.next, -reach), reach);
    const double place = (x / reach + 1) / 2 * (texels - 1), share = place - floor(place);
    const size_t at = place;
    sums[at] += (1 - share) * y, weights[at] += 1 - share;
    sums[at + 1] += share * y, weights[at + 1] += share;
    across += x * y, squares += x * x;
  }
  const double slope = squares ? across / squares : 0, doubt = 8;
  for (size_t at = 0; at < texels; at++) {
    const double x = reach * (2.0 * at / (texels - 1) - 1);
    table.deltas[at] = (sums[at] + doubt * slope * x) / (weights[at] + doubt);
  }
}

/* The host's side of one loop's tables. A negative threshold means that they never change. */
template <int N> class Tables {
 public:
  Tables(Deltas<N> &symbol, const char *place, double threshold, std::initializer_list<Table> tables)
      : symbol(symbol), place(place), threshold(threshold), tables(*new std::vector<Table>(tables)) {}

  void before_launch() {
    if (launches++ && threshold < 0) return;
    if (launches == 1) create();
    if (threshold >= 0) {
      require(cudaMemset(deltas.log.counts, 0, 2 * sizeof(unsigned)), place);
      deltas.log.salt += 40503;
    }
    require(cudaMemcpyToSymbol(symbol, &deltas, sizeof deltas), place);
  }

  void after_launch() {
    if (threshold < 0) return;
    std::vector<Sighting> seen = fetch_log();
    double missed = 0, size = 0;
    for (const Sighting &x : seen)
      if (x.is_predicted && std::isfinite(x.miss)) missed += x.miss, size += fabs(x.actual);
    const double error = missed ? missed / size : 0;
    if (error > threshold) rebuild(seen);
    report_check(place, error, error > threshold);
  }

 private:
  void create() {
    // The hardware filters 16 bits twice as fast as 32.
    const cudaChannelFormatDesc format = cudaCreateChannelDesc<short>();
    for (int k = 0; k < N; k++) {
      require(cudaMallocArray(&arrays[k], &format, tables[k].deltas.size()), place);
      cudaResourceDesc resource{};
      resource.resType = cudaResourceTypeArray;
      resource.res.array.array = arrays[k];
      cudaTextureDesc reading{};
      reading.addressMode[0] = cudaAddressModeClamp;
      reading.filterMode = cudaFilterModeLinear;
      reading.readMode = cudaReadModeNormalizedFloat;
      reading.normalizedCoords = 1;
      require(cudaCreateTextureObject(&deltas.tables[k].object, &resource, &reading, nullptr), place);
      upload(k);
    }
    if (threshold < 0) return;
    require(cudaMalloc(&deltas.log.entries, Log::ROOM * sizeof(Sighting)), place);
    require(cudaMalloc(&deltas.log.counts, 2 * sizeof(unsigned)), place);
    deltas.log.threads = 256;
  }

  void upload(int k) {
    double peak = 0;
    for (double delta : tables[k].deltas) peak = max(peak, fabs(delta));
    std::vector<short> texels;
    for (double delta : tables[k].deltas) texels.push_back(peak ? lround(delta / peak * 32767) : 0);
    const size_t count = texels.size(), bytes = count * sizeof(short);
    require(cudaMemcpy2DToArray(arrays[k], 0, 0, texels.data(), bytes, bytes, 1, cudaMemcpyHostToDevice), place);
    // The centres of the first and last texels lie half a texel inside 0 and 1.
    deltas.tables[k].scale = (count - 1) / (2 * tables[k].reach * count);
    deltas.tables[k].peak = peak;
  }

  /* The next launch has as many threads check as would fill half of the log. */
  std::vector<Sighting> fetch_log() {
    unsigned count;
    Log &log = deltas.log;
    require(cudaMemcpy(&count, log.counts, sizeof count, cudaMemcpyDeviceToHost), place);
    std::vector<Sighting> seen(min(count, Log::ROOM));
    if (count)
      require(cudaMemcpy(seen.data(), log.entries, seen.size() * sizeof(Sighting), cudaMemcpyDeviceToHost), place);
    log.threads = min(max(1.0 * log.threads * (Log::ROOM / 2) / max(count, Log::ROOM / 8), 1.0), 4096.0);
    return seen;
  }

  void rebuild(std::vector<Sighting> &seen) {
    std::sort(seen.begin(), seen.end(), [](const Sighting &a, const Sighting &b) {
      return std::tie(a.run, a.track, a.order) < std::tie(b.run, b.track, b.order);
    });
    std::vector<Pair> pairs[N];
    for (size_t at = 2; at < seen.size(); at++) {
      const Sighting &first = seen[at - 2], &second = seen[at - 1], &third = seen[at];
      const Pair pair{second.actual - first.actual, third.actual - second.actual};
      if (first.run == third.run && first.track == third.track && std::isfinite(pair.previous + pair.next))
        pairs[third.table].push_back(pair);
    }
    for (int k = 0; k < N; k++)
      if (!pairs[k].empty()) fit(tables[k], pairs[k]), upload(k);
  }

  Deltas<N> &symbol;
  const char *place;
  double threshold;
  std::vector<Table> &tables;  // never freed, since a destructor of the program's may launch
  Deltas<N> deltas{};
  cudaArray_t arrays[N];
  long long launches = 0;
};

}  // namespace annotate
