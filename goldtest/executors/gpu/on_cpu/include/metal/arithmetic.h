// Metal's mathematical functions, for scalars and vectors.
#pragma once

namespace metal {

#define GOLDTEST_FOR_VECTORS_1(name) \
  GOLDTEST_VECTOR auto name(vec<T, N, P> a) { GOLDTEST_EACH(decltype(name(a[0])), name(a[i])) }
#define GOLDTEST_FOR_VECTORS_2(name) \
  GOLDTEST_VECTOR auto name(vec<T, N, P> a, vec<T, N, P> b) { GOLDTEST_EACH(T, name(a[i], b[i])) }

#define GOLDTEST_FLOAT_1(name, value)                  \
  inline float name(float x) { return value; }         \
  inline half name(half x) { return name(float(x)); }  \
  GOLDTEST_FOR_VECTORS_1(name)
#define GOLDTEST_LIBM_1(name) GOLDTEST_FLOAT_1(name, __builtin_##name##f(x))
#define GOLDTEST_LIBM_2(name)                                                \
  inline float name(float x, float y) { return __builtin_##name##f(x, y); }  \
  inline half name(half x, half y) { return name(float(x), float(y)); }      \
  GOLDTEST_FOR_VECTORS_2(name)

GOLDTEST_LIBM_1(acos)
GOLDTEST_LIBM_1(acosh)
GOLDTEST_LIBM_1(asin)
GOLDTEST_LIBM_1(asinh)
GOLDTEST_LIBM_1(atan)
GOLDTEST_LIBM_1(atanh)
GOLDTEST_LIBM_1(ceil)
GOLDTEST_LIBM_1(cos)
GOLDTEST_LIBM_1(cosh)
GOLDTEST_LIBM_1(exp)
GOLDTEST_LIBM_1(exp2)
GOLDTEST_LIBM_1(fabs)
GOLDTEST_LIBM_1(floor)
GOLDTEST_LIBM_1(log)
GOLDTEST_LIBM_1(log10)
GOLDTEST_LIBM_1(log2)
GOLDTEST_LIBM_1(rint)
GOLDTEST_LIBM_1(round)
GOLDTEST_LIBM_1(sin)
GOLDTEST_LIBM_1(sinh)
GOLDTEST_LIBM_1(sqrt)
GOLDTEST_LIBM_1(tan)
GOLDTEST_LIBM_1(tanh)
GOLDTEST_LIBM_1(trunc)
GOLDTEST_FLOAT_1(exp10, __builtin_powf(10.0f, x))
GOLDTEST_FLOAT_1(rsqrt, 1.0f / sqrt(x))
GOLDTEST_LIBM_2(atan2)
GOLDTEST_LIBM_2(copysign)
GOLDTEST_LIBM_2(fmax)
GOLDTEST_LIBM_2(fmin)
GOLDTEST_LIBM_2(fmod)
GOLDTEST_LIBM_2(pow)

inline float fma(float a, float b, float c) { return __builtin_fmaf(a, b, c); }
inline half fma(half a, half b, half c) { return double(a) * double(b) + double(c); }
GOLDTEST_VECTOR auto fma(vec<T, N, P> a, vec<T, N, P> b, vec<T, N, P> c) {
  GOLDTEST_EACH(T, fma(a[i], b[i], c[i]))
}

inline bool isnan(float x) { return __builtin_isnan(x); }
inline bool isinf(float x) { return __builtin_isinf(x); }
inline bool isfinite(float x) { return __builtin_isfinite(x); }
GOLDTEST_FOR_VECTORS_1(isnan)
GOLDTEST_FOR_VECTORS_1(isinf)
GOLDTEST_FOR_VECTORS_1(isfinite)

// Of a NaN and a number, both give the number.
template <class T>
T max(T a, T b) {
  return a > b || b != b ? a : b;
}
template <class T>
T min(T a, T b) {
  return a < b || b != b ? a : b;
}
template <class T>
T abs(T x) {
  return x > T(0) ? x : T(T(0) - x);
}
GOLDTEST_FOR_VECTORS_2(max)
GOLDTEST_FOR_VECTORS_2(min)
GOLDTEST_FOR_VECTORS_1(abs)

template <class T>
T clamp(T x, T low, T high) {
  return min(max(x, low), high);
}

template <class T>
T select(T if_false, T if_true, bool condition) {
  return condition ? if_true : if_false;
}
template <class T, int N, bool P, bool Q>
auto select(vec<T, N, P> if_false, vec<T, N, P> if_true, vec<bool, N, Q> condition) {
  GOLDTEST_EACH(T, condition[i] ? if_true[i] : if_false[i])
}

template <class T>
T popcount(T x) {
  return __builtin_popcountl(ulong(x) << (64 - 8 * sizeof(T)));
}
template <class T>
T clz(T x) {
  return x ? __builtin_clzl(ulong(x) << (64 - 8 * sizeof(T))) : 8 * sizeof(T);
}
GOLDTEST_FOR_VECTORS_1(popcount)
GOLDTEST_FOR_VECTORS_1(clz)

}  // namespace metal
