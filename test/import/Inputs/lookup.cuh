// Code whose meaning depends on declarations that it never names.
#pragma once

#include <algorithm>
#include <type_traits>

namespace base {
constexpr int kGain = 1;
constexpr int kBias = 5;
}  // namespace base
namespace tuned {
constexpr int kGain = 2;
using namespace base;
}  // namespace tuned
namespace {
constexpr int kNear = 3;
}
constexpr int kLimit = 3;

template <class T>
struct Box {
  static constexpr int kLimit = 9;
  T value;
};
__device__ inline int qualified(int x) {
  const Box<int> box{};
  return (x > ::kLimit) * 1000 + Box<int>::kLimit * 100 + decltype(box)::kLimit * 10 + (int)::kNear;
}

namespace wide {
template <class T>
struct Total {
  using Type = T;
};
template <class T>
using TotalOf = typename Total<T>::Type;
}  // namespace wide
namespace wide {
template <>
struct Total<unsigned char> {
  using Type = int;
};
}  // namespace wide
template <>
struct wide::Total<signed char> {
  using Type = int;
};
template <class T>
__device__ int twice(T x) {
  wide::TotalOf<T> total = x;
  total += x;
  return total;
}

struct Quick {
  __device__ Quick() {}
  __device__ Quick(int, int) {}
  __device__ int fast() const { return 0; }
  __device__ explicit operator float() const { return 0; }
  struct Inner {};
};
template <class T>
concept Fast = requires(T t) { t.fast(); };
template <class T>
concept Paired = requires { T(1, 2); };
template <class T>
concept Real = requires(T t) { static_cast<float>(t); };
template <class T>
concept Nested = requires { typename T::Inner; };
template <class T>
concept Negated = requires(T t) { -t; };
template <class T>
concept Visited = requires(T t) { visit(t); };
__device__ inline int operator-(Quick) { return 0; }
__device__ inline int visit(Quick) { return 0; }
template <class T>
__device__ int answers(T) {
  return Fast<T> + 2 * Paired<T> + 4 * Real<T> + 8 * Nested<T> + 16 * Negated<T> + 32 * Visited<T>;
}
__device__ inline int concepts() { return answers(Quick()); }

struct Sized {
  __device__ int size() const { return 0; }
};
template <class T, class = int>
constexpr bool kHasSize = false;
template <class T>
constexpr bool kHasSize<T, decltype(T().size())> = true;
__device__ inline int detected() { return kHasSize<Sized>; }

template <class T>
struct Holder {
  __device__ Holder(T) {}
  T held;
};
Holder(char) -> Holder<double>;
__device__ inline int guided() {
  Holder holder('a');
  return sizeof(holder);
}

struct Reversed {
  int rank;

  __host__ __device__ constexpr operator int() const { return rank; }
  __host__ __device__ constexpr bool operator<(const Reversed& other) const {
    return rank > other.rank;
  }
};
__device__ inline int least(int a, int b) { return std::min(Reversed{a}, Reversed{b}); }

__device__ inline int characters() {
  return std::is_integral_v<char16_t> + std::is_unsigned_v<char32_t> + std::is_integral_v<wchar_t> +
         std::is_unsigned_v<char8_t> + std::is_arithmetic_v<volatile int>;
}

__device__ inline const Box<float>& boxed(const float& x) {
  return reinterpret_cast<const Box<float>&>(x);
}

struct Nibbles {
  unsigned low : 4, high : 4;
};
__device__ inline Nibbles nibbles(unsigned x) { return {x % 16, x / 16}; }
