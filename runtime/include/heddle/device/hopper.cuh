// The instructions of sm_90a that products need: the copy engine, the barriers that it signals, and
// the tensor cores' instruction for a group of four warps. Shared memory is given by its address.
#pragma once

#include "heddle/device/combine.cuh"

namespace heddle::detail {

__device__ __forceinline__ void start_barrier(u32 barrier, u32 arrivals) {
  asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;"
               :
               : "r"(barrier), "r"(arrivals)
               : "memory");
}

/// Lets the copy engine see the barriers that this thread has started.
__device__ __forceinline__ void show_barriers() {
  asm volatile("fence.proxy.async.shared::cta;" : : : "memory");
}

__device__ __forceinline__ void arrive(u32 barrier) {
  asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" : : "r"(barrier) : "memory");
}

/// The barrier then also waits for copies of this many bytes.
__device__ __forceinline__ void arrive_expecting(u32 barrier, u32 bytes) {
  asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;"
               :
               : "r"(barrier), "r"(bytes)
               : "memory");
}

/// Waits for the end of the barrier's round of this number, which is its current or its last.
__device__ __forceinline__ void await_round(u32 barrier, u32 round) {
  u32 is_over = 0;
  while (is_over == 0) {
    asm volatile(
        "{ .reg .pred over;"
        "  mbarrier.try_wait.parity.shared::cta.b64 over, [%1], %2;"
        "  selp.u32 %0, 1, 0, over; }"
        : "=r"(is_over)
        : "r"(barrier), "r"(round % 2)
        : "memory");
  }
}

#define HEDDLE_SET(field, bits, place, ...)                                                   \
  asm volatile("tensormap.replace.tile." field ".shared::cta.b1024." bits " [%0], " place ";" \
               :                                                                              \
               : "r"(draft), __VA_ARGS__                                                      \
               : "memory")

template <int Axis>
__device__ __forceinline__ void describe_axis(u32 draft, u32 extent, u32 box) {
  HEDDLE_SET("global_dim", "b32", "%1, %2", "n"(Axis), "r"(extent));
  HEDDLE_SET("box_dim", "b32", "%1, %2", "n"(Axis), "r"(box));
  HEDDLE_SET("element_stride", "b32", "%1, %2", "n"(Axis), "r"(1));
}

/// A whole warp describes a dense array to the copy engine, which is to copy swizzled boxes of
/// `box_rows` x 128 bytes. `map` and `draft` are 128 bytes each, and aligned to that.
template <class T>
__device__ __forceinline__ void describe_array(u64* map, u32 draft, const T* array, int batches,
                                               int rows, int terms, int box_rows) {
  constexpr int kAsBits = 1;
  constexpr int kAsTf32 = 11;
  constexpr int kSwizzle128 = 3;
  const u32 lane = linear_thread_id() % kWarpSize;
  asm volatile("st.shared.u32 [%0], 0;" : : "r"(draft + 4 * lane) : "memory");
  __syncwarp();
  if (lane == 0) {
    const u64 row_bytes = u64(terms) * sizeof(T);
    HEDDLE_SET("global_address", "b64", "%1", "l"(array));
    HEDDLE_SET("rank", "b32", "%1", "n"(3 - 1));
    describe_axis<0>(draft, terms, 128 / sizeof(T));
    describe_axis<1>(draft, rows, box_rows);
    describe_axis<2>(draft, batches, 1);
    HEDDLE_SET("global_stride", "b64", "0, %1", "l"(row_bytes));
    HEDDLE_SET("global_stride", "b64", "1, %1", "l"(row_bytes * rows));
    HEDDLE_SET("elemtype", "b32", "%1", "n"(sizeof(T) == 2 ? kAsBits : kAsTf32));
    HEDDLE_SET("interleave_layout", "b32", "%1", "n"(0));
    HEDDLE_SET("swizzle_mode", "b32", "%1", "n"(kSwizzle128));
    HEDDLE_SET("fill_mode", "b32", "%1", "n"(0));
  }
  __syncwarp();
  asm volatile(
      "tensormap.cp_fenceproxy.global.shared::cta.tensormap::generic.release.gpu.sync.aligned"
      " [%0], [%1], 128;"
      "fence.proxy.tensormap::generic.acquire.gpu [%0], 128;"
      "cp.async.bulk.commit_group;"
      "cp.async.bulk.wait_group.read 0;"
      :
      : "l"(map), "r"(draft)
      : "memory");
}

#undef HEDDLE_SET

/// What lies outside the array arrives as zeros.
__device__ __forceinline__ void copy_box(u32 to, const u64* map, int batch, int row, int term,
                                         u32 barrier) {
  asm volatile(
      "cp.async.bulk.tensor.3d.shared::cluster.global.tile.mbarrier::complete_tx::bytes"
      " [%0], [%1, {%2, %3, %4}], [%5];"
      :
      : "r"(to), "l"(map), "r"(term), "r"(row), "r"(batch), "r"(barrier)
      : "memory");
}

