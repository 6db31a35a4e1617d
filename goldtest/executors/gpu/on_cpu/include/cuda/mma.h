// Takes the place of NVIDIA's header for tensor cores. It has no types narrower than a byte.
#ifndef GOLDTEST_MMA_H
#define GOLDTEST_MMA_H

#include "../goldtest_tile.h"

namespace nvcuda::wmma {

struct matrix_a;
struct matrix_b;
struct accumulator;
struct row_major;
struct col_major;
enum layout_t { mem_row_major, mem_col_major };

template <class Use, int M, int N, int K, class T, class Layout = void>
struct fragment : goldtest::Tile<T, std::is_same_v<Use, matrix_b> ? K : M,
                                 std::is_same_v<Use, matrix_a> ? K : N> {};

template <class T>
void require_alignment(const T* memory, unsigned stride, int line) {
  if (uintptr_t(memory) % 32 || stride * sizeof(T) % 16) {
    goldtest::fail(line, "misaligned address: a wmma matrix needs 32 bytes, and its stride 16");
  }
}

template <class Use, int M, int N, int K, class T, class Layout, class Value>
void fill_fragment(fragment<Use, M, N, K, T, Layout>& tile, Value value) {
  tile.fill(T(value));
}

template <class Use, int M, int N, int K, class T, class Layout>
void load_matrix_sync(fragment<Use, M, N, K, T, Layout>& tile, const T* memory, unsigned stride,
                      GOLDTEST_LINE) {
  require_alignment(memory, stride, line);
  tile.load(memory, stride, std::is_same_v<Layout, col_major>, line);
}

template <int M, int N, int K, class T>
void load_matrix_sync(fragment<accumulator, M, N, K, T>& tile, const T* memory, unsigned stride,
                      layout_t layout, GOLDTEST_LINE) {
  require_alignment(memory, stride, line);
  tile.load(memory, stride, layout == mem_col_major, line);
}

template <int M, int N, int K, class T>
void store_matrix_sync(T* memory, const fragment<accumulator, M, N, K, T>& tile, unsigned stride,
                       layout_t layout, GOLDTEST_LINE) {
  require_alignment(memory, stride, line);
  tile.store(memory, stride, layout == mem_col_major, line);
}

template <int M, int N, int K, class D, class A, class B, class C>
void mma_sync(fragment<accumulator, M, N, K, D>& d, const A& a, const B& b, const C& c,
              bool saturate = false, GOLDTEST_LINE) {
  if (saturate) goldtest::unsupported(line, "mma_sync with saturation");
  using Sum = std::conditional_t<std::is_integral_v<D>, int, float>;
  d.template multiply_add<Sum>(a, b, c, line);
}

}  // namespace nvcuda::wmma

#endif
