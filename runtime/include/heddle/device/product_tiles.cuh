// What both main loops for tensor cores share: the order of the tiles, and the buffers' layout.
#pragma once

#include "heddle/device/combine.cuh"
#include "heddle/device/shared.cuh"

namespace heddle::detail {

/// A step takes this much of each row. In a buffer, the 16-byte piece `c` of row `r` lies at
/// `c ^ r % 8`, so that eight rows cover all banks.
[[maybe_unused]] constexpr int kStepBytes = 128;
/// One instruction takes this much of each row.
[[maybe_unused]] constexpr int kSliceBytes = 32;

struct ProductSize {
  int batches, rows, columns, terms;
};

/// Where a block is in the result.
class TilePlace {
 public:
  __device__ __forceinline__ explicit TilePlace(ProductSize size) : size_(size) {}

  __device__ __forceinline__ int batch() const { return batch_; }
  __device__ __forceinline__ int row() const { return row_; }
  __device__ __forceinline__ int column() const { return column_; }
  __device__ __forceinline__ const ProductSize& size() const { return size_; }

 protected:
  ProductSize size_;
  int number_ = int(blockIdx.x) - int(gridDim.x);
  int batch_ = 0;
  int row_ = 0;
  int column_ = 0;
};

/// A block's tiles. They go down bands of rows, so that those at work at one time are close to a
/// square, and share their operands in the L2 cache.
template <int Rows, int Columns>
class TileWalk : public TilePlace {
 public:
  __device__ __forceinline__ explicit TileWalk(ProductSize size) : TilePlace(size) {}

  __device__ __forceinline__ bool next_tile() {
    constexpr int kBand = 16;
    const int down = ceil_div(size_.rows, Rows);
    const int across = ceil_div(size_.columns, Columns);
    number_ += int(gridDim.x);
    batch_ = number_ / (down * across);
    const int in_batch = number_ % (down * across);
    const int top = in_batch / (kBand * across) * kBand;
    const int height = min(down - top, kBand);
    const int in_band = in_batch - top * across;
    row_ = (top + in_band % height) * Rows;
    column_ = in_band / height * Columns;
    return has_tile();
  }

  __device__ __forceinline__ bool has_tile() const { return batch_ < size_.batches; }
  __device__ __forceinline__ int operand_batch() const { return batch_; }
};

/// A block's tiles, if it takes a row of them at a time, or one of its `Parts` stretches. Blocks
/// that are at work at one time go through the same columns.
template <int Rows, int Columns, int Parts>
class RowWalk : public TilePlace {
 public:
  __device__ __forceinline__ explicit RowWalk(ProductSize size) : TilePlace(size) {
    size_.batches /= Parts;
  }

  __device__ __forceinline__ bool next_rows() {
    const int down = ceil_div(size_.rows, Rows);
    const i64 stretch = i64(ceil_div(ceil_div(size_.columns, Columns), Parts)) * Columns;
    number_ += int(gridDim.x);
    batch_ = number_ / down;
    row_ = number_ % down * Rows;
    const i64 start = min(batch_ / size_.batches * stretch, i64(size_.columns));
    column_ = int(start) - Columns;
    end_ = int(min(start + stretch, i64(size_.columns)));
    return has_tile();
  }

  __device__ __forceinline__ bool next_column() { return (column_ += Columns) < end_; }

  __device__ __forceinline__ bool next_tile() {
    while (!next_column()) {
      if (!next_rows()) return false;
    }
    return true;
  }

  __device__ __forceinline__ bool has_tile() const { return batch_ < size_.batches * Parts; }
  __device__ __forceinline__ int operand_batch() const {
    return Parts == 1 ? batch_ : batch_ % size_.batches;
  }

 private:
  int end_ = 0;
};

}  // namespace heddle::detail