/// Of swizzled rows of 128 bytes, which come in groups of eight.
__device__ __forceinline__ u64 describe_operand(u32 address) {
  constexpr u64 kLayout = u64(1) << 62 | u64(8 * 128 / 16) << 32 | u64(1) << 16;
  return kLayout | (address & 0x3ffff) / 16;
}

// The instruction names each of a thread's totals.
#define HEDDLE_FIRST_64                                                    \
  "%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, "           \
  "%14, %15, %16, %17, %18, %19, %20, %21, %22, %23, %24, %25, %26, %27, " \
  "%28, %29, %30, %31, %32, %33, %34, %35, %36, %37, %38, %39, %40, %41, " \
  "%42, %43, %44, %45, %46, %47, %48, %49, %50, %51, %52, %53, %54, %55, " \
  "%56, %57, %58, %59, %60, %61, %62, %63"
#define HEDDLE_NEXT_64                                                                   \
  "%64, %65, %66, %67, %68, %69, %70, %71, %72, %73, %74, %75, %76, %77, "               \
  "%78, %79, %80, %81, %82, %83, %84, %85, %86, %87, %88, %89, %90, %91, "               \
  "%92, %93, %94, %95, %96, %97, %98, %99, %100, %101, %102, %103, %104, %105, "         \
  "%106, %107, %108, %109, %110, %111, %112, %113, %114, %115, %116, %117, %118, %119, " \
  "%120, %121, %122, %123, %124, %125, %126, %127"
#define HEDDLE_TOTALS_4(j) \
  "+f"(totals[0][j]), "+f"(totals[0][(j) + 1]), "+f"(totals[1][j]), "+f"(totals[1][(j) + 1])
#define HEDDLE_TOTALS_16(j) \
  HEDDLE_TOTALS_4(j), HEDDLE_TOTALS_4((j) + 2), HEDDLE_TOTALS_4((j) + 4), HEDDLE_TOTALS_4((j) + 6)
#define HEDDLE_TOTALS_64(j)                                                   \
  HEDDLE_TOTALS_16(j), HEDDLE_TOTALS_16((j) + 8), HEDDLE_TOTALS_16((j) + 16), \
      HEDDLE_TOTALS_16((j) + 24)
#define HEDDLE_MULTIPLY(terms_and_types, options)                                            \
  if constexpr (Count == 32) {                                                               \
    asm volatile("wgmma.mma_async.sync.aligned.m64n128" terms_and_types " {" HEDDLE_FIRST_64 \
                 "}, %64, %65, " options ";"                                                 \
                 : HEDDLE_TOTALS_64(0)                                                       \
                 : "l"(left), "l"(right));                                                   \
  } else {                                                                                   \
    asm volatile("wgmma.mma_async.sync.aligned.m64n256" terms_and_types " {" HEDDLE_FIRST_64 \
                 ", " HEDDLE_NEXT_64 "}, %128, %129, " options ";"                           \
                 : HEDDLE_TOTALS_64(0), HEDDLE_TOTALS_64(32)                                 \
                 : "l"(left), "l"(right));                                                   \
  }

/// Starts to add the products of 64 rows and `4 * Count` columns, over 32 bytes of terms.
template <class T, int Count>
__device__ __forceinline__ void start_products(float (&totals)[2][Count], u64 left, u64 right) {
  static_assert(Count == 32 || Count == 64);
  if constexpr (kSame<T, f16>) {
    HEDDLE_MULTIPLY("k16.f32.f16.f16", "1, 1, 1, 0, 0")
  } else if constexpr (kSame<T, bf16>) {
    HEDDLE_MULTIPLY("k16.f32.bf16.bf16", "1, 1, 1, 0, 0")
  } else {
    HEDDLE_MULTIPLY("k8.f32.tf32.tf32", "1, 1, 1")
  }
}

#undef HEDDLE_MULTIPLY
#undef HEDDLE_TOTALS_64
#undef HEDDLE_TOTALS_16
#undef HEDDLE_TOTALS_4
#undef HEDDLE_NEXT_64
#undef HEDDLE_FIRST_64

__device__ __forceinline__ void open_products() {
  asm volatile("wgmma.fence.sync.aligned;" : : : "memory");
}

__device__ __forceinline__ void commit_products() {
  asm volatile("wgmma.commit_group.sync.aligned;" : : : "memory");
}

/// Waits for all groups of products but the latest `Pending`.
template <int Pending>
__device__ __forceinline__ void wait_for_products() {
  asm volatile("wgmma.wait_group.sync.aligned %0;" : : "n"(Pending) : "memory");
}

/// Keeps the compiler from moving a use of the totals across this point.
template <int Count>
__device__ __forceinline__ void pin(float (&totals)[2][Count]) {
#pragma unroll
  for (int j = 0; j < Count; ++j)
    asm volatile("" : "+f"(totals[0][j]), "+f"(totals[1][j]) : : "memory");
}

}  // namespace heddle::detail
