// The table of mapped memory, with OpenMP's and OpenACC's reference counts. Format version 1.
#define ANNOTATE_KERNELS
#include "annotate_cuda.h"

#include <strings.h>

#include <cstdlib>
#include <map>
#include <mutex>
#include <string>
#include <vector>

namespace {

struct Block {
  size_t bytes;
  char *device;
  const char *base;
  long regions, entries;
  std::map<size_t, void *> attached;  // the device's values of the pointers in it, by offset
};
using Table = std::map<char *, Block>;

struct Item {
  char *start;
  size_t bytes;
  int flags;
};

struct Directive {
  int kind;
  const char *place;
  std::vector<Item> items;
  std::map<char *, bool> counted;  // each block counts once; true if this directive made it
  std::map<char *, std::vector<char>> borrowed;  // with the host's own values
  std::vector<char *> copies;
};

struct Traffic { unsigned long long bytes, copies; };
struct Timing { long launches; double seconds, best; };

// Never destroyed, since a destructor of the program's may still run a directive.
struct State {
  std::recursive_mutex lock;
  Table table;
  std::multimap<size_t, char *> idle;
  std::map<char *, size_t> owned;
  std::map<std::string, Timing> timings;
  Traffic to, from;
  unsigned long long moved_at_launch;
  long allocations;
  const char *statistics = getenv("ANNOTATE_CUDA_STATS");
  cudaEvent_t start, stop;
  cudaDeviceProp card;
};

State &state() {
  static State *only = new State();
  return *only;
}

std::vector<Directive> &open_directives() {
  static thread_local auto *own = new std::vector<Directive>;
  return *own;
}

using Locked = std::lock_guard<std::recursive_mutex>;

[[noreturn]] void fail(const char *place, const char *what, const char *why = "") {
  fflush(stdout);
  fprintf(stderr, "%s: error: %s%s%s\n", place, what, *why ? ": " : "", why);
  _Exit(1);
}

const char *here() { return open_directives().empty() ? "annotate" : open_directives().back().place; }

void check(cudaError_t status, const char *call, const char *place = here()) {
  if (status != cudaSuccess) fail(place, call, cudaGetErrorString(status));
}
#define CHECK(call) check(call, #call)

void write_statistics() {
  State &s = state();
  FILE *file = fopen(s.statistics, "a");
  if (!file) return perror(s.statistics);
  for (const auto &[name, t] : s.timings)
    fprintf(file, "kernel %s %ld %.9f %.9f\n", name.c_str(), t.launches, t.seconds, t.best);
  fprintf(file, "to %llu %llu\nfrom %llu %llu\n", s.to.bytes, s.to.copies, s.from.bytes, s.from.copies);
  fprintf(file, "allocations %ld\ndevice %s\n", s.allocations, s.card.name);
  fclose(file);
}

__global__ void probe() {}

// The card is slow to wake after a long copy. This keeps it busy while a timed launch is queued.
__global__ void hold(long long cycles) {
#ifdef __CUDA_ARCH__
  for (const long long start = clock64(); clock64() - start < cycles;) {}
#endif
}

// libgomp runs the CPU's copies of the kernels, and would stop the program if these variables asked
// for a device of its own. It reads them as it is loaded, so they are hidden until that is over.
#if defined(__GLIBC__) && (defined(__PIE__) || !defined(__PIC__))
const char *const HIDDEN[] = {"OMP_TARGET_OFFLOAD=", "ACC_DEVICE_TYPE="};
char *hidden[2];

void hide_variables(int, char **, char **environment) {
  for (char **entry = environment; *entry; entry++)
    for (int k = 0; k < 2; k++)
      if (!hidden[k] && !strncmp(*entry, HIDDEN[k], strlen(HIDDEN[k]))) *(hidden[k] = *entry) = '_';
}
__attribute__((section(".preinit_array"), used)) auto *first_of_all = hide_variables;

__attribute__((constructor(101))) void reveal_variables() {
  for (int k = 0; k < 2; k++)
    if (hidden[k]) *hidden[k] = *HIDDEN[k];
}
#endif

bool find_gpu() {
  const char *policy = getenv("OMP_TARGET_OFFLOAD");
  if (policy && !strcasecmp(policy, "DISABLED")) return false;
  int count = 0, device = 0;
  cudaFuncAttributes attributes;
  cudaError_t status = cudaGetDeviceCount(&count);
  // This fails where the card is not one that the kernels were compiled for.
  if (status == cudaSuccess && count) status = cudaFuncGetAttributes(&attributes, (const void *)probe);
  if (status != cudaSuccess || !count) {
    const char *why = status == cudaSuccess ? "none was found" : cudaGetErrorString(status);
    if (policy && !strcasecmp(policy, "MANDATORY"))
      fail("annotate", "OMP_TARGET_OFFLOAD is MANDATORY, and there is no usable GPU", why);
    fprintf(stderr, "annotate: no usable GPU (%s); running on the CPU\n", why);
    return false;
  }
  State &s = state();
  CHECK(cudaGetDevice(&device));
  CHECK(cudaGetDeviceProperties(&s.card, device));
  if (s.statistics) {
    CHECK(cudaEventCreate(&s.start));
    CHECK(cudaEventCreate(&s.stop));
    atexit(write_statistics);
  }
  return true;
}

// Sizes are rounded up to an eighth of a power of two, so that a growing section finds an idle block.
char *allocate(size_t bytes) {
  State &s = state();
  size_t grain = 256;
  while (grain * 16 <= bytes) grain *= 2;
  bytes = (bytes + grain - 1) / grain * grain;
  const auto fit = s.idle.lower_bound(bytes);
  char *memory;
  if (fit != s.idle.end() && fit->first <= 2 * bytes) {
    memory = fit->second;
    s.idle.erase(fit);
    return memory;
  }
  if (cudaMalloc((void **)&memory, bytes) != cudaSuccess) {
    (void)cudaGetLastError();
    for (const auto &[size, unused] : s.idle) {
      CHECK(cudaFree(unused));
      s.owned.erase(unused);
    }
    s.idle.clear();
    CHECK(cudaMalloc((void **)&memory, bytes));
  }
  s.allocations++;
  s.owned[memory] = bytes;
  return memory;
}

void release(void *memory) { state().idle.emplace(state().owned.at((char *)memory), (char *)memory); }

void copy(void *target, const void *source, size_t bytes, bool to_device) {
  Traffic &traffic = to_device ? state().to : state().from;
  traffic.bytes += bytes, traffic.copies++;
  CHECK(cudaMemcpy(target, source, bytes, to_device ? cudaMemcpyHostToDevice : cudaMemcpyDeviceToHost));
}

// Attached pointers keep the host's address on the host, and the device's on the device.
void transfer(Table::iterator block, char *start, size_t bytes, bool to_device, char *buffer = nullptr) {
  const size_t begin = start - block->first;
  const auto &attached = block->second.attached;
  char *device = block->second.device + begin, *host = buffer ? buffer : start;
  const auto first = attached.lower_bound(begin), last = attached.lower_bound(begin + bytes);
  if (first == last) return to_device ? copy(device, host, bytes, true) : copy(host, device, bytes, false);
  std::vector<char> staged(start, start + bytes);
  if (!to_device) copy(staged.data(), device, bytes, false);
  for (auto slot = first; slot != last; ++slot) {
    const void *value = to_device ? (const void *)&slot->second : block->first + slot->first;
    memcpy(&staged[slot->first - begin], value, annotate::min(sizeof(void *), begin + bytes - slot->first));
  }
  if (to_device) copy(device, staged.data(), bytes, true);
  else memcpy(host, staged.data(), bytes);
}

// The block with any of these bytes.
Table::iterator overlapping(const volatile void *pointer, size_t bytes = 1) {
  Table &table = state().table;
  char *start = (char *)pointer;
  auto block = table.lower_bound(start + bytes);
  if (block == table.begin()) return table.end();
  --block;
  return block->first + block->second.bytes > start ? block : table.end();
}

// A section such as `a[5:10]` is also found by `a`.
Table::iterator block_of(const volatile void *pointer) {
  Table &table = state().table;
  auto block = overlapping(pointer);
  if (block == table.end())
    for (block = table.begin(); block != table.end() && block->second.base != pointer;) ++block;
  return block;
}

void enter(Directive &directive, const char *base, const Item &item, Table::iterator block) {
  Table &table = state().table;
  const bool is_new = block == table.end();
  if (is_new) {
    block = table.emplace(item.start, Block{item.bytes, allocate(item.bytes), base, 0, 0, {}}).first;
    if (item.flags & ANNOTATE_ZERO) CHECK(cudaMemset(block->second.device, 0, item.bytes));
  }
  const auto [counted, is_first] = directive.counted.emplace(block->first, is_new);
  if (is_first) ++(directive.kind == ANNOTATE_REGION ? block->second.regions : block->second.entries);
  if ((item.flags & ANNOTATE_TO) && (counted->second || (item.flags & ANNOTATE_ALWAYS)))
    transfer(block, item.start, item.bytes, true);
}

void leave(const Directive &directive) {
  Table &table = state().table;
  std::map<char *, bool> finalized;
  for (const Item &item : directive.items)
    if (const auto block = overlapping(item.start); block != table.end())
      finalized[block->first] |= item.flags & ANNOTATE_FINALIZE;
  for (const auto &[start, wholly] : finalized) {
    Block &block = table.at(start);
    const bool from_regions = directive.kind == ANNOTATE_REGION ? block.regions
                                                                : directive.kind == ANNOTATE_EXIT && !block.entries;
    long &count = from_regions ? block.regions : block.entries;
    count = wholly ? 0 : annotate::max(count - 1, 0L);
    if (wholly && directive.kind == ANNOTATE_EXIT) block.regions = 0;
  }
  for (const Item &item : directive.items) {
    const auto block = overlapping(item.start);
    if (block == table.end() || !(item.flags & ANNOTATE_FROM)) continue;
    if (block->second.regions + block->second.entries == 0 || (item.flags & ANNOTATE_ALWAYS))
      transfer(block, item.start, item.bytes, false);
  }
  for (const auto &[start, wholly] : finalized) {
    const Block &block = table.at(start);
    if (block.regions + block.entries == 0) release(block.device), table.erase(start);
  }
}

// Constants lie in memory that cannot be written, and never differ.
void overwrite(char *host, const std::vector<char> &values) {
  if (memcmp(host, values.data(), values.size())) memcpy(host, values.data(), values.size());
}

void *one_item(int kind, void *host, size_t bytes, int flags) {
  annotate_open(kind, "annotate");
  annotate_map(host, host, bytes, flags);
  annotate_close();
  return annotate_device(host);
}

}  // namespace

