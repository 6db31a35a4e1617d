// What the instructions of PTX compute. ptx/instructions.py writes the calls.
#pragma once

#include <fenv.h>

#include <initializer_list>

inline size_t __cvta_generic_to_shared(const void* pointer) { return goldtest::shared_address(pointer); }
inline void* __cvta_shared_to_generic(size_t address) { return goldtest::shared_pointer(address); }

namespace goldtest::ptx {

// --- Registers. What lies above a register's width is ignored. ---

using Bits = uint64_t;
using Values = std::initializer_list<Bits>;
using Registers = std::initializer_list<Bits*>;

constexpr Bits kUndefined = 0x0101010101010101u * kPoison;
// The operand `_`.
inline Bits sink;

template <class T>
Bits bits_of(T value) {
  Bits bits = 0;
  memcpy(&bits, &value, sizeof value);
  return bits;
}

template <class T>
GOLDTEST_INLINE void set(T& operand, Bits bits) {
  std::remove_volatile_t<T> value;
  memcpy((void*)&value, &bits, sizeof value);
  operand = value;
}

inline void* aligned(void* pointer, Size size, int line) {
  if (uintptr_t(pointer) % size) fail(line, "misaligned address: PTX moves a vector in one piece");
  return pointer;
}

// --- Numbers ---

enum Format { k_s4, k_u4, k_s8, k_u8, k_e4m3, k_e5m2, k_f16, k_bf16, k_tf32, k_f32, k_s32 };

inline int width_of(Format format) { return format <= k_u4 ? 4 : format <= k_e5m2 ? 8 : format <= k_bf16 ? 16 : 32; }

// The number in the lowest bits.
inline double decode(Format format, Bits bits) {
  switch (format) {
    case k_s4: return int8_t(bits << 4) >> 4;
    case k_u4: return bits & 15;
    case k_s8: return int8_t(bits);
    case k_u8: return uint8_t(bits);
    case k_e4m3: return (bits & 127) == 127 ? NAN : 256 * decode(k_f16, (bits & 128) << 8 | (bits & 127) << 7);
    case k_e5m2: return decode(k_f16, bits << 8);
    case k_f16: return __half2float(same_bits<__half>(uint16_t(bits)));
    case k_bf16: return decode(k_f32, bits << 16);
    case k_tf32: return decode(k_f32, bits >> 13 << 13);
    case k_f32: return same_bits<float>(uint32_t(bits));
    default: return int32_t(bits);
  }
}

inline Bits encode(Format format, double value) {
  if (format == k_f16) return same_bits<uint16_t>(__double2half(value));
  if (format == k_bf16) return same_bits<uint16_t>(__double2bfloat16(value));
  return format == k_f32 ? same_bits<uint32_t>(float(value)) : uint32_t(int64_t(value));
}

enum Operation { k_add, k_sub, k_mul, k_fma, k_min, k_max, k_min3, k_max3, k_ex2, k_lg2, k_rcp, k_rsqrt, k_sqrt, k_tanh };

// The approximate functions are computed exactly.
template <class T>
T apply(Operation operation, T a, T b, T c) {
  switch (operation) {
    case k_add: return a + b;
    case k_sub: return a - b;
    case k_mul: return a * b;
    case k_fma: return fma(a, b, c);
    case k_min: return fmin(a, b);
    case k_max: return fmax(a, b);
    case k_min3: return fmin(fmin(a, b), c);
    case k_max3: return fmax(fmax(a, b), c);
    case k_ex2: return exp2(a);
    case k_lg2: return log2(a);
    case k_rcp: return 1 / a;
    case k_rsqrt: return 1 / sqrt(a);
    case k_sqrt: return sqrt(a);
    default: return tanh(a);
  }
}

struct Arithmetic {
  Operation operation;
  Format format;
  int lanes, rounding;
  bool flushes;
};

inline Bits arithmetic(Arithmetic how, Bits a, Bits b = 0, Bits c = 0) {
  double least_normal = how.format == k_f16 ? 0x1p-14 : 0x1p-126;
  auto flushed = [&](double x) { return how.flushes && fabs(x) < least_normal ? copysign(0.0, x) : x; };
  Bits result = 0;
  for (int lane = 0; lane < how.lanes; ++lane) {
    int shift = lane * width_of(how.format);
    auto operand = [&](Bits bits) { return flushed(decode(how.format, bits >> shift)); };
    // Volatile, so that the compiler leaves the operation between the changes of rounding.
    volatile double x = operand(a), y = operand(b), z = operand(c), value;
    fesetround(how.rounding);
    value = how.format == k_f32 ? apply<float>(how.operation, x, y, z) : apply<double>(how.operation, x, y, z);
    fesetround(FE_TONEAREST);
    result |= encode(how.format, flushed(value)) << shift;
  }
  return result;
}

// --- The warp ---

enum Shuffle { kIndex, kUp, kDown, kButterfly };

// `limits` has the clamp in its lowest byte, and the mask of the segments in the next.
inline void shuffle_bits(Shuffle mode, Bits& result, Bits& is_in_range, Bits value, Bits offset, Bits limits,
                         Bits mask, int line) {
  int lane = position.lane, step = offset & 31, segment = limits >> 8 & 31;
  int first = lane & segment, bound = first | (limits & 31 & ~segment);
  int sources[] = {first | (step & ~segment), lane - step, lane + step, lane ^ step};
  bool found = mode == kUp ? sources[mode] >= bound : sources[mode] <= bound;
  result = meet_lanes(mask, line, &value, sizeof value).of<Bits>(found ? sources[mode] : lane);
  is_in_range = found;
}

inline void elect(Bits& leader, Bits& is_leader, Bits mask, int line) {
  int first = __builtin_ctz(meet_lanes(mask, line, nullptr, 0).lanes);
  leader = first;
  is_leader = first == position.lane;
}

// --- Matrices. Of each 8 x 8, a lane holds two neighbours in the row `lane / 4`. ---

// Where a lane's element lies, given the rows that the lanes have named.
inline uint16_t* matrix_element(const Meeting& rows, int matrix, int element, bool is_transposed, int line) {
  int row = position.lane / 4, column = position.lane % 4 * 2 + element;
  void* start = rows.of<void*>(8 * matrix + (is_transposed ? column : row));
  return (uint16_t*)aligned(start, 16, line) + (is_transposed ? row : column);
}

GOLDTEST_INLINE void load_matrices(Registers registers, void* row, bool is_transposed, int line) {
  Meeting rows = meet_lanes(~0u, line, &row, sizeof row);
  int matrix = 0;
  for (Bits* each : registers) {
    *each = *matrix_element(rows, matrix, 0, is_transposed, line);
    *each |= Bits(*matrix_element(rows, matrix++, 1, is_transposed, line)) << 16;
  }
  meet_lanes(~0u, line, nullptr, 0);
}

GOLDTEST_INLINE void store_matrices(Registers registers, void* row, bool is_transposed, int line) {
  Meeting rows = meet_lanes(~0u, line, &row, sizeof row);
  int matrix = 0;
  for (Bits* each : registers) {
    *matrix_element(rows, matrix, 0, is_transposed, line) = *each;
    *matrix_element(rows, matrix++, 1, is_transposed, line) = *each >> 16;
  }
  follow_accesses();
  meet_lanes(~0u, line, nullptr, 0);
}

struct Product {
  int rows;
  Format d, a, b, c;
  bool saturates;
};

// Gives the number of elements.
template <class T>
int unpack(Format format, Values registers, T* elements) {
  int count = 0;
  for (Bits bits : registers) {
    for (int shift = 0; shift < 32; shift += width_of(format)) elements[count++] = decode(format, bits >> shift);
  }
  return count;
}

// The four lanes of a group share a row of A, and a column of B. The registers of A take turns
// between the row `lane / 4` and the one 8 below it.
inline void mma(Product product, Registers d, Values a, Values b, Values c, int line) {
  struct Factors {
    float a[32], b[16];
  } own = {};
  double sums[4];
  unpack(product.a, a, own.a);
  int terms = unpack(product.b, b, own.b), count = unpack(product.c, c, sums);
  int per_register = 32 / width_of(product.a), halves = product.rows / 8;
  Meeting all = meet_lanes(~0u, line, &own, sizeof own);
  for (Bits* each : d) *each = 0;
  for (int i = 0; i < count; ++i) {
    int row = position.lane / 4, column = position.lane % 4 * 2 + i % 2;
    for (int member = 0; member < 4; ++member) {
      const float* left = all.of<Factors>(4 * row + member).a;
      const float* right = all.of<Factors>(4 * column + member).b;
      for (int k = 0; k < terms; ++k) {
        int in_a = (k / per_register * halves + i / 2) * per_register + k % per_register;
        sums[i] += double(left[in_a]) * right[k];
      }
    }
    if (product.saturates) sums[i] = fmin(fmax(sums[i], INT32_MIN), INT32_MAX);
    int offset = i * width_of(product.d);
    *d.begin()[offset / 32] |= encode(product.d, sums[i]) << offset % 32;
  }
}

}  // namespace goldtest::ptx
