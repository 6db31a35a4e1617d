// Metal's scalars and vectors.
#pragma once

using half = _Float16;
using uchar = unsigned char;
using ushort = unsigned short;
using uint = unsigned;
using ulong = unsigned long;
using int8_t = signed char;
using int16_t = short;
using int32_t = int;
using int64_t = long;
using uint8_t = uchar;
using uint16_t = ushort;
using uint32_t = uint;
using uint64_t = ulong;
using size_t = ulong;

constexpr half operator""h(long double value) { return half(double(value)); }

namespace metal {

template <class To, class From>
To as_type(From from) {
  static_assert(sizeof(To) == sizeof(From), "as_type between types of different sizes");
  To to;
  __builtin_memcpy((void*)&to, &from, sizeof to);
  return to;
}

// The upper half of a float. Arithmetic happens in float.
struct bfloat {
  ushort bits;

  bfloat() = default;
  bfloat(float value) {
    uint wide = as_type<uint>(value);
    uint to_even = 0x7FFF + (wide >> 16 & 1);
    bits = value != value ? 0x7FC0 : (wide + to_even) >> 16;
  }
  operator float() const { return as_type<float>(uint(bits) << 16); }
};

template <class T, int N>
struct Components;
template <class T>
struct alignas(2 * sizeof(T)) Components<T, 2> {
  T x, y;
};
template <class T>
struct Components<T, 3> {
  T x, y, z;
};
template <class T>
struct alignas(4 * sizeof(T)) Components<T, 4> {
  T x, y, z, w;
};

// A vector of three takes the room of four, unless it is packed.
template <class T, int N, bool Packed = false>
struct alignas(N == 3 && !Packed ? 4 * sizeof(T) : alignof(Components<T, N>)) vec
    : Components<T, N> {
  using Scalar = T;

  vec() = default;
  vec(T all) {
    for (int i = 0; i < N; ++i) (*this)[i] = all;
  }
  template <class A, class B, class... Rest>
  vec(A a, B b, Rest... rest) : Components<T, N>{T(a), T(b), T(rest)...} {
    static_assert(2 + sizeof...(Rest) == N, "a vector is given too few components");
  }
  template <class U, bool OtherPacked>
  explicit vec(vec<U, N, OtherPacked> other) {
    for (int i = 0; i < N; ++i) (*this)[i] = T(other[i]);
  }

  T& operator[](int i) { return (&this->x)[i]; }
  const T& operator[](int i) const { return (&this->x)[i]; }
};

#define GOLDTEST_VECTOR template <class T, int N, bool P>
#define GOLDTEST_EACH(Element, value)                   \
  vec<Element, N, P> result;                            \
  for (int i = 0; i < N; ++i) result[i] = Element(value); \
  return result;

#define GOLDTEST_BINARY(op, Element)                                                       \
  GOLDTEST_VECTOR auto operator op(vec<T, N, P> a, vec<T, N, P> b) {                       \
    GOLDTEST_EACH(Element, a[i] op b[i])                                                   \
  }                                                                                        \
  GOLDTEST_VECTOR auto operator op(vec<T, N, P> a, typename vec<T, N, P>::Scalar b) {      \
    GOLDTEST_EACH(Element, a[i] op b)                                                      \
  }                                                                                        \
  GOLDTEST_VECTOR auto operator op(typename vec<T, N, P>::Scalar a, vec<T, N, P> b) {      \
    GOLDTEST_EACH(Element, a op b[i])                                                      \
  }
GOLDTEST_BINARY(+, T)
GOLDTEST_BINARY(-, T)
GOLDTEST_BINARY(*, T)
GOLDTEST_BINARY(/, T)
GOLDTEST_BINARY(%, T)
GOLDTEST_BINARY(&, T)
GOLDTEST_BINARY(|, T)
GOLDTEST_BINARY(^, T)
GOLDTEST_BINARY(<<, T)
GOLDTEST_BINARY(>>, T)
GOLDTEST_BINARY(==, bool)
GOLDTEST_BINARY(!=, bool)
GOLDTEST_BINARY(<, bool)
GOLDTEST_BINARY(<=, bool)
GOLDTEST_BINARY(>, bool)
GOLDTEST_BINARY(>=, bool)
GOLDTEST_BINARY(&&, bool)
GOLDTEST_BINARY(||, bool)
#undef GOLDTEST_BINARY

GOLDTEST_VECTOR auto operator-(vec<T, N, P> a) { GOLDTEST_EACH(T, -a[i]) }
GOLDTEST_VECTOR auto operator~(vec<T, N, P> a) { GOLDTEST_EACH(T, ~a[i]) }
GOLDTEST_VECTOR auto operator!(vec<T, N, P> a) { GOLDTEST_EACH(bool, !a[i]) }

#define GOLDTEST_VECTORS_OF(T) \
  using T##2 = vec<T, 2>;      \
  using T##3 = vec<T, 3>;      \
  using T##4 = vec<T, 4>;      \
  using packed_##T##3 = vec<T, 3, true>;
GOLDTEST_VECTORS_OF(bool)
GOLDTEST_VECTORS_OF(char)
GOLDTEST_VECTORS_OF(uchar)
GOLDTEST_VECTORS_OF(short)
GOLDTEST_VECTORS_OF(ushort)
GOLDTEST_VECTORS_OF(int)
GOLDTEST_VECTORS_OF(uint)
GOLDTEST_VECTORS_OF(long)
GOLDTEST_VECTORS_OF(ulong)
GOLDTEST_VECTORS_OF(half)
GOLDTEST_VECTORS_OF(bfloat)
GOLDTEST_VECTORS_OF(float)
#undef GOLDTEST_VECTORS_OF

}  // namespace metal
