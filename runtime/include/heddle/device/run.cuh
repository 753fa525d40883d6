// Moves a run of consecutive elements between memory and registers, in wide accesses.
#pragma once

#include "heddle/device/types.cuh"

namespace heddle {
namespace detail {

/// A type that one instruction loads or stores.
template <int Bytes>
struct Access;
template <>
struct Access<2> {
  using Word = u16;
};
template <>
struct Access<4> {
  using Word = u32;
};
template <>
struct Access<8> {
  using Word = uint2;
};
template <>
struct Access<16> {
  using Word = uint4;
};

template <int Alignment>
__device__ __forceinline__ void expect_aligned([[maybe_unused]] const void* pointer) {
#ifdef HEDDLE_SIMULATOR
  sim::check_alignment(pointer, Alignment);
#endif
}

}  // namespace detail

template <int Alignment, class... T>
__host__ __device__ __forceinline__ bool are_aligned(const T*... pointers) {
  return (reinterpret_cast<u64>(pointers) | ...) % Alignment == 0;
}

/// `from` is in global or shared memory, and aligned to `Alignment` bytes: 2, 4, 8 or 16.
template <int Alignment, class T, int N>
__device__ __forceinline__ void load_run(T (&to)[N], const T* from) {
  static_assert(sizeof(to) % Alignment == 0);
  using Word = typename detail::Access<Alignment>::Word;
  constexpr int kWords = sizeof(to) / Alignment;
  detail::expect_aligned<Alignment>(from);
  Word words[kWords];
#pragma unroll
  for (int i = 0; i < kWords; ++i) words[i] = reinterpret_cast<const Word*>(from)[i];
  memcpy(to, words, sizeof(words));
}

/// `to` is in global or shared memory, and aligned to `Alignment` bytes: 2, 4, 8 or 16.
template <int Alignment, class T, int N>
__device__ __forceinline__ void store_run(T* to, const T (&from)[N]) {
  static_assert(sizeof(from) % Alignment == 0);
  using Word = typename detail::Access<Alignment>::Word;
  constexpr int kWords = sizeof(from) / Alignment;
  detail::expect_aligned<Alignment>(to);
  Word words[kWords];
  memcpy(words, from, sizeof(words));
#pragma unroll
  for (int i = 0; i < kWords; ++i) reinterpret_cast<Word*>(to)[i] = words[i];
}

}  // namespace heddle
