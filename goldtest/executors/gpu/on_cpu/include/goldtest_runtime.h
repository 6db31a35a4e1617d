// What a kernel can ask of the launcher. It includes nothing, because Metal has no C library.
#pragma once

// A finding in such a function has the line of the kernel that calls it.
#define GOLDTEST_INLINE inline __attribute__((always_inline))

namespace goldtest {

using Size = decltype(sizeof(0));
using Lanes = unsigned;  // One bit for each lane of a warp.

constexpr int kWarpSize = 32;
// Every byte that was never written. It makes a huge number in every type.
constexpr unsigned char kPoison = 0x7B;

struct alignas(16) Index {
  unsigned x, y, z;
};

struct Position {
  Index thread_index, block_index, block_size, grid_size;
  int lane;
};

// Where the running thread is.
extern Position position;

// --- Ending the launch ---

[[noreturn]] void fail(int line, const char* message);
[[noreturn]] void unsupported(int line, const char* what);

// --- Waiting for other threads ---

// Waits for the whole block, and returns how many of its threads voted true.
int barrier(int line, bool vote = false);

// Waits until `count` threads have come to the barrier of this name.
void named_barrier(unsigned name, unsigned count, int line);

// The thread is about to return early, and holds up no more barriers.
void leave_block();

// The lanes that met, and the value that each brought. It holds until the thread next waits.
struct Meeting {
  Lanes lanes;
  const void* values;

  template <class T>
  const T& of(int lane) const {
    return static_cast<const T*>(values)[lane];
  }
};

constexpr Size kLargestValue = 256;

// Waits for the lanes in `mask`, as CUDA's *_sync functions do.
Meeting meet_lanes(Lanes mask, int line, const void* value, Size size);

// Waits for the lanes that a warp in lockstep would have at this line.
Meeting meet_active_lanes(int line, const void* value = nullptr, Size size = 0);

void note_volatile(const volatile void* address);

// A cast through this type keeps the lanes in step at an access to volatile memory. TVM's
// reductions within a warp rely on that, and have no barrier.
struct InStep {
  const volatile void* address;

  InStep(const volatile void* address, int line = __builtin_LINE()) : address(address) {
    note_volatile(address);
    meet_active_lanes(line);
  }
  template <class T>
  explicit operator T*() const {
    return (T*)address;
  }
};

// --- Memory ---

void* shared_memory(const char* name, int line, Size size);
void* dynamic_shared_memory();

// The 32 bits by which PTX names a place in shared memory, and the inverse.
unsigned shared_address(const void* pointer);
void* shared_pointer(unsigned address);

template <class T>
T& shared(const char* name, int line = __builtin_LINE()) {
  return *static_cast<T*>(shared_memory(name, line, sizeof(T)));
}

constexpr Size kLocalBand = 64;
void open_local(void* data, Size size);
void close_local(const void* data, Size size, const char* name);

// An array of one thread, poisoned and between guard bands.
template <class T>
struct Local {
  alignas(kLocalBand) unsigned char bytes[kLocalBand + sizeof(T) + kLocalBand];
  const char* name;

  explicit Local(const char* name) : name(name) { open_local(bytes + kLocalBand, sizeof(T)); }
  ~Local() { close_local(bytes + kLocalBand, sizeof(T), name); }
  T& data() { return *reinterpret_cast<T*>(bytes + kLocalBand); }
};

void before_update(void* address, Size size, int line);

// Stores a value that was computed from the same array. All the lanes that are in step have read
// by then, as on a GPU, and it is a race if another thread has changed the element unordered.
template <class T, class Value>
void update(T& element, Value value, int line = __builtin_LINE()) {
  before_update(&element, sizeof element, line);
  element = value;
}

// The kernel has stored in a way that `update` does not see, so the sanitizer must look for races.
void follow_accesses();

// Threads change only where they wait, so a read and a write in a row are atomic.
void atomic_read(void* value, const volatile void* address, Size size);
void atomic_write(volatile void* address, const void* value, Size size);
void memory_fence(bool is_for_grid = true);

// Stores change(old value), and returns the old value.
template <class T, class Change>
GOLDTEST_INLINE T atomically(T* address, Change change) {
  T old;
  atomic_read(&old, address, sizeof(T));
  T changed = change(old);
  atomic_write(address, &changed, sizeof(T));
  return old;
}

// --- Calling a kernel ---

// An argument: a pointer, or a scalar in the first bytes.
using Cell = unsigned long long;

// Becomes a parameter of any type, from the bytes at an address.
struct Argument {
  void* address;

  template <class T>
  operator T&() const {
    return *static_cast<T*>(address);
  }
};

template <class... Parameters, class... Addresses>
void call(void (*kernel)(Parameters...), Addresses... addresses) {
  kernel(Argument{addresses}.operator Parameters&()...);
}

}  // namespace goldtest
