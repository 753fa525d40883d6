// The tensor cores' matrix instructions, from sm_80 on. All 32 lanes of a warp make each call
// together, and each holds a part of every matrix.
//
// Those parts are made of tiles of 8 rows of 16 bytes. A tile takes one register in each lane:
// lane `l` holds word `l % 4` of row `l / 4`. Of two 16-bit elements, the first is the low half.
#pragma once

#include "heddle/device/types.cuh"

namespace heddle {

namespace types {

/// Stands for floats of which only the upper 19 bits count.
struct tf32 {};

}  // namespace types

namespace detail {

template <class T>
constexpr bool kIsMmaInput = kIsHalf<T> || kSame<T, tf32>;

}  // namespace detail
}  // namespace heddle

#ifdef HEDDLE_SIMULATOR
#include "heddle/sim/mma.hpp"
#else

namespace heddle {

/// Loads four tiles. Lane `l` points to row `l % 8` of tile `l / 8`, aligned to 16 bytes.
/// `Transposed` transposes each tile as 8 x 8 elements of 16 bits.
template <bool Transposed>
__device__ __forceinline__ void load_matrices(u32 (&to)[4], const void* shared_row) {
  const u32 row = u32(__cvta_generic_to_shared(shared_row));
  if constexpr (Transposed) {
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(to[0]), "=r"(to[1]), "=r"(to[2]), "=r"(to[3])
                 : "r"(row)
                 : "memory");
  } else {
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(to[0]), "=r"(to[1]), "=r"(to[2]), "=r"(to[3])
                 : "r"(row)
                 : "memory");
  }
}

#define HEDDLE_MMA(shape, type)                                                  \
  asm volatile("mma.sync.aligned." shape ".row.col.f32." type "." type           \
               ".f32 "                                                           \
               "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};" \
               : "+f"(total[0]), "+f"(total[1]), "+f"(total[2]), "+f"(total[3])  \
               : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]))

/// Adds the product of A (16 x K) and B (K x 8) to a total. K is 16 for f16 and bf16, 8 for tf32.
///
/// - `a` is A's upper left, lower left, upper right and lower right tiles.
/// - `b` is the left and right tiles of B's transpose.
/// - `total[i]` in lane `l` is at row `l / 4 + i / 2 * 8` and column `l % 4 * 2 + i % 2`.
template <class T>
__device__ __forceinline__ void mma(float (&total)[4], const u32 (&a)[4], const u32 (&b)[2]) {
  static_assert(detail::kIsMmaInput<T>);
  if constexpr (detail::kSame<T, f16>) {
    HEDDLE_MMA("m16n8k16", "f16");
  } else if constexpr (detail::kSame<T, bf16>) {
    HEDDLE_MMA("m16n8k16", "bf16");
  } else {
    HEDDLE_MMA("m16n8k8", "tf32");
  }
}

#undef HEDDLE_MMA

/// Rounds to nearest, with ties away from zero.
__device__ __forceinline__ u32 to_tf32(float x) {
  u32 bits;
  asm("cvt.rna.tf32.f32 %0, %1;" : "=r"(bits) : "f"(x));
  return bits;
}

}  // namespace heddle

#endif