int annotate_has_gpu(void) {
  static const bool found = find_gpu();
  return found;
}

// The host's number is that of the devices.
int annotate_is_gpu(long long device) { return annotate_has_gpu() && device != 1 && device != -1; }

void annotate_open(int kind, const char *place) { open_directives().push_back({kind, place, {}, {}, {}, {}}); }

void annotate_map(const volatile void *base, const volatile void *start, long long bytes, int flags) {
  if (!annotate_has_gpu() || bytes <= 0) return;
  const Locked locked(state().lock);
  Directive &directive = open_directives().back();
  const Item item{(char *)start, (size_t)bytes, flags};
  const auto block = overlapping(start, bytes);
  const bool enters = directive.kind == ANNOTATE_REGION || directive.kind == ANNOTATE_ENTER;
  if (block == state().table.end()) {
    if (flags & ANNOTATE_PRESENT) fail(directive.place, "data that must be present is not on the device");
    if (!enters || (flags & ANNOTATE_NO_CREATE)) return;
  } else if (item.start < block->first || item.start + bytes > block->first + block->second.bytes) {
    if (!enters || (flags & ANNOTATE_IMPLIED)) return;  // as Clang's runtime does
    fail(directive.place, "a section is only partly on the device");
  }
  if (enters) enter(directive, (const char *)base, item, block);
  if (directive.kind == ANNOTATE_UPDATE) transfer(block, item.start, bytes, flags & ANNOTATE_TO);
  else if (directive.kind != ANNOTATE_ENTER) directive.items.push_back(item);
}

