// heddle/device/signal.cuh, and how the simulator interleaves the blocks that use it.

#include <algorithm>
#include <cstdint>
#include <numeric>

#include "heddle/error.hpp"
#include "kernel_fixture.hpp"
#include "throws_error.hpp"

namespace heddle::test {
namespace {

const KernelSource kSource = {
    R"(
#include "heddle/device/shared.cuh"
#include "heddle/device/signal.cuh"
using namespace heddle::types;

enum : u32 { kNothing, kAggregate, kInclusive };

__device__ void publish(u64* status, u32 kind, u32 sum) {
  heddle::store_relaxed(status, u64(kind) << 32 | sum);
}

// A warp sums the tiles before `tile`. It counts its pauses and the aggregates that it meets.
__device__ u32 look_back(const u64* statuses, int tile, int* pauses, int* aggregates) {
  u32 sum = 0;
  for (int other = tile - 1 - int(threadIdx.x);; other -= 32) {
    u64 status = u64(kInclusive) << 32;
    while (true) {
      if (other >= 0) status = heddle::load_relaxed(statuses + other);
      if (__all_sync(~0u, status >> 32 != kNothing)) break;
      if (threadIdx.x == 0) ++*pauses;
      heddle::pause();
    }
    const u32 inclusive = __ballot_sync(~0u, status >> 32 == kInclusive);
    const u32 nearest = inclusive != 0 ? __ffs(inclusive) - 1 : 32;
    u32 part = threadIdx.x <= nearest ? u32(status) : 0;
    for (int bit = 1; bit < 32; bit *= 2) part += __shfl_xor_sync(~0u, part, bit);
    sum += part;
    if (threadIdx.x == 0) *aggregates += nearest;
    if (inclusive != 0) return sum;
  }
}

// An inclusive scan, whose tile waits in both kinds of shared memory during the look-back.
extern "C" __global__ void scan(u32* values, u64* statuses, int has_ticket, int* ticket,
                                int* pauses, int* aggregates) {
  __shared__ int tile;
  __shared__ u32 total, before;
  u32* sums = reinterpret_cast<u32*>(heddle::dynamic_shared());
  if (threadIdx.x == 0) tile = has_ticket ? atomicAdd(ticket, 1) : blockIdx.x;
  __syncthreads();
  sums[threadIdx.x] = values[tile * blockDim.x + threadIdx.x];
  __syncthreads();
  if (threadIdx.x == 0) {
    for (u32 i = 1; i < blockDim.x; ++i) sums[i] += sums[i - 1];
    total = sums[blockDim.x - 1];
    publish(statuses + tile, kAggregate, total);
  }
  if (threadIdx.x < 32) {
    const u32 sum = look_back(statuses, tile, pauses + tile, aggregates + tile);
    if (threadIdx.x == 0) {
      before = sum;
      publish(statuses + tile, kInclusive, sum + total);
    }
  }
  __syncthreads();
  values[tile * blockDim.x + threadIdx.x] = before + sums[threadIdx.x];
}

// Each block adds to the four words of the one before it. The first is never 0 once stored.
extern "C" __global__ void relay_wide(uint4* words) {
  uint4 seen = {0, 0, 0, 0};
  while (blockIdx.x > 0 && (seen = heddle::load_relaxed(words + blockIdx.x - 1)).x == 0) {
    heddle::pause();
  }
  heddle::store_relaxed(words + blockIdx.x, uint4{seen.x + 1, seen.y + 2, seen.z + 3, seen.w + 4});
}

// Each block counts on from the block at `offset`, if there is one, behind a flag.
extern "C" __global__ void relay(u32* flags, volatile int* counts, int offset, int flags_early) {
  const u32 other = blockIdx.x + offset;
  int count = 1;
  if (other < gridDim.x) {
    while (heddle::load_relaxed(flags + other) == 0) heddle::pause();
    __threadfence();
    count += counts[other];
  }
  if (flags_early) heddle::store_relaxed(flags + blockIdx.x, 1u);
  counts[blockIdx.x] = count;
  __threadfence();
  heddle::store_relaxed(flags + blockIdx.x, 1u);
}

extern "C" __global__ void spin(const u32* flag) {
  while (heddle::load_relaxed(flag) == 0) {}
}

extern "C" __global__ void signal_in_some(u32* visits) {
  if (blockIdx.x % 7 == 3) heddle::pause();
  atomicAdd(visits + blockIdx.x, 1u);
}
)",
    {"scan", "relay_wide", "relay", "spin", "signal_in_some"}};

std::vector<int> one_to(int last) {
  std::vector<int> numbers(last);
  std::iota(numbers.begin(), numbers.end(), 1);
  return numbers;
}

class Signals : public KernelTest<kSource> {
 protected:
  /// For each tile.
  struct Counts {
    std::vector<int> pauses;
    std::vector<int> aggregates;
  };

