// The occupancy model against NVIDIA's calculator and the driver, and the figures that feed it.

#include "plan/occupancy.hpp"

#include <cuda_occupancy.h>

#include <array>

#include "placement_fixture.hpp"
#include "toolchain/kernel_usage.hpp"

namespace heddle::test {
namespace {

using plan::Occupancy;
using plan::occupancy;

cudaOccResult calculate(const DeviceLimits& limits, int threads, int registers, int shared) {
  cudaOccDeviceProp device;
  device.computeMajor = limits.capability / 10;
  device.computeMinor = limits.capability % 10;
  device.maxThreadsPerBlock = limits.threads_per_block;
  device.maxThreadsPerMultiprocessor = limits.threads_per_multiprocessor;
  device.regsPerBlock = 65'536;
  device.regsPerMultiprocessor = limits.registers_per_multiprocessor;
  device.warpSize = limits.warp_size;
  device.sharedMemPerBlock = 48 << 10;
  device.sharedMemPerMultiprocessor = limits.shared_per_multiprocessor;
  device.numSms = limits.multiprocessors;
  device.sharedMemPerBlockOptin = limits.shared_per_block;
  device.reservedSharedMemPerBlock = limits.shared_reserved_per_block;

  cudaOccFuncAttributes kernel;
  kernel.maxThreadsPerBlock = 1024;
  kernel.numRegs = registers;
  kernel.shmemLimitConfig = FUNC_SHMEM_LIMIT_OPTIN;
  kernel.maxDynamicSharedSizeBytes = limits.shared_per_block;
  kernel.numBlockBarriers = 1;

  const cudaOccDeviceState state;
  cudaOccResult result{};
  EXPECT_EQ(
      cudaOccMaxActiveBlocksPerMultiprocessor(&result, &device, &kernel, &state, threads, shared),
      CUDA_OCC_SUCCESS);
  return result;
}

testing::AssertionResult agrees(const DeviceLimits& limits, int threads, int registers,
                                int shared) {
  constexpr std::array kFactors = {OCC_LIMIT_WARPS, OCC_LIMIT_BLOCKS, OCC_LIMIT_REGISTERS,
                                   OCC_LIMIT_SHARED_MEMORY};
  const Occupancy ours = occupancy(limits, threads, registers, shared);
  const cudaOccResult theirs = calculate(limits, threads, registers, shared);
  if (ours.blocks_per_multiprocessor == theirs.activeBlocksPerMultiprocessor &&
      (theirs.limitingFactors & kFactors[ours.limit]) != 0) {
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure()
         << limits.name << ", " << threads << " threads, " << registers << " registers, " << shared
         << " bytes: " << ours.blocks_per_multiprocessor << " blocks by limit " << ours.limit
         << ", not " << theirs.activeBlocksPerMultiprocessor << " by " << theirs.limitingFactors;
}

TEST(OccupancyModel, AgreesWithTheCalculatorOnEveryArchitecture) {
  for (const int capability : {75, 80, 86, 87, 88, 89, 90, 100, 103, 110, 120, 121}) {
    const DeviceLimits limits = limits_of_architecture("sm_" + std::to_string(capability));
    for (int threads = 1; threads <= 1060; threads += 31) {
      for (int registers = 0; registers <= 260; ++registers) {
        ASSERT_TRUE(agrees(limits, threads, registers, 0));
        ASSERT_TRUE(agrees(limits, threads, registers, 9000));
      }
    }
    for (int shared = 0; shared <= limits.shared_per_multiprocessor; shared += 64) {
      ASSERT_TRUE(agrees(limits, 32, 16, shared));
      ASSERT_TRUE(agrees(limits, 32, 16, shared + 1));
      ASSERT_TRUE(agrees(limits, 256, 40, shared));
    }
  }
}

TEST(OccupancyModel, CountsWholeWarps) {
  const DeviceLimits hopper = limits_of_architecture("sm_90");
  EXPECT_EQ(occupancy(hopper, 256, 32, 0).fraction, 1);
  EXPECT_EQ(occupancy(hopper, 256, 64, 0).fraction, 0.5);
  EXPECT_EQ(occupancy(hopper, 1, 16, 0).fraction, 0.5);
  EXPECT_EQ(occupancy(hopper, 0, 16, 0).fraction, 0);
}

const KernelSource kSource = {
    R"(
__device__ __noinline__ float pick(const float* x, int i) { return x[i]; }

extern "C" __global__ void plain(float* x) { x[0] = 1; }

extern "C" __global__ void staged(float* x, int i) {
  __shared__ float tile[1000];
  float table[100];
  for (int k = 0; k < 100; ++k) table[k] = x[k];
  tile[threadIdx.x] = pick(table, i);
  __syncthreads();
  x[0] = tile[i];
}

extern "C" __global__ void __launch_bounds__(1024) crowded(volatile float* x) {
  float kept[100];
#pragma unroll
  for (int k = 0; k < 100; ++k) kept[k] = x[k];
#pragma unroll
  for (int k = 0; k < 100; ++k) x[k] = kept[99 - k];
}
)",
    {"plain", "staged", "crowded"}};

TEST(KernelUsage, ComesFromTheAssembler) {
  for (const int capability : {75, 90, 99, 120}) {
    const auto usage = toolchain::kernel_usage(kSource.text, capability);
    ASSERT_EQ(usage.size(), 3);
    EXPECT_GT(usage.at("plain").registers, 0);
    EXPECT_EQ(usage.at("plain").static_shared_bytes, 0);
    EXPECT_EQ(usage.at("plain").stack_bytes, 0);
    EXPECT_EQ(usage.at("staged").static_shared_bytes, 4000);
    EXPECT_GE(usage.at("staged").stack_bytes, 400);
    EXPECT_EQ(usage.at("staged").spill_store_bytes, 0);
    // 1024 threads leave each of them 64 registers, for 100 values.
    EXPECT_LE(usage.at("crowded").registers, 64);
    EXPECT_GE(usage.at("crowded").spill_store_bytes, 36 * 4);
    EXPECT_GE(usage.at("crowded").spill_load_bytes, 36 * 4);
  }
}

using ResidentBlocks = PlacementTest<kSource>;

TEST_P(ResidentBlocks, AreWhatTheModelSays) {
  for (const std::string& name : kSource.kernels) {
    Kernel& kernel = module->kernel(name);
    const KernelResources used = kernel.resources();
    for (const int threads : {32, 100, 256, 1024}) {
      for (const int dynamic : {0, 10'000, 50'000, 300'000}) {
        const Occupancy expected = occupancy(device->limits(), threads, used.registers,
                                             used.static_shared_bytes + dynamic);
        EXPECT_EQ(kernel.resident_blocks(threads, dynamic), expected.blocks_per_multiprocessor)
            << name << ", " << threads << " threads, " << dynamic << " bytes";
      }
    }
  }
}

INSTANTIATE_TEST_SUITE_P(On, ResidentBlocks, testing::Values("sim", "gpu"), target_name);

}  // namespace
}  // namespace heddle::test