void annotate_close(void) {
  const Locked locked(state().lock);
  const Directive &directive = open_directives().back();
  for (const auto &[start, own] : directive.borrowed) {
    transfer(overlapping(start), start, own.size(), true);
    overwrite(start, own);
  }
  for (char *memory : directive.copies) release(memory);
  leave(directive);
  open_directives().pop_back();
}

void *annotate_device(const volatile void *host) {
  const Locked locked(state().lock);
  const auto block = host ? block_of(host) : state().table.end();
  return block == state().table.end() ? (void *)host : block->second.device + ((char *)host - block->first);
}

void *annotate_copy(const volatile void *host, long long bytes) {
  const Locked locked(state().lock);
  char *memory = open_directives().back().copies.emplace_back(allocate(annotate::max(bytes, 1LL)));
  copy(memory, (const void *)host, bytes, true);
  return memory;
}

void annotate_attach(const volatile void *pointer) {
  const Locked locked(state().lock);
  const auto holder = overlapping(pointer);
  if (holder == state().table.end()) return;
  void *host = *(void *const volatile *)pointer, *device = annotate_device(host);
  if (device == host) return;
  const size_t offset = (char *)pointer - holder->first;
  void *&known = holder->second.attached[offset];
  if (known != device) copy(holder->second.device + offset, &(known = device), sizeof device, true);
}

