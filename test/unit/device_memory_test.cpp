// heddle/device/run.cuh, shared.cuh, atomic.cuh and fault.cuh.

#include <cmath>
#include <cstdint>
#include <limits>
#include <numeric>

#include "heddle/device/fault_record.cuh"
#include "kernel_fixture.hpp"

namespace heddle::test {
namespace {

const KernelSource kSource = {
    R"(
#include "heddle/device/atomic.cuh"
#include "heddle/device/fault.cuh"
#include "heddle/device/run.cuh"
#include "heddle/device/shared.cuh"
using namespace heddle::types;

// Reverses the elements, 32 bytes a thread, by way of shared memory.
template <int Alignment, class T>
__device__ void reverse_as(u8* bytes) {
  constexpr int kRun = 32 / sizeof(T);
  T* global = reinterpret_cast<T*>(bytes);
  T* shared = reinterpret_cast<T*>(heddle::dynamic_shared());
  T run[kRun], reversed[kRun];
  heddle::load_run<Alignment>(run, global + threadIdx.x * kRun);
  for (int i = 0; i < kRun; ++i) reversed[i] = run[kRun - 1 - i];
  heddle::store_run<Alignment>(shared + (blockDim.x - 1 - threadIdx.x) * kRun, reversed);
  __syncthreads();
  heddle::load_run<Alignment>(run, shared + threadIdx.x * kRun);
  heddle::store_run<Alignment>(global + threadIdx.x * kRun, run);
}

extern "C" __global__ void reverse(int element_bytes, u8* bytes) {
  if (element_bytes == 1) reverse_as<2, u8>(bytes);
  if (element_bytes == 2) reverse_as<4, f16>(bytes);
  if (element_bytes == 4) reverse_as<16, float>(bytes);
  if (element_bytes == 8) reverse_as<8, double>(bytes);
}

// Each block adds, lowers and raises shared totals, and then those in `totals`.
template <class T>
__device__ void accumulate(const T* values, T* totals) {
  __shared__ T own[3];
  const T value = values[blockIdx.x * blockDim.x + threadIdx.x];
  if (threadIdx.x == 0) own[0] = 0, own[1] = own[2] = value;
  __syncthreads();
  heddle::atomic_add(&own[0], value);
  heddle::atomic_min(&own[1], value);
  heddle::atomic_max(&own[2], value);
  __syncthreads();
  if (threadIdx.x != 0) return;
  heddle::atomic_add(&totals[0], own[0]);
  heddle::atomic_min(&totals[1], own[1]);
  heddle::atomic_max(&totals[2], own[2]);
}

#define ACCUMULATE(name, T) \
  extern "C" __global__ void name(const T* values, T* totals) { accumulate(values, totals); }
ACCUMULATE(on_i32, i32)
ACCUMULATE(on_u32, u32)
ACCUMULATE(on_i64, i64)
ACCUMULATE(on_u64, u64)
ACCUMULATE(on_f32, float)
ACCUMULATE(on_f64, double)

extern "C" __global__ void checks(heddle::Fault* fault, i64 index, int extent, int* inside) {
  inside[0] = heddle::check_index(fault, 1, index, extent);
  inside[1] = heddle::check_index(fault, 2, int(index), extent);
  heddle::check(fault, 3, index != 2);
}

extern "C" __global__ void spin(const heddle::Fault* fault, unsigned* rounds) {
  while (*rounds < 5000 && !heddle::abandoned(fault, *rounds)) ++*rounds;
}
)",
    {"reverse", "on_i32", "on_u32", "on_i64", "on_u64", "on_f32", "on_f64", "checks", "spin"}};

class Memory : public KernelTest<kSource> {
 protected:
  /// The sum, the least and the greatest of `start` and an even number of values.
  template <class T>
  std::vector<T> accumulate(const std::string& kernel, T start, std::vector<T> values) {
    std::vector<T> totals(3, start);
    run(kernel, shape(2, values.size() / 2), values, totals);
    return totals;
  }

