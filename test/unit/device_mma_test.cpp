// heddle/device/mma.cuh. The same kernels meet a plain product on the simulator and on the GPU, so
// a layout that only the simulator believes in fails there.

#include <bit>
#include <cmath>
#include <cstdint>
#include <random>

#include "heddle/error.hpp"
#include "kernel_fixture.hpp"
#include "throws_error.hpp"

namespace heddle::test {
namespace {

const KernelSource kSource = {
    R"(
#include "heddle/device/convert.cuh"
#include "heddle/device/mma.cuh"
using namespace heddle::types;

// Each of two warps adds its 16 rows of A (32 x K) times B (K x 16) to C.
template <class Input, bool IsBTransposed, class T, class Narrow>
__device__ void multiply(const float* a, const float* b, float* c, Narrow narrow) {
  constexpr int kRun = 16 / sizeof(T);
  constexpr int kDepth = 2 * kRun;
  __shared__ __align__(16) T a_tile[32 * kDepth];
  __shared__ __align__(16) T b_tile[kDepth * 16];
  for (int i = threadIdx.x; i < 32 * kDepth; i += 64) a_tile[i] = narrow(a[i]);
  for (int i = threadIdx.x; i < kDepth * 16; i += 64) {
    b_tile[IsBTransposed ? i % 16 * kDepth + i / 16 : i] = narrow(b[i]);
  }
  __syncthreads();

  const int lane = threadIdx.x % 32;
  const int top = threadIdx.x / 32 * 16;
  u32 a_part[4], b_parts[4];
  heddle::load_matrices<false>(a_part, a_tile + (top + lane % 16) * kDepth + lane / 16 * kRun);
  if constexpr (IsBTransposed) {
    const int row = lane / 16 * 8 + lane % 8;
    heddle::load_matrices<false>(b_parts, b_tile + row * kDepth + lane / 8 % 2 * kRun);
  } else {
    heddle::load_matrices<true>(b_parts, b_tile + lane % 16 * 16 + lane / 16 * 8);
  }
  for (int half = 0; half < 2; ++half) {
    float* own = c + (top + lane / 4) * 16 + half * 8 + lane % 4 * 2;
    float total[4];
    for (int i = 0; i < 4; ++i) total[i] = own[i / 2 * 8 * 16 + i % 2];
    const u32 b_part[2] = {b_parts[2 * half], b_parts[2 * half + 1]};
    heddle::mma<Input>(total, a_part, b_part);
    for (int i = 0; i < 4; ++i) own[i / 2 * 8 * 16 + i % 2] = total[i];
  }
}

#define MULTIPLY(name, Input, IsBTransposed, T, narrowed)                            \
  extern "C" __global__ void name(const float* a, const float* b, float* c) {        \
    multiply<Input, IsBTransposed, T>(a, b, c, [](float x) { return narrowed; });    \
  }
MULTIPLY(on_f16, f16, false, f16, heddle::convert<f16>(x))
MULTIPLY(on_f16_transposed, f16, true, f16, heddle::convert<f16>(x))
MULTIPLY(on_bf16, bf16, false, bf16, heddle::convert<bf16>(x))
MULTIPLY(on_tf32, tf32, true, u32, heddle::to_tf32(x))

// Element i of the rows holds i. The lanes point to them from last to first.
extern "C" __global__ void load(int shift, u32* plain, u32* transposed) {
  __shared__ __align__(16) u16 rows[33][8];
  for (int i = 0; i < 8; ++i) rows[threadIdx.x][i] = threadIdx.x * 8 + i;
  __syncthreads();
  u32 parts[4];
  heddle::load_matrices<false>(parts, rows[31 - threadIdx.x] + shift);
  for (int i = 0; i < 4; ++i) plain[threadIdx.x * 4 + i] = parts[i];
  heddle::load_matrices<true>(parts, rows[31 - threadIdx.x]);
  for (int i = 0; i < 4; ++i) transposed[threadIdx.x * 4 + i] = parts[i];
}

extern "C" __global__ void round_to_tf32(u32* bits) {
  bits[threadIdx.x] = heddle::to_tf32(__int_as_float(bits[threadIdx.x]));
}

extern "C" __global__ void multiply_in_some(u32 lanes) {
  float total[4] = {};
  const u32 a[4] = {}, b[2] = {};
  if (threadIdx.x < lanes) heddle::mma<f16>(total, a, b);
}
)",
    {"on_f16", "on_f16_transposed", "on_bf16", "on_tf32", "load", "round_to_tf32",
     "multiply_in_some"}};

constexpr int kLeastCapability = 80;

class Mma : public KernelTest<kSource> {
 protected:
  void SetUp() override {
    if (GetParam() == "gpu" && !list_gpus().empty() &&
        open_gpu(0)->limits().capability < kLeastCapability) {
      GTEST_SKIP() << "needs sm_80";
    }
    KernelTest::SetUp();
  }

