// Sums of products on tensor cores, from sm_80 on. A block takes one tile of the result after
// another, and leaves each one's totals in its threads' registers.
#pragma once

#include "heddle/device/product_tiles.cuh"
#ifdef __CUDA_ARCH_FEAT_SM90_ALL
#include "heddle/device/product_warpgroups.cuh"
#else
#include "heddle/device/product_warps.cuh"
#endif

namespace heddle {

/// For `total[b, i, j] = sum(left[b, i, p] * right[b, j, p] for p < terms)`, with floats taken as
/// tf32. Both arrays and their rows start on 16 bytes. `scratch` has 256 bytes for each block.
///
/// All threads call `next_tile()` and, while that is true, `multiply(totals)`. A warp has an equal
/// share of the tile's rows. Its lane `l` gets rows `l / 4 + 8 * r` of those, and columns
/// `l % 4 * 2 + 8 * c` with their right neighbours.
///
/// With `Parts`, a block takes whole rows of tiles, to reduce across them: it calls `next_rows()`,
/// and within that `next_column()`. The columns are cut into so many stretches, and `batches` and
/// `batch()` count each batch once for each of those.
///
/// The launch gives `Buffers * (Rows + Columns) * 128 + 2048` bytes of dynamic shared memory.
template <int Rows, int Columns, int Threads, int Buffers, int Parts = 0, class T>
__device__ __forceinline__ auto tensor_product(const T* left, const T* right, i64 batches, i64 rows,
                                               i64 columns, i64 terms,
                                               [[maybe_unused]] u64* scratch) {
  const detail::ProductSize size{int(batches), int(rows), int(columns), int(terms)};
  using Walk = typename detail::Choose<Parts == 0, detail::TileWalk<Rows, Columns>,
                                       detail::RowWalk<Rows, Columns, Parts> >::Type;
#ifdef __CUDA_ARCH_FEAT_SM90_ALL
  return detail::WarpgroupProduct<T, Rows, Columns, Threads, Buffers, Walk>(left, right, size,
                                                                            scratch);
#else
  return detail::WarpProduct<T, Rows, Columns, Threads, Buffers, Walk>(left, right, size);
#endif
}

}  // namespace heddle