  template <class T>
  void test_float_atomics(const std::string& kernel) {
    using Values = std::vector<T>;
    EXPECT_EQ(accumulate<T>(kernel, -3, {-8, -2, -5, -4}), Values({-22, -8, -2}));
    EXPECT_EQ(accumulate<T>(kernel, 3, {8, 2, 5, 4}), Values({22, 2, 8}));
    EXPECT_EQ(accumulate<T>(kernel, 0, {-1, 2, 5, -4}), Values({2, -4, 5}));
    for (const T nan : {T(std::nan("")), T(-std::nan(""))}) {
      for (const T total : accumulate<T>(kernel, nan, {-1, 2, 5, -4})) EXPECT_NE(total, total);
      for (const T total : accumulate<T>(kernel, 0, {-1, nan, 5, -4})) EXPECT_NE(total, total);
      for (const T total : accumulate<T>(kernel, 0, {-1, 2, nan, -4})) EXPECT_NE(total, total);
    }
  }

  /// The fault's site, index and extent, then whether the 64- and 32-bit index were inside.
  std::vector<long long> checks(long long index, int extent) {
    std::vector<Fault> fault(1);
    std::vector<int> inside(2);
    run("checks", shape(1, 1), fault, index, extent, inside);
    return {fault[0].site, fault[0].index, fault[0].extent, inside[0], inside[1]};
  }
};

TEST_P(Memory, RunsMoveEveryElement) {
  constexpr int kBytes = 7 * 32;
  for (const int element_bytes : {1, 2, 4, 8}) {
    std::vector<std::uint8_t> bytes(kBytes);
    std::iota(bytes.begin(), bytes.end(), 0);
    run("reverse", {.block = {7, 1, 1}, .shared_bytes = kBytes}, element_bytes, bytes);
    for (int i = 0; i < kBytes; ++i) {
      ASSERT_EQ(bytes[i], kBytes - (i / element_bytes + 1) * element_bytes + i % element_bytes);
    }
  }
}

TEST_P(Memory, IntegerAtomicsWrapAndKnowTheirSign) {
  constexpr int kMost = std::numeric_limits<int>::max();
  constexpr std::int64_t kBig = std::int64_t{1} << 40;
  constexpr std::uint64_t kTop = std::uint64_t{1} << 63;
  EXPECT_EQ(accumulate<int>("on_i32", 0, {kMost, kMost, -5, 1}), std::vector({-6, -5, kMost}));
  EXPECT_EQ(accumulate<unsigned>("on_u32", 4, {~0U, 2, 5, 3}), std::vector({13U, 2U, ~0U}));
  EXPECT_EQ(accumulate<std::int64_t>("on_i64", 0, {kBig, -kBig, 7, -kBig}),
            std::vector({7 - kBig, -kBig, kBig}));
  EXPECT_EQ(accumulate<std::uint64_t>("on_u64", 4, {kTop, 2, kTop, 3}),
            (std::vector<std::uint64_t>{9, 2, kTop}));
}

TEST_P(Memory, FloatAtomicsOrderNegativesAndKeepNan) {
  test_float_atomics<float>("on_f32");
  test_float_atomics<double>("on_f64");
}

TEST_P(Memory, TheFirstFaultIsKept) {
  using Row = std::vector<long long>;
  EXPECT_EQ(checks(4, 5), Row({0, 0, 0, 1, 1}));
  EXPECT_EQ(checks(5, 5), Row({1, 5, 5, 0, 0}));
  EXPECT_EQ(checks(-1, 5), Row({1, -1, 5, 0, 0}));
  EXPECT_EQ(checks(0, 0), Row({1, 0, 0, 0, 0}));
  EXPECT_EQ(checks(1LL << 32, 5), Row({1, 1LL << 32, 5, 0, 1}));
  EXPECT_EQ(checks(2, 5), Row({3, 0, 0, 1, 1}));
}

TEST_P(Memory, ALoopIsAbandonedOnlyAfterAFault) {
  for (const int site : {0, 9}) {
    std::vector<Fault> fault = {{.site = site}};
    std::vector<unsigned> rounds(1);
    run("spin", shape(1, 1), fault, rounds);
    EXPECT_EQ(rounds[0], site == 0 ? 5000U : 1023U);
  }
}

INSTANTIATE_TEST_SUITE_P(On, Memory, every_target(), target_name);

TEST(MemoryHeaders, CompileCleanly) { expect_no_nvrtc_warning(kSource); }

}  // namespace
}  // namespace heddle::test
