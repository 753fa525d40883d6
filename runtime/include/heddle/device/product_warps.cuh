// The main loop on `mma.sync`: all threads copy the operands, and each warp multiplies its rows.
#pragma once

#include "heddle/device/async_copy.cuh"
#include "heddle/device/mma.cuh"
#include "heddle/device/product_tiles.cuh"

namespace heddle::detail {

template <class T, int Rows, int Columns, int Threads, int Buffers, class Walk>
class WarpProduct : public Walk {
  static constexpr int kStep = kStepBytes / sizeof(T);
  static constexpr int kPieces = kStepBytes / 16;
  static constexpr int kWarpRows = Rows / (Threads / kWarpSize);
  using Totals = float[kWarpRows / 8][Columns / 4];
  using Row = uint4[kPieces];

 public:
  __device__ __forceinline__ WarpProduct(const T* left, const T* right, ProductSize size)
      : Walk(size), left_(left), right_(right) {}

  __device__ __forceinline__ void multiply(Totals& totals) const {
    const int steps = ceil_div(this->size().terms, kStep);
    for (int ahead = 0; ahead < steps + Buffers - 1; ++ahead) {
      wait_for_copies<Buffers - 2>();
      __syncthreads();
      if (ahead < steps) {
        copy<Rows>(buffer(ahead), left_, this->row(), this->size().rows, ahead);
        copy<Columns>(buffer(ahead) + Rows, right_, this->column(), this->size().columns, ahead);
      }
      commit_copies();
      if (ahead < Buffers - 1) continue;
#pragma unroll
      for (int piece = 0; piece < kPieces; piece += kSliceBytes / 16)
        add_slice(totals, buffer(ahead + 1), piece);
    }
  }

 private:
  static __device__ __forceinline__ Row* buffer(int step) {
    return reinterpret_cast<Row*>(dynamic_shared()) + step % Buffers * (Rows + Columns);
  }

  /// What lies outside the array is zero.
  template <int Count>
  __device__ __forceinline__ void copy(Row* to, const T* array, int first, int rows,
                                       int step) const {
    const int terms = this->size().terms;
    const int piece = linear_thread_id() % kPieces;
    const int term = step * kStep + piece * (kStep / kPieces);
#pragma unroll
    for (int turn = 0; turn < Count * kPieces / Threads; ++turn) {
      const int row = (turn * Threads + linear_thread_id()) / kPieces;
      const bool exists = first + row < rows && term < terms;
      const i64 offset = (i64(this->operand_batch()) * rows + first + row) * terms + term;
      copy_async<16>(&to[row][piece ^ row % 8], array + (exists ? offset : 0), exists);
    }
  }

  static __device__ __forceinline__ void load(u32 (&to)[4], const Row* rows, int row, int piece) {
    load_matrices<false>(to, &rows[row][piece ^ row % 8]);
    if constexpr (kSame<T, float>) {
#pragma unroll
      for (u32& word : to) word = to_tf32(bit_cast<float>(word));
    }
  }

  static __device__ __forceinline__ void add_slice(Totals& totals, const Row* rows, int piece) {
    const int lane = linear_thread_id() % kWarpSize;
    const int top = linear_thread_id() / kWarpSize * kWarpRows;
    u32 left[kWarpRows / 16][4];
#pragma unroll
    for (int i = 0; i < kWarpRows / 16; ++i)
      load(left[i], rows, top + 16 * i + lane % 16, piece + lane / 16);
#pragma unroll
    for (int j = 0; j < Columns / 16; ++j) {
      u32 right[4];
      load(right, rows, Rows + 16 * j + lane / 16 * 8 + lane % 8, piece + lane / 8 % 2);
#pragma unroll
      for (int i = 0; i < kWarpRows / 16; ++i) {
        add_tile(totals, 2 * i, 4 * j, left[i], {right[0], right[1]});
        add_tile(totals, 2 * i, 4 * j + 2, left[i], {right[2], right[3]});
      }
    }
  }

  static __device__ __forceinline__ void add_tile(Totals& totals, int i, int j,
                                                  const u32 (&left)[4], const u32 (&right)[2]) {
    float tile[4] = {totals[i][j], totals[i][j + 1], totals[i + 1][j], totals[i + 1][j + 1]};
    mma<typename Choose<kSame<T, float>, tf32, T>::Type>(tile, left, right);
#pragma unroll
    for (int at = 0; at < 4; ++at) totals[i + at / 2][j + at % 2] = tile[at];
  }

  const T* left_;
  const T* right_;
};

}  // namespace heddle::detail