  Counts check_scan(int tiles, int threads, bool has_ticket) {
    std::vector<std::uint32_t> values(std::size_t{1} * tiles * threads);
    for (std::size_t i = 0; i < values.size(); ++i) values[i] = i * i % 1009;
    std::vector<std::uint32_t> wanted(values.size());
    std::partial_sum(values.begin(), values.end(), wanted.begin());

    LaunchShape launch = shape(tiles, threads);
    launch.shared_bytes = threads * sizeof(std::uint32_t);
    Counts counts = {std::vector<int>(tiles), std::vector<int>(tiles)};
    run("scan", launch, values, std::vector<std::uint64_t>(tiles), int{has_ticket},
        std::vector<int>(1), counts.pauses, counts.aggregates);
    EXPECT_EQ(values, wanted);
    return counts;
  }

  std::vector<int> relay(int blocks, int offset, bool flags_early = false) {
    std::vector<int> counts(blocks);
    run("relay", shape(blocks, 1), std::vector<std::uint32_t>(blocks), counts, offset,
        int{flags_early});
    return counts;
  }
};

TEST_P(Signals, CarryAScanWhoseTilesAreTickets) { check_scan(150, 64, true); }
TEST_P(Signals, CarryAScanWhoseTilesAreBlocks) { check_scan(150, 64, false); }
TEST_P(Signals, CarryAScanOfOneTile) { check_scan(1, 32, false); }
TEST_P(Signals, CarryAScanOfTheLargestBlocks) { check_scan(12, 1024, false); }
TEST_P(Signals, AnnounceOtherData) { EXPECT_EQ(relay(100, -1), one_to(100)); }

TEST_P(Signals, HoldSixteenBytes) {
  std::vector<std::uint32_t> words(4 * 100);
  run("relay_wide", shape(100, 1), words);
  for (std::uint32_t i = 0; i < words.size(); ++i) EXPECT_EQ(words[i], (i / 4 + 1) * (i % 4 + 1));
}

TEST_P(Signals, LeaveEachBlockToRunOnce) {
  std::vector<std::uint32_t> visits(100);
  run("signal_in_some", shape(100, 3), visits);
  EXPECT_EQ(visits, std::vector<std::uint32_t>(100, 3));
}

INSTANTIATE_TEST_SUITE_P(On, Signals, every_target(), target_name);

/// Some of these would hang a GPU.
using SimulatedSignals = Signals;

TEST_P(SimulatedSignals, MakeALookBackWaitAndGoFar) {
  for (const bool has_ticket : {false, true}) {
    const Counts counts = check_scan(300, 32, has_ticket);
    EXPECT_GT(std::ranges::count_if(counts.pauses, [](int pauses) { return pauses > 0; }), 100);
    EXPECT_GT(std::ranges::count(counts.aggregates, 0), 1);
    EXPECT_GT(std::ranges::max(counts.aggregates), 32);
  }
}

TEST_P(SimulatedSignals, InterleaveAlikeInEveryRun) {
  const Counts first = check_scan(60, 32, true);
  SetUp();
  EXPECT_EQ(check_scan(60, 32, true).pauses, first.pauses);
}

TEST_P(SimulatedSignals, ShowAFlagThatComesBeforeItsData) {
  EXPECT_NE(relay(100, -1, /*flags_early=*/true), one_to(100));
}

TEST_P(SimulatedSignals, ReportAnEndlessWaitAndThenWorkOn) {
  const auto is_endless = [](const std::function<void()>& launch) {
    return throws_error(launch, Error::Kind::device,
                        {"a wait can never end", "thread 0 waits at", "kernels.cu:"});
  };
  EXPECT_TRUE(is_endless([&] { relay(3, 0); }));
  EXPECT_TRUE(is_endless([&] { relay(100, 1); }));  // For blocks that have no room to start.
  EXPECT_TRUE(is_endless([&] { run("spin", shape(1, 1), std::vector<std::uint32_t>(1)); }));
  EXPECT_EQ(relay(3, 1), std::vector({3, 2, 1}));
}

INSTANTIATE_TEST_SUITE_P(On, SimulatedSignals, testing::Values("forward", "reverse", "12345"),
                         target_name);

TEST(SignalHeader, CompilesForGpus) {
  expect_no_nvrtc_warning(kSource);
  EXPECT_NO_THROW(toolchain::compile_for_gpu(kSource.text, 75, toolchain::Output::cubin));
}

}  // namespace
}  // namespace heddle::test
