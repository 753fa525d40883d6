// heddle/device/combine.cuh and combiners.cuh.

#include <cmath>
#include <cstdint>
#include <limits>

#include "kernel_fixture.hpp"

namespace heddle::test {
namespace {

struct Layout {
  unsigned lanes, stride, threads;
};

constexpr Layout kLayouts[] = {
    // Within a warp.
    {1, 1, 32},
    {2, 1, 2},
    {32, 1, 64},
    {8, 4, 96},
    {4, 2, 40},
    {2, 16, 32},
    // Over whole warps.
    {64, 1, 128},
    {96, 1, 192},
    {256, 1, 512},
    {1024, 1, 1024},
    {64, 4, 512},
    {128, 8, 1024},
    {6, 16, 96},
    // Neither. The last two end in a group that is short.
    {8, 32, 256},
    {32, 32, 1024},
    {3, 1, 33},
    {40, 1, 40},
    {13, 5, 130},
    {100, 1, 200},
    {32, 1, 40},
    {4, 3, 29}};

std::string in_order_kernel() {
  std::string text = R"(extern "C" __global__ void in_order(int layout, u64* gains, u32* sums) {)";
  for (const auto& [lanes, stride, threads] : kLayouts) {
    text += "\n  if (layout-- == 0) compose_twice<" + std::to_string(lanes) + ", " +
            std::to_string(stride) + ", " + std::to_string(threads) + ">(gains, sums);";
  }
  return text + "\n}\n";
}

const KernelSource kSource = {R"(
#include "heddle/device/combine.cuh"
using namespace heddle::types;

// Composing maps x -> gain * x + sum is associative, and does not commute.
template <int Lanes, int Stride, int Threads>
__device__ void compose_twice(u64* gains, u32* sums) {
  const auto compose = [](u32& sum, u64& gain, u32 next_sum, u64 next_gain) {
    sum = sum * u32(next_gain) + next_sum;
    gain *= next_gain;
  };
  const int t = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
  for (int at = t; at < 2 * Threads; at += Threads) {
    heddle::combine_threads<Lanes, Stride, Threads>(compose, sums[at], gains[at]);
  }
}

struct Last {
  template <class T>
  __device__ void operator()(T& left, T right) const { left = right; }
};

template <class T, class F>
__device__ double over_block(F combine, double value) {
  T held = heddle::convert<T>(value);
  heddle::combine_threads<64, 1, 64>(combine, held);
  return heddle::convert<double>(held);
}

extern "C" __global__ void built_in(const double* values, double* results) {
  const double x = values[threadIdx.x];
  const double all[] = {
      over_block<float>(heddle::Sum{}, x), over_block<i32>(heddle::Product{}, x),
      over_block<double>(heddle::Min{}, x), over_block<i8>(heddle::Max{}, x),
      over_block<bool>(heddle::Any{}, x < 0), over_block<bool>(heddle::All{}, x > 0),
      over_block<f16>(Last{}, x), over_block<bf16>(Last{}, x), over_block<i16>(Last{}, x)};
  if (threadIdx.x == 37) memcpy(results, all, sizeof(all));
}

// Thread 63 takes the first value, so that lane order is not index order.
template <class Arg, class Index>
__device__ int find_best(float best, const float* values, int count) {
  Index at = -1;
  for (int i = 63 - threadIdx.x; i < count; i += 64) Arg::next(best, at, values[i], Index(i));
  heddle::combine_threads<64, 1, 64>(Arg{}, best, at);
  return int(at);
}

extern "C" __global__ void arg_best(const float* values, int count, int* results) {
  const int least = find_best<heddle::ArgMin, i64>(heddle::infinity<float>(), values, count);
  const int most = find_best<heddle::ArgMax, int>(-heddle::infinity<float>(), values, count);
  if (threadIdx.x == 5) results[0] = least, results[1] = most;
}
)" + in_order_kernel(),
                              {"in_order", "built_in", "arg_best"}};

struct Maps {
  std::vector<std::uint64_t> gains;
  std::vector<std::uint32_t> sums;
};

Maps compose_serially(const Maps& maps, const Layout& layout) {
  const auto [lanes, stride, threads] = layout;
  Maps composed;
  for (unsigned at = 0; at < maps.sums.size(); ++at) {
    const unsigned t = at % threads;
    std::uint64_t gain = 1;
    std::uint32_t sum = 0;
    for (unsigned other = t % stride; other < threads; other += stride) {
      if (other / (stride * lanes) != t / (stride * lanes)) continue;
      sum = sum * maps.gains[at - t + other] + maps.sums[at - t + other];
      gain *= maps.gains[at - t + other];
    }
    composed.gains.push_back(gain);
    composed.sums.push_back(sum);
  }
  return composed;
}

class Combine : public KernelTest<kSource> {
 protected:
  /// The argmin, then the argmax.
  std::vector<int> arg_best(std::vector<float> values) {
    std::vector<int> results(2, -7);
    run("arg_best", shape(1, 64), values, static_cast<int>(values.size()), results);
    return results;
  }
};

TEST_P(Combine, KeepsLaneOrderInEveryLayout) {
  int layout_index = 0;
  for (const Layout& layout : kLayouts) {
    SCOPED_TRACE(testing::Message() << layout.lanes << " lanes, stride " << layout.stride << ", "
                                    << layout.threads << " threads");
    Maps maps;
    for (unsigned i = 1; i <= 2 * layout.threads; ++i) {
      maps.gains.push_back(i * 0x9e37'79b9'7f4a'7c15 | 1);
      maps.sums.push_back(i * i);
    }
    const Maps wanted = compose_serially(maps, layout);
    const LaunchShape three_dimensional = {.block = {2, layout.threads / 4, 2}};
    run("in_order", layout.threads % 4 == 0 ? three_dimensional : shape(1, layout.threads),
        layout_index++, maps.gains, maps.sums);
    EXPECT_EQ(maps.gains, wanted.gains);
    EXPECT_EQ(maps.sums, wanted.sums);
  }
}

TEST_P(Combine, BuiltInCombinersAndNarrowTypes) {
  std::vector<double> values(64, 1);
  values[3] = 65537;
  values[40] = 65537;
  values[63] = -3;
  std::vector<double> results(9);
  run("built_in", shape(1, 64), values, results);
  // 65537 squared wraps to 131073, and 65537 saturates to 127.
  EXPECT_EQ(results, (std::vector<double>{131132, -393219, -3, 127, 1, 0, -3, -3, -3}));
}

TEST_P(Combine, ArgBestPrefersNanAndThenTheLowestIndex) {
  constexpr float kInf = std::numeric_limits<float>::infinity();
  const float nan = std::nanf("");
  EXPECT_EQ(arg_best({2, nan, 9}), std::vector({1, 1}));
  EXPECT_EQ(arg_best({-8, -2, -5}), std::vector({0, 1}));
  EXPECT_EQ(arg_best({-kInf, -kInf}), std::vector({0, 0}));
  EXPECT_EQ(arg_best({kInf, kInf}), std::vector({0, 0}));
  EXPECT_EQ(arg_best({}), std::vector({-1, -1}));

  std::vector<float> many(300, 4);
  EXPECT_EQ(arg_best(many), std::vector({0, 0}));
  many[70] = many[134] = many[200] = 5;
  many[100] = many[129] = 3;
  EXPECT_EQ(arg_best(many), std::vector({100, 70}));
  many[150] = many[214] = many[256] = nan;
  EXPECT_EQ(arg_best(many), std::vector({150, 150}));
}

INSTANTIATE_TEST_SUITE_P(On, Combine, every_target(), target_name);

TEST(CombineHeaders, CompileCleanly) { expect_no_nvrtc_warning(kSource); }

}  // namespace
}  // namespace heddle::test
