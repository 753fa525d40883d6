// The windows of a streamed stencil. A thread holds the latest planes of each field in registers,
// as `window[step][age]`, each with a margin for its neighbours' cells.
#pragma once

#include "heddle/device/combine.cuh"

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

}  // namespace detail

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
