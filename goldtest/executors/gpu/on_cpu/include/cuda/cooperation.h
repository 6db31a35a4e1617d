// CUDA's barriers, warp functions and atomics.
#pragma once

#define GOLDTEST_LINE int line = __builtin_LINE()

// --- The block ---

inline void __syncthreads(GOLDTEST_LINE) { goldtest::barrier(line); }
inline int __syncthreads_count(int vote, GOLDTEST_LINE) { return goldtest::barrier(line, vote); }
inline int __syncthreads_or(int vote, GOLDTEST_LINE) { return goldtest::barrier(line, vote) > 0; }
inline int __syncthreads_and(int vote, GOLDTEST_LINE) { return !goldtest::barrier(line, !vote); }

inline void __threadfence() { goldtest::memory_fence(); }
inline void __threadfence_block() { goldtest::memory_fence(false); }
inline void __threadfence_system() { goldtest::memory_fence(); }

// --- The warp ---

inline unsigned __activemask(GOLDTEST_LINE) { return goldtest::meet_active_lanes(line).lanes; }

inline void __syncwarp(unsigned mask = ~0u, GOLDTEST_LINE) {
  goldtest::meet_lanes(mask, line, nullptr, 0);
}

inline unsigned __ballot_sync(unsigned mask, int predicate, GOLDTEST_LINE) {
  goldtest::Meeting meeting = goldtest::meet_lanes(mask, line, &predicate, sizeof predicate);
  unsigned votes = 0;
  for (int lane = 0; lane < goldtest::kWarpSize; ++lane) {
    if (meeting.of<int>(lane)) votes |= 1u << lane;
  }
  return votes & meeting.lanes;
}
inline int __any_sync(unsigned mask, int predicate, GOLDTEST_LINE) {
  return __ballot_sync(mask, predicate, line) != 0;
}
inline int __all_sync(unsigned mask, int predicate, GOLDTEST_LINE) {
  return __ballot_sync(mask, !predicate, line) == 0;
}

namespace goldtest {

// The value of the lane `source`, or the caller's own if that lies beyond its group of `width`.
// A lane that takes no part gives poison.
template <class T>
T shuffle(Lanes mask, T value, long source, int width, int line) {
  if (width < 1 || width > kWarpSize || (width & (width - 1))) {
    fail(line, "the width of a shuffle is not a power of two up to 32");
  }
  Meeting meeting = meet_lanes(mask, line, &value, sizeof value);
  int last = position.lane | (width - 1);
  return source < 0 || source > last ? value : meeting.of<T>(source);
}

}  // namespace goldtest

template <class T>
T __shfl_sync(unsigned mask, T value, int source, int width = 32, GOLDTEST_LINE) {
  int first = goldtest::position.lane & -width;
  return goldtest::shuffle(mask, value, first + (source & (width - 1)), width, line);
}
template <class T>
T __shfl_down_sync(unsigned mask, T value, unsigned delta, int width = 32, GOLDTEST_LINE) {
  return goldtest::shuffle(mask, value, goldtest::position.lane + delta % 32, width, line);
}
template <class T>
T __shfl_up_sync(unsigned mask, T value, unsigned delta, int width = 32, GOLDTEST_LINE) {
  int lane = goldtest::position.lane;
  int source = lane - int(delta % 32);
  return goldtest::shuffle(mask, value, source < (lane & -width) ? lane : source, width, line);
}
template <class T>
T __shfl_xor_sync(unsigned mask, T value, int bits, int width = 32, GOLDTEST_LINE) {
  return goldtest::shuffle(mask, value, goldtest::position.lane ^ (bits & 31), width, line);
}

// --- Atomics ---

#define GOLDTEST_ATOMIC(name, result)                                      \
  template <class T>                                                       \
  GOLDTEST_INLINE T name(T* address, std::common_type_t<T> value) {        \
    return goldtest::atomically(address, [&](T old) { return T(result); }); \
  }
GOLDTEST_ATOMIC(atomicAdd, old + value)
GOLDTEST_ATOMIC(atomicSub, old - value)
GOLDTEST_ATOMIC(atomicExch, value)
GOLDTEST_ATOMIC(atomicMin, min(old, value))
GOLDTEST_ATOMIC(atomicMax, max(old, value))
GOLDTEST_ATOMIC(atomicAnd, old & value)
GOLDTEST_ATOMIC(atomicOr, old | value)
GOLDTEST_ATOMIC(atomicXor, old ^ value)
GOLDTEST_ATOMIC(atomicInc, old >= value ? 0 : old + 1)
GOLDTEST_ATOMIC(atomicDec, old == 0 || old > value ? value : old - 1)
#undef GOLDTEST_ATOMIC

template <class T>
GOLDTEST_INLINE T atomicCAS(T* address, std::common_type_t<T> expected, std::common_type_t<T> value) {
  return goldtest::atomically(address, [&](T old) { return old == expected ? value : old; });
}
