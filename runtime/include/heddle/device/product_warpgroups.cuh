// The main loop on `wgmma`. Each group of four warps multiplies 64 rows. The first thread keeps the
// copy engine ahead of them, also into the next tile while this one's results are written.
#pragma once

#include "heddle/device/hopper.cuh"
#include "heddle/device/product_tiles.cuh"

namespace heddle::detail {

template <class T, int Rows, int Columns, int Threads, int Buffers, class Walk>
class WarpgroupProduct : public Walk {
  static constexpr int kStep = kStepBytes / sizeof(T);
  static constexpr int kGroupRows = 64;
  static constexpr int kGroupThreads = 4 * kWarpSize;
  static constexpr int kBufferBytes = (Rows + Columns) * kStepBytes;
  static constexpr int kMapBytes = 128;
  static_assert(Rows / kGroupRows == Threads / kGroupThreads);

 public:
  __device__ __forceinline__ WarpgroupProduct(const T* left, const T* right, ProductSize size,
                                              u64* scratch)
      : Walk(size),
        ahead_(size),
        maps_(scratch + blockIdx.x * 2 * kMapBytes / sizeof(u64)),
        shared_((u32(__cvta_generic_to_shared(dynamic_shared())) + 1023) / 1024 * 1024),
        steps_(ceil_div(size.terms, kStep)) {
    if (linear_thread_id() < kWarpSize && ahead_.next_tile() && steps_ > 0) {
      const int batches = ahead_.size().batches;
      const u32 drafts = shared_ + Buffers * kBufferBytes;
      describe_array(maps_, drafts, left, batches, size.rows, size.terms, Rows);
      describe_array(right_map(), drafts + kMapBytes, right, batches, size.columns, size.terms,
                     Columns);
      if (linear_thread_id() == 0) start_copying();
    }
    __syncthreads();
  }

  __device__ __forceinline__ void multiply(float (&totals)[2][Columns / 4]) {
    // The shuffle tells the compiler that the whole warp has one value.
    const u32 group = __shfl_sync(kWholeWarp, linear_thread_id() / kGroupThreads, 0);
    pin(totals);
    for (int step = 0; step < steps_; ++step, ++used_) {
      await_round(filled(used_), used_ / Buffers);
      const u64 left = describe_operand(buffer(used_) + group * kGroupRows * kStepBytes);
      const u64 right = describe_operand(buffer(used_) + Rows * kStepBytes);
      open_products();
#pragma unroll
      for (int at = 0; at < kStepBytes / 16; at += kSliceBytes / 16)
        start_products<T>(totals, left + at, right + at);
      commit_products();
      wait_for_products<1>();
      if (step > 0) give_back(used_ - 1);
    }
    wait_for_products<0>();
    pin(totals);
    if (steps_ > 0) give_back(used_ - 1);
  }

 private:
  // Steps are counted through all of the block's tiles.
  __device__ __forceinline__ u32 buffer(u32 step) const {
    return shared_ + step % Buffers * kBufferBytes;
  }
  __device__ __forceinline__ u32 filled(u32 step) const {
    return shared_ + Buffers * kBufferBytes + 2 * kMapBytes + step % Buffers * 2 * sizeof(u64);
  }
  __device__ __forceinline__ u32 emptied(u32 step) const { return filled(step) + sizeof(u64); }
  __device__ __forceinline__ u64* right_map() const { return maps_ + kMapBytes / sizeof(u64); }

  __device__ __forceinline__ void start_copying() {
    for (u32 step = 0; step < Buffers; ++step) {
      start_barrier(filled(step), 1);
      start_barrier(emptied(step), Threads / kWarpSize);
    }
    show_barriers();
    for (u32 step = 0; step < Buffers && ahead_.has_tile(); ++step) copy_next(step);
  }

  /// Into the buffer that `step` has.
  __device__ __forceinline__ void copy_next(u32 step) {
    const int term = step_ahead_ * kStep;
    arrive_expecting(filled(step), kBufferBytes);
    copy_box(buffer(step), maps_, ahead_.operand_batch(), ahead_.row(), term, filled(step));
    copy_box(buffer(step) + Rows * kStepBytes, right_map(), ahead_.operand_batch(), ahead_.column(),
             term, filled(step));
    if (++step_ahead_ < steps_) return;
    step_ahead_ = 0;
    ahead_.next_tile();
  }

  __device__ __forceinline__ void give_back(u32 step) {
    if (linear_thread_id() % kWarpSize == 0) arrive(emptied(step));
    if (linear_thread_id() == 0 && ahead_.has_tile()) {
      await_round(emptied(step), step / Buffers);
      copy_next(step);
    }
    __syncwarp();
  }

  Walk ahead_;
  u64* maps_;
  u32 shared_;
  int steps_;
  int step_ahead_ = 0;
  u32 used_ = 0;
};

}  // namespace heddle::detail
