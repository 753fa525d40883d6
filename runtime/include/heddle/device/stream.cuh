// The windows of a streamed stencil. A thread holds the latest planes of each field in registers,
// as `window[step][age]`, each with a margin for its neighbours' cells.
#pragma once

#include "heddle/device/combine.cuh"
#include "heddle/device/run.cuh"

namespace heddle {
namespace detail {

template <class T>
__device__ __forceinline__ void copy_cells(T& to, const T& from) {
  to = from;
}

template <class T, int N>
__device__ __forceinline__ void copy_cells(T (&to)[N], const T (&from)[N]) {
#pragma unroll
  for (int at = 0; at < N; ++at) copy_cells(to[at], from[at]);
}

#ifndef HEDDLE_SIMULATOR
#define HEDDLE_STORE_IF(type, values, ...)                                               \
  asm volatile("{ .reg .pred wanted; setp.ne.u32 wanted, %0, 0; @wanted st.global." type \
               " [%1], " values "; }"                                                    \
               :                                                                         \
               : "r"(u32(is_wanted)), "l"(__cvta_generic_to_global(to)), __VA_ARGS__)

template <int Bytes>
__device__ __forceinline__ void store_if(bool is_wanted, void* to, const void* from) {
  u32 words[4] = {};
  memcpy(words, from, Bytes);
  if constexpr (Bytes == 1) HEDDLE_STORE_IF("u8", "%2", "r"(words[0]));
  if constexpr (Bytes == 2) HEDDLE_STORE_IF("u16", "%2", "r"(words[0]));
  if constexpr (Bytes == 4) HEDDLE_STORE_IF("u32", "%2", "r"(words[0]));
  if constexpr (Bytes == 8) HEDDLE_STORE_IF("v2.u32", "{%2, %3}", "r"(words[0]), "r"(words[1]));
  if constexpr (Bytes == 16)
    HEDDLE_STORE_IF("v4.u32", "{%2, %3, %4, %5}", "r"(words[0]), "r"(words[1]), "r"(words[2]),
                    "r"(words[3]));
}

#undef HEDDLE_STORE_IF
#else
template <int Bytes>
void store_if(bool is_wanted, void* to, const void* from) {
  if (!is_wanted) return;
  expect_aligned<Bytes>(to);
  memcpy(to, from, Bytes);
}
#endif

}  // namespace detail

// Given a branch in the unrolled steps, the CUDA compiler copies the code after it for both
// outcomes, again and again. So these two decide without one.

template <class T>
__device__ __forceinline__ T choose(bool condition, T if_true, T if_false) {
#ifdef HEDDLE_SIMULATOR
  return condition ? if_true : if_false;
#else
  using namespace detail;
  auto bits = bit_cast<Unsigned<T> >(pack(if_true));
  const auto other = bit_cast<Unsigned<T> >(pack(if_false));
  if constexpr (sizeof(T) == 8) {
    asm("{ .reg .pred holds; setp.ne.u32 holds, %2, 0; selp.b64 %0, %0, %1, holds; }"
        : "+l"(bits)
        : "l"(other), "r"(u32(condition)));
  } else {
    asm("{ .reg .pred holds; setp.ne.u32 holds, %2, 0; selp.b32 %0, %0, %1, holds; }"
        : "+r"(bits)
        : "r"(other), "r"(u32(condition)));
  }
  return unpack<T>(bit_cast<decltype(pack(if_true))>(bits));
#endif
}

/// Stores the first `count` of `Own` cells, in accesses of `Bytes`, to which they are aligned.
template <int Own, int Bytes, class T, class Index>
__device__ __forceinline__ void store_cells(T* array, Index offset, const T* cells, int count) {
  constexpr int kRun = Bytes / sizeof(T);
#pragma unroll
  for (int at = 0; at < Own; at += kRun) {
    auto* to = reinterpret_cast<T*>(reinterpret_cast<u64>(array) + (u64(offset) + at) * sizeof(T));
    detail::store_if<Bytes>(at < count, to, cells + at);
  }
}

/// Drops the oldest plane. Once the loop around it is unrolled, this only renames registers.
template <class Plane, int Steps, int Ages>
__device__ __forceinline__ void grow_older(Plane (&window)[Steps][Ages]) {
#pragma unroll
  for (int step = 0; step < Steps; ++step) {
#pragma unroll
    for (int age = Ages - 1; age > 0; --age)
      detail::copy_cells(window[step][age], window[step][age - 1]);
  }
}

/// Fills a row's margins from the `Lanes` threads across the tile. Past its sides come stale cells.
template <int Left, int Right, int Lanes, class T, int N>
__device__ __forceinline__ void share_columns(T (&row)[N]) {
  using namespace detail;
  constexpr int kOwn = N - Left - Right;
#pragma unroll
  for (int away = 1; away <= Left; ++away) {
    const int lanes = (away + kOwn - 1) / kOwn;
    const T offered = row[Left + lanes * kOwn - away];
    row[Left - away] = unpack<T>(__shfl_up_sync(kWholeWarp, pack(offered), lanes, Lanes));
  }
#pragma unroll
  for (int away = 0; away < Right; ++away) {
    const T offered = row[Left + away % kOwn];
    row[Left + kOwn + away] =
        unpack<T>(__shfl_down_sync(kWholeWarp, pack(offered), away / kOwn + 1, Lanes));
  }
}

/// Leaves in `tile` the rows of a plane that the threads above and below need. `top` and `left`
/// locate the thread's own cells there.
template <int Above, int Below, int Left, int Right, class T, int Width, int Rows, int N>
__device__ __forceinline__ void share_rows(T (*tile)[Width], int top, int left,
                                           const T (&plane)[Rows][N]) {
  constexpr int kOwn = Rows - Above - Below;
#pragma unroll
  for (int row = 0; row < kOwn; ++row) {
    if (row >= Below && row < kOwn - Above) continue;
#pragma unroll
    for (int at = 0; at < N - Left - Right; ++at)
      tile[top + row][left + at] = plane[Above + row][Left + at];
  }
}

/// Fills a plane's upper and lower margins from what share_rows left before the last barrier.
template <int Above, int Below, int Left, int Right, class T, int Height, int Width, int Rows,
          int N>
__device__ __forceinline__ void fetch_rows(const T (&tile)[Height][Width], int top, int left,
                                           T (&plane)[Rows][N]) {
#pragma unroll
  for (int row = 0; row < Rows; ++row) {
    if (row >= Above && row < Rows - Below) continue;
    // Past the tile's ends any row will do that some thread has shared.
    const int from = (top + row - Above + Height * Above) % Height;
#pragma unroll
    for (int at = 0; at < N - Left - Right; ++at) plane[row][Left + at] = tile[from][left + at];
  }
}

}  // namespace heddle
