// CUDA's mathematical functions, beyond those of the C library.
#pragma once

namespace goldtest {

template <class To, class From>
To same_bits(From from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  memcpy((void*)&to, &from, sizeof to);
  return to;
}

template <class A, class B>
using Common = std::enable_if_t<std::is_arithmetic_v<A> && std::is_arithmetic_v<B>,
                                decltype(A() + B())>;

template <class T>
using Narrow = std::enable_if_t<std::is_same_v<T, __half> || std::is_same_v<T, __nv_bfloat16>, T>;

}  // namespace goldtest

// Of a NaN and a number, both give the number.
template <class A, class B, class T = goldtest::Common<A, B>>
T max(A a, B b) {
  return T(a) > T(b) || b != b ? T(a) : T(b);
}
template <class A, class B, class T = goldtest::Common<A, B>>
T min(A a, B b) {
  return T(a) < T(b) || b != b ? T(a) : T(b);
}

// --- float and double. The fast approximations are computed exactly. ---

#define __expf expf
#define __exp10f exp10f
#define __logf logf
#define __log2f log2f
#define __log10f log10f
#define __sinf sinf
#define __cosf cosf
#define __tanf tanf
#define __tanhf tanhf
#define __fmaf_rn fmaf
#define __fsqrt_rn sqrtf
#define __frsqrt_rn rsqrtf
#define rsqrtf(x) (1.0f / sqrtf(x))
#define rsqrt(x) (1 / sqrt(x))

// TVM compiles with fast maths, in which a power is exp2(y * log2(x)): NaN for any negative x.
inline float __powf_fast(float x, float y) { return isnan(y * log2f(x)) ? NAN : powf(x, y); }
#define __powf __powf_fast
#define powf(x, y) (GOLDTEST_FAST_MATH ? __powf_fast(x, y) : powf(x, y))

inline float __fadd_rn(float a, float b) { return a + b; }
inline float __fsub_rn(float a, float b) { return a - b; }
inline float __fmul_rn(float a, float b) { return a * b; }
inline float2 __fadd2_rn(float2 a, float2 b) { return {a.x + b.x, a.y + b.y}; }
inline float2 __fmul2_rn(float2 a, float2 b) { return {a.x * b.x, a.y * b.y}; }
inline float __fdiv_rn(float a, float b) { return a / b; }
inline float __fdividef(float a, float b) { return a / b; }
inline float __frcp_rn(float x) { return 1.0f / x; }
inline float __saturatef(float x) { return fminf(fmaxf(x, 0.0f), 1.0f); }

inline float __int_as_float(int x) { return goldtest::same_bits<float>(x); }
inline float __uint_as_float(unsigned x) { return goldtest::same_bits<float>(x); }
inline int __float_as_int(float x) { return goldtest::same_bits<int>(x); }
inline unsigned __float_as_uint(float x) { return goldtest::same_bits<unsigned>(x); }
inline double __longlong_as_double(long long x) { return goldtest::same_bits<double>(x); }
inline long long __double_as_longlong(double x) { return goldtest::same_bits<long long>(x); }

// --- float16 and bfloat16. As templates, they yield to those that TVM's source defines. ---

#define GOLDTEST_THROUGH_FLOAT(name, function) \
  template <class T>                           \
  goldtest::Narrow<T> name(T x) {              \
    return T(function(float(x)));              \
  }
GOLDTEST_THROUGH_FLOAT(hceil, ceilf)
GOLDTEST_THROUGH_FLOAT(hcos, cosf)
GOLDTEST_THROUGH_FLOAT(hexp, expf)
GOLDTEST_THROUGH_FLOAT(hexp10, exp10f)
GOLDTEST_THROUGH_FLOAT(hexp2, exp2f)
GOLDTEST_THROUGH_FLOAT(hfloor, floorf)
GOLDTEST_THROUGH_FLOAT(hlog, logf)
GOLDTEST_THROUGH_FLOAT(hlog10, log10f)
GOLDTEST_THROUGH_FLOAT(hlog2, log2f)
GOLDTEST_THROUGH_FLOAT(hrcp, __frcp_rn)
GOLDTEST_THROUGH_FLOAT(hrint, rintf)
GOLDTEST_THROUGH_FLOAT(hrsqrt, rsqrtf)
GOLDTEST_THROUGH_FLOAT(hsin, sinf)
GOLDTEST_THROUGH_FLOAT(hsqrt, sqrtf)
GOLDTEST_THROUGH_FLOAT(htanh, tanhf)
GOLDTEST_THROUGH_FLOAT(htrunc, truncf)
#undef GOLDTEST_THROUGH_FLOAT

template <class T>
goldtest::Narrow<T> __hfma(T a, T b, T c) {
  return T(double(float(a)) * float(b) + float(c));
}

// --- Integers ---

inline int __popc(unsigned x) { return __builtin_popcount(x); }
inline int __popcll(unsigned long long x) { return __builtin_popcountll(x); }
inline int __clz(int x) { return x ? __builtin_clz(x) : 32; }
inline int __clzll(long long x) { return x ? __builtin_clzll(x) : 64; }
inline int __ffs(int x) { return __builtin_ffs(x); }
inline int __ffsll(long long x) { return __builtin_ffsll(x); }
inline int __mulhi(int a, int b) { return (long long)a * b >> 32; }
inline unsigned __umulhi(unsigned a, unsigned b) { return (unsigned long long)a * b >> 32; }

inline int __dp4a(int a, int b, int sum) {
  for (int shift = 0; shift < 32; shift += 8) sum += int8_t(a >> shift) * int8_t(b >> shift);
  return sum;
}
inline unsigned __dp4a(unsigned a, unsigned b, unsigned sum) {
  for (int shift = 0; shift < 32; shift += 8) sum += uint8_t(a >> shift) * uint8_t(b >> shift);
  return sum;
}
inline int __dp4a(char4 a, char4 b, int sum) {
  return __dp4a(goldtest::same_bits<int>(a), goldtest::same_bits<int>(b), sum);
}
