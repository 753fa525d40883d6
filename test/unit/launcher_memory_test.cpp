// What a generated launcher does when scratch memory is short, on a mock of the CUDA runtime.

#include "heddle/launcher_memory.hpp"

#include <gtest/gtest.h>

#include "mock_cuda_runtime.hpp"
#include "throws_error.hpp"

namespace heddle::test {
namespace {

constexpr std::size_t kGiB = std::size_t{1} << 30;

void allocate_and_release(std::size_t bytes) {
  cudaFreeAsync(cudart::allocate_scratch(bytes, nullptr), nullptr);
}

class LauncherScratch : public testing::Test {
 protected:
  void TearDown() override {
    cudaStreamSynchronize(nullptr);
    EXPECT_EQ(gpu.live_objects, 0);
    EXPECT_EQ(cudaGetLastError(), cudaSuccess);
    gpu = {};
  }

  MockGpu& gpu = mock_gpu();
};

TEST_F(LauncherScratch, RefusesALargeRequestWithoutAskingThePool) {
  gpu.free_bytes = kGiB / 2;
  gpu.pooled_bytes = kGiB / 2;
  EXPECT_TRUE(throws_error([] { allocate_and_release(kGiB + 1); }, Error::Kind::device,
                           {"out of device memory: 1073741825 bytes", "1073741824 are free"}));
  EXPECT_EQ(gpu.pool_requests, 0);
}

TEST_F(LauncherScratch, KeepsThePoolIfALargeRequestFits) {
  gpu.free_bytes = kGiB + 1;
  allocate_and_release(kGiB + 1);
  EXPECT_EQ(gpu.trims, 0);
}

TEST_F(LauncherScratch, CountsMemoryWhoseReleaseIsStillOnTheStream) {
  gpu.free_bytes = kGiB + 1;
  allocate_and_release(kGiB + 1);
  allocate_and_release(kGiB + 1);
  EXPECT_EQ(gpu.trims, 1);
}

TEST_F(LauncherScratch, DoesNotLookBeforeASmallerRequest) {
  gpu.free_bytes = kGiB;
  allocate_and_release(kGiB);
  EXPECT_EQ(gpu.memory_queries, 0);
}

TEST_F(LauncherScratch, GivesBackWhatThePoolTookForARequestThatFailed) {
  gpu.free_bytes = 1000;
  EXPECT_TRUE(throws_error([] { allocate_and_release(1001); }, Error::Kind::device,
                           {"1001 bytes are wanted, and 1000 are free"}));
  EXPECT_EQ(gpu.pooled_bytes, 0);
}

}  // namespace
}  // namespace heddle::test