void annotate_borrow(const volatile void *host) {
  const Locked locked(state().lock);
  const auto block = host ? block_of(host) : state().table.end();
  auto &borrowed = open_directives().back().borrowed;
  if (block == state().table.end() || borrowed.count(block->first)) return;
  std::vector<char> values(block->second.bytes);
  borrowed[block->first].assign(block->first, block->first + values.size());
  transfer(block, block->first, values.size(), false, values.data());
  overwrite(block->first, values);
  for (const auto &slot : block->second.attached) annotate_borrow(*(void **)(block->first + slot.first));
}

namespace annotate {

int multiprocessors() { return state().card.multiProcessorCount; }

bool distinct(int written, std::initializer_list<const void *> pointers) {
  std::vector<const char *> blocks;
  for (const void *pointer : pointers) {
    auto block = state().owned.upper_bound((char *)pointer);
    if (block == state().owned.begin()) return false;
    --block;
    if ((const char *)pointer >= block->first + block->second) return false;
    // The pointer of a section such as `a[5:10]` may land in another block.
    for (const auto &[start, mapped] : state().table)
      if (mapped.base != start && mapped.device + (mapped.base - start) == pointer) return false;
    for (int other = 0; other < min<int>(written, blocks.size()); other++)
      if (blocks[other] == block->first) return false;
    blocks.push_back(block->first);
  }
  return true;
}

Launcher::Launcher(const char *place) : place(place) { state().lock.lock(); }

Launcher::~Launcher() {
  check(cudaDeviceSynchronize(), "a kernel failed", place);
  state().lock.unlock();
}

Launch::Launch(const char *name, const void *kernel) : name(name) {
  cudaFuncAttributes attributes;
  if (!state().statistics) return;
  CHECK(cudaFuncGetAttributes(&attributes, kernel));  // loads it, which is no part of its time
  const unsigned long long moved = state().to.bytes + state().from.bytes;
  hold<<<1, 1>>>(moved - state().moved_at_launch > 1 << 20 ? 1000000 : 50000);
  state().moved_at_launch = moved;
  CHECK(cudaEventRecord(state().start));
}

Launch::~Launch() {
  check(cudaGetLastError(), name);
  if (!state().statistics) return;
  float milliseconds;
  CHECK(cudaEventRecord(state().stop));
  check(cudaEventSynchronize(state().stop), name);
  CHECK(cudaEventElapsedTime(&milliseconds, state().start, state().stop));
  Timing &timing = state().timings[name];
  timing.best = timing.launches++ ? min(timing.best, milliseconds / 1e3) : milliseconds / 1e3;
  timing.seconds += milliseconds / 1e3;
}

void require(cudaError_t status, const char *place) { check(status, "a table of deltas", place); }

void report_check(const char *place, double error, bool rebuilt) {
  FILE *file = state().statistics ? fopen(state().statistics, "a") : nullptr;
  if (!file) return;
  fprintf(file, "check %.6g %d %s\n", error, rebuilt, place);
  fclose(file);
}

Scratch::Scratch(long long bytes) : memory(bytes ? allocate(bytes) : nullptr) {}
Scratch::~Scratch() { if (memory) release(memory); }

unsigned *seams(long long count) {
  static unsigned *counters;
  static long long room;
  if (count > room) {
    if (counters) release(counters);
    counters = (unsigned *)allocate((room = count) * sizeof *counters);
    CHECK(cudaMemset(counters, 0, room * sizeof *counters));
  }
  return counters;
}

}  // namespace annotate

