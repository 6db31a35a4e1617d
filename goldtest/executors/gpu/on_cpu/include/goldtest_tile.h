// A matrix that the lanes of a warp hold together: CUDA's fragments and Metal's SIMD-group matrices.
#pragma once

#include "goldtest_runtime.h"

namespace goldtest {

inline Meeting meet_whole_warp(int line, const void* value = nullptr, Size size = 0) {
  Meeting meeting = meet_active_lanes(line, value, size);
  if (meeting.lanes != ~Lanes(0)) {
    fail(line, "a matrix operation needs all 32 lanes of a warp, and only some reach it");
  }
  return meeting;
}

// Each lane has a run of the elements, in row-major order. A GPU does not say which it has.
template <class T, int Rows, int Columns>
struct Tile {
  static constexpr int num_elements = Rows * Columns / kWarpSize;
  T x[num_elements];

  Tile() { __builtin_memset((void*)x, kPoison, sizeof x); }

  void fill(T value) {
    for (T& element : x) element = value;
  }

  void load(const T* memory, Size stride, bool transposed, int line) {
    agree_on(memory, stride, line);
    for (int i = 0; i < num_elements; ++i) x[i] = memory[offset(i, stride, transposed)];
    meet_whole_warp(line);
  }

  void store(T* memory, Size stride, bool transposed, int line) const {
    agree_on(memory, stride, line);
    for (int i = 0; i < num_elements; ++i) memory[offset(i, stride, transposed)] = x[i];
    meet_whole_warp(line);
  }

  // Becomes a * b + c, summed in the type Sum.
  template <class Sum, class A, class B, class C, int Depth>
  void multiply_add(const Tile<A, Rows, Depth>& a, const Tile<B, Depth, Columns>& b,
                    const Tile<C, Rows, Columns>& c, int line) {
    constexpr int of_a = Tile<A, Rows, Depth>::num_elements;
    constexpr int of_b = Tile<B, Depth, Columns>::num_elements;
    struct Share {
      Sum a[of_a], b[of_b];
    } mine;
    static_assert(sizeof mine <= kLargestValue);
    for (int i = 0; i < of_a; ++i) mine.a[i] = Sum(a.x[i]);
    for (int i = 0; i < of_b; ++i) mine.b[i] = Sum(b.x[i]);
    const Share* shares = &meet_whole_warp(line, &mine, sizeof mine).template of<Share>(0);

    for (int i = 0; i < num_elements; ++i) {
      int element = position.lane * num_elements + i;
      Sum sum = Sum(c.x[i]);
      for (int k = 0; k < Depth; ++k) {
        int in_a = element / Columns * Depth + k;
        int in_b = k * Columns + element % Columns;
        sum += shares[in_a / of_a].a[in_a % of_a] * shares[in_b / of_b].b[in_b % of_b];
      }
      x[i] = T(sum);
    }
  }

 private:
  static Size offset(int i, Size stride, bool transposed) {
    int element = position.lane * num_elements + i;
    int row = element / Columns, column = element % Columns;
    return transposed ? column * stride + row : row * stride + column;
  }

  static void agree_on(const void* memory, Size stride, int line) {
    struct Place {
      const void* memory;
      Size stride;
    } mine{memory, stride};
    Place first = meet_whole_warp(line, &mine, sizeof mine).template of<Place>(0);
    if (first.memory != memory || first.stride != stride) {
      fail(line, "the lanes of a warp give a matrix operation different addresses or strides");
    }
  }
};

}  // namespace goldtest
