// Metal's barriers, SIMD-group functions, matrices and atomics. A SIMD-group has 32 lanes.
#pragma once

#define GOLDTEST_LINE int line = __builtin_LINE()

namespace metal {

enum class mem_flags { mem_none, mem_device, mem_threadgroup };

inline void threadgroup_barrier(mem_flags, GOLDTEST_LINE) { goldtest::barrier(line); }
inline void simdgroup_barrier(mem_flags, GOLDTEST_LINE) { goldtest::meet_active_lanes(line); }

// --- Shuffles. A lane that takes no part gives poison. ---

template <class T>
constexpr bool can_shuffle = !__is_same(T, long) && !__is_same(T, ulong) && !__is_same(T, bfloat);
template <class T, int N, bool Packed>
constexpr bool can_shuffle<vec<T, N, Packed>> = can_shuffle<T>;

// TVM's reductions name lanes beyond the last, and rely on the number to wrap around.
template <class T>
T simd_shuffle(T value, ushort lane, GOLDTEST_LINE) {
  static_assert(can_shuffle<T>, "Metal shuffles neither 64-bit integers nor bfloat");
  goldtest::Meeting meeting = goldtest::meet_active_lanes(line, &value, sizeof value);
  return meeting.of<T>(lane % goldtest::kWarpSize);
}
template <class T>
T simd_shuffle_down(T value, ushort delta, GOLDTEST_LINE) {
  int lane = goldtest::position.lane;
  return simd_shuffle(value, lane + delta < goldtest::kWarpSize ? lane + delta : lane, line);
}
template <class T>
T simd_shuffle_up(T value, ushort delta, GOLDTEST_LINE) {
  int lane = goldtest::position.lane;
  return simd_shuffle(value, lane >= delta ? lane - delta : lane, line);
}
template <class T>
T simd_shuffle_xor(T value, ushort bits, GOLDTEST_LINE) {
  return simd_shuffle(value, goldtest::position.lane ^ bits, line);
}

// --- Matrices ---

template <class T, int Columns, int Rows = Columns>
struct simdgroup_matrix : goldtest::Tile<T, Rows, Columns> {};

using simdgroup_half8x8 = simdgroup_matrix<half, 8>;
using simdgroup_bfloat8x8 = simdgroup_matrix<bfloat, 8>;
using simdgroup_float8x8 = simdgroup_matrix<float, 8>;

template <class T, int Columns, int Rows, class Value>
simdgroup_matrix<T, Columns, Rows> make_filled_simdgroup_matrix(Value value) {
  simdgroup_matrix<T, Columns, Rows> matrix;
  matrix.fill(T(value));
  return matrix;
}

template <class T>
void simdgroup_load(simdgroup_matrix<T, 8>& matrix, const T* memory, ulong stride = 8,
                    ulong2 origin = 0, bool transposed = false, GOLDTEST_LINE) {
  matrix.load(memory + origin.y * stride + origin.x, stride, transposed, line);
}

template <class T>
void simdgroup_store(const simdgroup_matrix<T, 8>& matrix, T* memory, ulong stride = 8,
                     ulong2 origin = 0, bool transposed = false, GOLDTEST_LINE) {
  matrix.store(memory + origin.y * stride + origin.x, stride, transposed, line);
}

template <class D, class A, class B, class C>
void simdgroup_multiply_accumulate(D& d, const A& a, const B& b, const C& c, GOLDTEST_LINE) {
  d.template multiply_add<float>(a, b, c, line);
}

// --- Atomics ---

enum memory_order { memory_order_relaxed };

template <class T>
struct atomic {
  using Value = T;
  T value;
};
using atomic_int = atomic<int>;
using atomic_uint = atomic<uint>;
using atomic_float = atomic<float>;

#define GOLDTEST_ATOMIC(name, result)                                                \
  template <class T>                                                                 \
  T name(atomic<T>* object, typename atomic<T>::Value value, memory_order) {         \
    return goldtest::atomically(&object->value, [&](T old) { return T(result); });   \
  }
GOLDTEST_ATOMIC(atomic_exchange_explicit, value)
GOLDTEST_ATOMIC(atomic_store_explicit, value)
GOLDTEST_ATOMIC(atomic_fetch_add_explicit, old + value)
GOLDTEST_ATOMIC(atomic_fetch_sub_explicit, old - value)
GOLDTEST_ATOMIC(atomic_fetch_min_explicit, min(old, value))
GOLDTEST_ATOMIC(atomic_fetch_max_explicit, max(old, value))
GOLDTEST_ATOMIC(atomic_fetch_and_explicit, old & value)
GOLDTEST_ATOMIC(atomic_fetch_or_explicit, old | value)
GOLDTEST_ATOMIC(atomic_fetch_xor_explicit, old ^ value)
#undef GOLDTEST_ATOMIC

template <class T>
T atomic_load_explicit(const atomic<T>* object, memory_order) {
  T value;
  goldtest::atomic_read(&value, object, sizeof value);
  return value;
}

}  // namespace metal
