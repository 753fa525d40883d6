// Everyday C++, in which the check of the copy must find no difference.
#pragma once

#include <cuda_fp16.h>

#include <algorithm>
#include <array>
#include <cassert>
#include <cmath>
#include <cstdint>
#include <ostream>
#include <utility>
#include <vector>

template <class Derived>
struct Shape {
  __device__ float twice() const { return 2 * static_cast<const Derived*>(this)->area(); }
};
struct Square : Shape<Square> {
  float side = 3;

  __device__ float area() const { return side * side; }
};
struct Counter {
  int& count;

  __device__ explicit Counter(int& target) : count(target) {}
  __device__ ~Counter() { count += 100; }
};
__device__ inline float classes() {
  int count = 0;
  {
    const Counter counter(count);
  }
  return Square().twice() + count;
}

template <class T, int N>
struct Row {
  using Element = T;
  T items[N]{};

  Row() = default;
  __device__ explicit Row(T all) {
    for (T& item : items) item = all;
  }
  explicit Row(const std::vector<T>& list) { std::copy(list.begin(), list.end(), items); }
  __device__ T operator[](int at) const {
    assert(at < N);
    return items[at];
  }
  friend std::ostream& operator<<(std::ostream& out, const Row& row) { return out << row.items[0]; }
};
template <class T, int N, class Factor>
__device__ auto operator*(const Row<T, N>& row, Factor by) -> Row<decltype(row[0] * by), N> {
  return Row<decltype(row[0] * by), N>(row[0] * by);
}
template <class R>
__device__ typename R::Element first(const R& row) {
  return row[0];
}
template <class Function, class... Arguments>
__device__ auto call(Function&& function, Arguments&&... arguments) {
  return function(arguments...);
}
__device__ inline double templates(int x) {
  const auto shifted = [x, by = 2](auto y) { return x + y * by; };
  return first(Row<int, 3>(x) * 0.5) + call(shifted, 10) + shifted(0.125);
}

__device__ inline float library(int x) {
  auto [whole, part] = std::make_pair(x, 0.5f);
  float total = 0;
  for (const float term : std::array<float, 3>{{1, 2, 3}}) total += term;
  std::swap(total, part);
  return whole * 100 + part * 10 + total + std::lround(std::pow(2, x)) * std::isfinite(total);
}

__device__ inline int compared(__half a, __half b) {
  return (a < b) + 2 * (a <= b) + 4 * (a == b) + 8 * (a != b) + 16 * (a >= b) + 32 * (a > b);
}