// These take the place of the compiler's own, which knows nothing of this table.
extern "C" {

int omp_get_num_devices(void) noexcept { return annotate_has_gpu(); }
int omp_get_initial_device(void) noexcept { return annotate_has_gpu(); }

void *omp_target_alloc(size_t bytes, int device) noexcept {
  const Locked locked(state().lock);
  return !annotate_is_gpu(device) ? malloc(bytes) : bytes ? allocate(bytes) : nullptr;
}

void omp_target_free(void *memory, int device) noexcept {
  const Locked locked(state().lock);
  if (!annotate_is_gpu(device)) free(memory);
  else if (memory) release(memory);
}

int omp_target_is_present(const void *host, int device) noexcept {
  const Locked locked(state().lock);
  return !annotate_is_gpu(device) || overlapping(host) != state().table.end();
}

int omp_target_memcpy(void *target, const void *source, size_t bytes, size_t target_offset,
                      size_t source_offset, int target_device, int source_device) noexcept {
  const Locked locked(state().lock);
  const bool to = annotate_is_gpu(target_device), from = annotate_is_gpu(source_device);
  target = (char *)target + target_offset, source = (const char *)source + source_offset;
  if (to && from) CHECK(cudaMemcpy(target, source, bytes, cudaMemcpyDeviceToDevice));
  else if (to || from) copy(target, source, bytes, to);
  else memmove(target, source, bytes);
  return 0;
}

void *acc_malloc(size_t bytes) { return omp_target_alloc(bytes, 0); }
void acc_free(void *memory) { omp_target_free(memory, 0); }
void *acc_deviceptr(void *host) { return omp_target_is_present(host, 0) ? annotate_device(host) : nullptr; }
int acc_is_present(void *host, size_t) { return omp_target_is_present(host, 0); }
void *acc_copyin(void *host, size_t n) { return one_item(ANNOTATE_ENTER, host, n, ANNOTATE_TO); }
void *acc_create(void *host, size_t n) { return one_item(ANNOTATE_ENTER, host, n, ANNOTATE_ALLOC); }
void acc_copyout(void *host, size_t n) { one_item(ANNOTATE_ACC_EXIT, host, n, ANNOTATE_FROM); }
void acc_delete(void *host, size_t n) { one_item(ANNOTATE_ACC_EXIT, host, n, ANNOTATE_ALLOC); }
void acc_update_device(void *host, size_t n) { one_item(ANNOTATE_UPDATE, host, n, ANNOTATE_TO); }
void acc_update_self(void *host, size_t n) { one_item(ANNOTATE_UPDATE, host, n, ANNOTATE_FROM); }
void acc_memcpy_to_device(void *device, void *host, size_t n) { omp_target_memcpy(device, host, n, 0, 0, 0, -1); }
void acc_memcpy_from_device(void *host, void *device, size_t n) { omp_target_memcpy(host, device, n, 0, 0, -1, 0); }

}
