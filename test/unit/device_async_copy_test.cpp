// heddle/device/async_copy.cuh.

#include <numeric>

#include "heddle/error.hpp"
#include "kernel_fixture.hpp"
#include "throws_error.hpp"

namespace heddle::test {
namespace {

const KernelSource kSource = {
    R"(
#include "heddle/device/async_copy.cuh"

constexpr int kThreads = 64;

// Reverses each tile of `in`, which is padded with zeros, through a pipeline of three stages.
template <int Bytes>
__device__ void reverse_tiles(const int* in, int count, int tiles, int* out) {
  constexpr int kRun = Bytes / 4;
  constexpr int kTile = kThreads * kRun;
  __shared__ __align__(16) int stages[3][kTile];
  const int own = threadIdx.x * kRun;
  const auto fetch = [&](int tile) {
    const int at = tile * kTile + own;
    if (tile < tiles) heddle::copy_async<Bytes>(&stages[tile % 3][own], in + at, at < count);
    heddle::commit_copies();
  };
  fetch(0);
  fetch(1);
  for (int tile = 0; tile < tiles; ++tile) {
    heddle::wait_for_copies<1>();
    __syncthreads();
    fetch(tile + 2);
    for (int i = own; i < own + kRun; ++i) out[tile * kTile + i] = stages[tile % 3][kTile - 1 - i];
  }
}

extern "C" __global__ void reverse(int bytes, const int* in, int count, int tiles, int* out) {
  if (bytes == 4) reverse_tiles<4>(in, count, tiles, out);
  if (bytes == 8) reverse_tiles<8>(in, count, tiles, out);
  if (bytes == 16) reverse_tiles<16>(in, count, tiles, out);
}

// Logs which of three copies have landed, as a digit for each: 1 if so, 2 if the old value stands.
extern "C" __global__ void watch(const int* in, int* log) {
  __shared__ int slots[3];
  const auto look = [&] {
    for (int i = 0; i < 3; ++i) *log = *log * 10 + (slots[i] == in[i] ? 1 : slots[i] == 0 ? 2 : 0);
    ++log;
  };
  log += 5 * blockIdx.x;
  for (int& slot : slots) slot = 0;
  heddle::commit_copies();
  heddle::wait_for_copies<0>();  // The last block's third copy must not land here.
  look();
  heddle::copy_async<4>(slots, in);
  heddle::commit_copies();
  heddle::copy_async<4>(slots + 1, in + 1);
  heddle::commit_copies();
  look();
  heddle::copy_async<4>(slots + 2, in + 2);
  heddle::wait_for_copies<2>();
  look();
  heddle::wait_for_copies<1>();
  look();
  heddle::wait_for_copies<0>();
  look();
}

extern "C" __global__ void wait_in_one_thread(const int* in, int* out) {
  __shared__ int slots[2];
  heddle::copy_async<4>(slots + threadIdx.x, in + threadIdx.x);
  heddle::commit_copies();
  __syncthreads();
  if (threadIdx.x == 0) heddle::wait_for_copies<0>();
  __syncthreads();
  out[threadIdx.x] = slots[threadIdx.x];
}

extern "C" __global__ void copy_at(const int* in, int from, int to, bool is_real) {
  __shared__ __align__(16) int slots[8];
  heddle::copy_async<16>(slots + to, in + from, is_real);
}
)",
    {"reverse", "watch", "wait_in_one_thread", "copy_at"}};

using AsyncCopies = KernelTest<kSource>;

TEST_P(AsyncCopies, FeedAPipelineAndPadItWithZeros) {
  constexpr int kThreads = 64;
  constexpr int kTiles = 7;
  for (const int bytes : {4, 8, 16}) {
    const int tile = kThreads * bytes / 4;
    const int count = kTiles * tile - 20;
    std::vector<int> in(count);
    std::iota(in.begin(), in.end(), 1);
    std::vector<int> out(count + 20, -1);
    run("reverse", shape(1, kThreads), bytes, in, count, kTiles, out);
    for (int i = 0; i < kTiles * tile; ++i) {
      const int source = i / tile * tile + (tile - 1 - i % tile);
      ASSERT_EQ(out[i], source < count ? source + 1 : 0) << bytes << " bytes, element " << i;
    }
  }
}

INSTANTIATE_TEST_SUITE_P(On, AsyncCopies, every_target(), target_name);

using SimulatedCopies = KernelTest<kSource>;

TEST_P(SimulatedCopies, LandOnlyAtTheWaitThatCoversThem) {
  std::vector<int> log(10);
  run("watch", shape(2, 1), std::vector({7, 8, 9}), log);
  EXPECT_EQ(log, std::vector({222, 2, 0, 100, 110, 222, 2, 0, 100, 110}));
}

TEST_P(SimulatedCopies, DoNotLandAtABarrierOrAnotherThreadsWait) {
  std::vector<int> out(2);
  run("wait_in_one_thread", shape(1, 2), std::vector({7, 8}), out);
  EXPECT_EQ(out[0], 7);
  EXPECT_NE(out[1], 8);
}

TEST_P(SimulatedCopies, MustBeAligned) {
  const auto is_misaligned = [&](int from, int to) {
    return throws_error([&] { run("copy_at", shape(1, 1), std::vector<int>(8), from, to, true); },
                        Error::Kind::device, {"misaligned access of 16"});
  };
  EXPECT_TRUE(is_misaligned(2, 0));
  EXPECT_TRUE(is_misaligned(0, 2));
  EXPECT_NO_THROW(run("copy_at", shape(1, 1), std::vector<int>(8), 4, 4, true));
}

TEST_P(SimulatedCopies, ReadNothingUnlessReal) {
  EXPECT_NO_THROW(run("copy_at", shape(1, 1), nullptr, 0, 0, false));
}

INSTANTIATE_TEST_SUITE_P(On, SimulatedCopies, testing::Values("forward", "reverse"), target_name);

TEST(AsyncCopyHeader, CompilesForGpus) {
  expect_no_nvrtc_warning(kSource);
  EXPECT_NO_THROW(toolchain::compile_for_gpu(kSource.text, 80, toolchain::Output::cubin));
}

}  // namespace
}  // namespace heddle::test