  /// Small integers are exact in every type, and so are their sums in any order.
  std::vector<float> random_matrix(std::size_t rows, std::size_t columns) {
    std::vector<float> values(rows * columns);
    for (float& value : values) value = static_cast<float>(random_() % 201) - 100;
    return values;
  }

  void check_product(const std::string& kernel, std::size_t depth) {
    constexpr std::size_t kRows = 32;
    constexpr std::size_t kColumns = 16;
    std::vector<float> a = random_matrix(kRows, depth);
    std::vector<float> b = random_matrix(depth, kColumns);
    std::vector<float> c = random_matrix(kRows, kColumns);
    std::vector<float> wanted = c;
    for (std::size_t i = 0; i < kRows; ++i) {
      for (std::size_t j = 0; j < kColumns; ++j) {
        for (std::size_t k = 0; k < depth; ++k) {
          wanted[i * kColumns + j] += a[i * depth + k] * b[k * kColumns + j];
        }
      }
    }
    run(kernel, shape(1, 64), a, b, c);
    EXPECT_EQ(c, wanted);
  }

 private:
  std::mt19937 random_;
};

TEST_P(Mma, MultipliesF16) { check_product("on_f16", 16); }
TEST_P(Mma, MultipliesF16StoredTransposed) { check_product("on_f16_transposed", 16); }
TEST_P(Mma, MultipliesBf16) { check_product("on_bf16", 16); }
TEST_P(Mma, MultipliesTf32) { check_product("on_tf32", 8); }

TEST_P(Mma, LoadsTheRowsThatTheLanesPointTo) {
  std::vector<std::uint32_t> plain(128);
  std::vector<std::uint32_t> transposed(128);
  run("load", shape(1, 32), 0, plain, transposed);
  for (unsigned i = 0; i < plain.size(); ++i) {
    const auto element = [tile = i % 4](unsigned row, unsigned column) {
      return (31 - tile * 8 - row) * 8 + column;
    };
    const unsigned lane = i / 4;
    const unsigned group = lane / 4;
    const unsigned pair = lane % 4 * 2;
    EXPECT_EQ(plain[i], element(group, pair + 1) << 16 | element(group, pair));
    EXPECT_EQ(transposed[i], element(pair + 1, group) << 16 | element(pair, group));
  }
}

TEST_P(Mma, RoundsToTf32WithTiesAwayFromZero) {
  // Just under a tie, a tie of each sign, a carry, -0, infinity and a NaN.
  std::vector<std::uint32_t> bits = {0x3f80'0fff, 0x3f80'1000, 0xbf80'1000, 0x3fff'ffff,
                                     0x8000'0000, 0x7f80'0000, 0x7fff'ffff};
  run("round_to_tf32", shape(1, bits.size()), bits);
  EXPECT_TRUE(std::isnan(std::bit_cast<float>(bits.back())));
  bits.pop_back();
  EXPECT_EQ(bits, (std::vector<std::uint32_t>{0x3f80'0000, 0x3f80'2000, 0xbf80'2000, 0x4000'0000,
                                              0x8000'0000, 0x7f80'0000}));
}

INSTANTIATE_TEST_SUITE_P(On, Mma, every_target(), target_name);

using SimulatedMma = Mma;

TEST_P(SimulatedMma, NeedsAWholeWarp) {
  EXPECT_TRUE(
      throws_error([&] { run("multiply_in_some", shape(1, 32), 20U); }, Error::Kind::device,
                   {"only some threads reach a matrix instruction", "thread 20 has ended"}));
  EXPECT_TRUE(throws_error([&] { run("multiply_in_some", shape(1, 40), 40U); }, Error::Kind::device,
                           {"kernels.cu:", "a warp of only 8 lanes"}));
  EXPECT_NO_THROW(run("multiply_in_some", shape(1, 40), 32U));
}

TEST_P(SimulatedMma, NeedsAlignedRows) {
  std::vector<std::uint32_t> out(128);
  EXPECT_TRUE(throws_error([&] { run("load", shape(1, 32), 4, out, out); }, Error::Kind::device,
                           {"misaligned access of 16"}));
}

INSTANTIATE_TEST_SUITE_P(On, SimulatedMma, testing::Values("forward", "reverse"), target_name);

TEST(MmaHeader, CompilesForGpus) {
  for (const int capability : {kLeastCapability, 90}) {
    EXPECT_EQ(toolchain::compile_for_gpu(kSource.text, capability, toolchain::Output::cubin).log,
              "");
  }
}

}  // namespace
}  // namespace heddle::test
