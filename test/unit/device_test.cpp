// What every Device promises, on the simulator and, where there is one, on a GPU.

#include "heddle/device.hpp"

#include <dlfcn.h>
#include <gtest/gtest.h>

#include <array>
#include <future>
#include <limits>
#include <numeric>
#include <vector>

#include "throws_error.hpp"
#include "toolchain/host_compiler.hpp"
#include "toolchain/nvrtc.hpp"

namespace heddle {
namespace {

constexpr std::string_view kSource = R"(
#include "heddle/device/shared.cuh"

extern "C" __global__ void add_position(int* values, int scale) {
  const int block = (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
  const int thread = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
  const int position = block * blockDim.x * blockDim.y * blockDim.z + thread;
  values[position] += scale * position;
}

extern "C" __global__ void reverse_in_dynamic_shared(int* values, int count) {
  int* staged = reinterpret_cast<int*>(heddle::dynamic_shared());
  for (int i = threadIdx.x; i < count; i += blockDim.x) staged[i] = values[i];
  __syncthreads();
  for (int i = threadIdx.x; i < count; i += blockDim.x) values[i] = staged[count - 1 - i];
}

extern "C" __global__ void reverse_in_static_shared(int* values) {
  __shared__ int staged[64];
  staged[threadIdx.x] = values[threadIdx.x];
  __syncthreads();
  values[threadIdx.x] = staged[63 - threadIdx.x];
}

extern "C" __global__ void greet(int number) { printf("hello %d\n", number); }
)";

using Ints = std::vector<int>;
constexpr std::size_t kInt = sizeof(int);

Ints counting(int count) {
  Ints values(count);
  std::iota(values.begin(), values.end(), 0);
  return values;
}

class DeviceTest : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    std::string why_none;
    if (GetParam() == "gpu" && list_gpus(&why_none).empty()) GTEST_SKIP() << why_none;
    device = GetParam() == "gpu" ? open_gpu(0) : open_simulator();
  }

  void TearDown() override {
    for (void* memory : allocations) device->release(memory, nullptr);
  }

  std::unique_ptr<Module> load(toolchain::Output output = toolchain::Output::cubin) const {
    if (device->is_simulator()) {
      return device->load(toolchain::compile_for_simulator(
          kSource,
          {"add_position", "reverse_in_dynamic_shared", "reverse_in_static_shared", "greet"}));
    }
    return device->load(
        toolchain::compile_for_gpu(kSource, device->limits().capability, output).image);
  }

  int* allocate(std::size_t count) {
    return static_cast<int*>(allocations.emplace_back(device->allocate(count * kInt, nullptr)));
  }

  int* upload(const Ints& values) {
    int* memory = allocate(values.size());
    device->upload(memory, values.data(), values.size() * kInt, nullptr);
    return memory;
  }

  Ints download(const int* memory, std::size_t count) const {
    Ints values(count);
    device->download(values.data(), memory, count * kInt, nullptr);
    return values;
  }

  template <class... Arguments>
  static void launch(Kernel& kernel, const LaunchShape& shape, Arguments... arguments) {
    std::array<void*, sizeof...(Arguments)> pointers = {&arguments...};
    kernel.launch(shape, pointers.data(), nullptr);
  }

  std::unique_ptr<Device> device;
  std::vector<void*> allocations;
};

TEST_P(DeviceTest, HasItsArchitecturesLimits) {
  const DeviceLimits& actual = device->limits();
  const DeviceLimits listed = limits_of_architecture("sm_" + std::to_string(actual.capability));
  EXPECT_EQ(actual.threads_per_multiprocessor, listed.threads_per_multiprocessor);
  EXPECT_EQ(actual.blocks_per_multiprocessor, listed.blocks_per_multiprocessor);
  EXPECT_EQ(actual.shared_per_block, listed.shared_per_block);
  EXPECT_EQ(actual.shared_per_multiprocessor, listed.shared_per_multiprocessor);
  EXPECT_EQ(actual.shared_reserved_per_block, listed.shared_reserved_per_block);
  EXPECT_FALSE(actual.name.empty());
}

TEST_P(DeviceTest, AllocationsAreAlignedAndNeverNull) {
  for (const std::size_t count : {0, 0, 1, 3, 65, 100'001}) {
    const int* memory = allocate(count);
    EXPECT_NE(memory, nullptr);
    EXPECT_EQ(reinterpret_cast<std::uintptr_t>(memory) % 256, 0) << count;
  }
}

TEST(Simulator, RunningOutOfMemoryIsExplainedAndSurvived) {
  // Never on a GPU, where asking for more than is free can harm its other users.
  const std::unique_ptr<Device> device = open_simulator();
  const auto everything = static_cast<std::size_t>(device->limits().memory);
  for (const std::size_t bytes : {everything + 1, std::numeric_limits<std::size_t>::max()}) {
    EXPECT_TRUE(throws_error([&] { device->allocate(bytes, nullptr); }, Error::Kind::device,
                             {"out of", std::to_string(bytes), "free"}));
    const int sent = 7;
    int received = 0;
    void* memory = device->allocate(sizeof sent, nullptr);
    device->upload(memory, &sent, sizeof sent, nullptr);
    device->download(&received, memory, sizeof sent, nullptr);
    device->release(memory, nullptr);
    EXPECT_EQ(received, sent);
  }
}

TEST_P(DeviceTest, AnUploadsSourceMayChangeAtOnce) {
  Ints values = counting(1 << 20);
  const int* memory = upload(values);
  values.assign(values.size(), -1);
  EXPECT_TRUE(download(memory, values.size()) == counting(1 << 20));
}

TEST_P(DeviceTest, NoBytesMeansNothingIsTouched) {
  device->upload(nullptr, nullptr, 0, nullptr);
  device->download(nullptr, nullptr, 0, nullptr);
  device->zero(nullptr, 0, nullptr);
  device->copy(nullptr, 8, nullptr, 4, 0, 3, nullptr);
  device->copy(nullptr, 8, nullptr, 4, 4, 0, nullptr);
  EXPECT_NO_THROW(device->wait(nullptr));
}

TEST_P(DeviceTest, ZeroesOnlyWhatItIsAsked) {
  int* memory = upload({1, 2, 3, 4});
  device->zero(memory + 1, 2 * kInt, nullptr);
  EXPECT_EQ(download(memory, 4), Ints({1, 0, 0, 4}));
}

TEST_P(DeviceTest, CopiesRowsAndLeavesThePadding) {
  const int* from = upload({1, 2, 3, 4, 5, 6});
  const auto copied = [&](std::size_t to_pitch, std::size_t from_pitch, std::size_t rows) {
    int* to = upload(Ints(6, 0));
    device->copy(to, to_pitch * kInt, from, from_pitch * kInt, 2 * kInt, rows, nullptr);
    return download(to, 6);
  };
  EXPECT_EQ(copied(2, 2, 3), Ints({1, 2, 3, 4, 5, 6}));
  EXPECT_EQ(copied(3, 3, 2), Ints({1, 2, 0, 4, 5, 0}));
  EXPECT_EQ(copied(4, 3, 2), Ints({1, 2, 0, 0, 4, 5}));
  EXPECT_EQ(copied(0, 0, 1), Ints({1, 2, 0, 0, 0, 0}));
}

TEST_P(DeviceTest, CopiesMillionsOfShortRows) {
  constexpr int kRows = 3'000'000;
  int* to = allocate(kRows);
  device->copy(to, kInt, upload(counting(2 * kRows)), 2 * kInt, kInt, kRows, nullptr);
  Ints evens = counting(kRows);
  for (int& value : evens) value *= 2;
  EXPECT_TRUE(download(to, kRows) == evens);
}

TEST_P(DeviceTest, LaunchesOverThreeAxes) {
  constexpr int kThreads = (2 * 3 * 4) * (8 * 3 * 2);
  const auto module = load();
  int* values = upload(Ints(kThreads, 5));
  launch(module->kernel("add_position"), {.grid = {2, 3, 4}, .block = {8, 3, 2}}, values, 10);
  Ints expected = counting(kThreads);
  for (int& value : expected) value = 5 + 10 * value;
  EXPECT_EQ(download(values, kThreads), expected);
}

TEST_P(DeviceTest, OptsInToAllOfSharedMemoryAndNoMore) {
  const auto bytes = static_cast<std::uint32_t>(device->limits().shared_per_block);
  const int count = static_cast<int>(bytes / kInt);
  const auto module = load();
  Kernel& reverse = module->kernel("reverse_in_dynamic_shared");
  const Ints before = counting(count);
  int* values = upload(before);

  const LaunchShape too_much = {.block = {128, 1, 1}, .shared_bytes = bytes + 16};
  EXPECT_TRUE(throws_error([&] { launch(reverse, too_much, values, count); }, Error::Kind::device,
                           {"reverse_in_dynamic_shared", "shared memory"}));
  launch(reverse, {.block = {128, 1, 1}, .shared_bytes = bytes}, values, count);
  EXPECT_TRUE(download(values, count) == Ints(before.rbegin(), before.rend()));
}

TEST_P(DeviceTest, ReportsAKernelsStaticSharedMemory) {
  EXPECT_EQ(load()->kernel("reverse_in_static_shared").resources().static_shared_bytes, 64 * kInt);
}

TEST_P(DeviceTest, WaitingFlushesWhatKernelsPrinted) {
  const auto module = load();
  testing::internal::CaptureStdout();
  launch(module->kernel("greet"), {.block = {2, 1, 1}}, 42);
  device->wait(nullptr);
  EXPECT_EQ(testing::internal::GetCapturedStdout(), "hello 42\nhello 42\n");
}

TEST_P(DeviceTest, TimingRunsTheWorkOnce) {
  const auto module = load();
  Kernel& kernel = module->kernel("add_position");
  int* values = upload({0, 0, 0});
  EXPECT_GT(device->time([&] { launch(kernel, {.block = {3, 1, 1}}, values, 1); }, nullptr), 0);
  EXPECT_EQ(download(values, 3), Ints({0, 1, 2}));
}

TEST_P(DeviceTest, MistakesAreErrorsThatNameTheirCause) {
  EXPECT_TRUE(throws_error([&] { device->load("not an image"); }, Error::Kind::device, {}));
  const auto module = load();
  EXPECT_TRUE(throws_error([&] { module->kernel("absent"); }, Error::Kind::device, {"absent"}));
  EXPECT_TRUE(throws_error([&] { launch(module->kernel("greet"), {.block = {2048, 1, 1}}, 0); },
                           Error::Kind::device, {"greet", "2048"}));
  EXPECT_NO_THROW(device->wait(nullptr));
}

TEST_P(DeviceTest, WorksFromManyFreshThreads) {
  const auto module = load();
  const auto work = [&](int scale) {
    int* values = static_cast<int*>(device->allocate(3 * kInt, nullptr));
    device->zero(values, 3 * kInt, nullptr);
    launch(module->kernel("add_position"), {.block = {3, 1, 1}}, values, scale);
    Ints result = download(values, 3);
    device->release(values, nullptr);
    return result;
  };
  std::array<std::future<Ints>, 8> results;
  for (int at = 0; at < 8; ++at) results[at] = std::async(std::launch::async, work, at);
  for (int at = 0; at < 8; ++at) EXPECT_EQ(results[at].get(), Ints({0, at, 2 * at}));
}

using GpuTest = DeviceTest;

TEST_P(GpuTest, LoadsPtx) {
  const auto module = load(toolchain::Output::ptx);
  int* values = upload({1, 1});
  launch(module->kernel("add_position"), {.block = {2, 1, 1}}, values, 4);
  EXPECT_EQ(download(values, 2), Ints({1, 5}));
  EXPECT_GT(module->kernel("add_position").resources().registers, 0);
}

TEST_P(GpuTest, CopiesRowsFurtherApartThanTheLargestPitch) {
  constexpr std::size_t kPitch = (std::size_t{1} << 29) + 1;  // Past 2 GiB.
  int* far = allocate(kPitch + 1);
  device->copy(far, kPitch * kInt, upload({8, 9}), kInt, kInt, 2, nullptr);
  EXPECT_EQ(download(far, 1), Ints{8});
  EXPECT_EQ(download(far + kPitch, 1), Ints{9});
}

TEST_P(GpuTest, LeavesTheCallersContextAlone) {
  void* driver = dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD);
  const auto current_context = reinterpret_cast<int (*)(void**)>(dlsym(driver, "cuCtxGetCurrent"));
  ASSERT_NE(current_context, nullptr);
  const auto context_after_use = [&] {
    download(upload({1}), 1);
    void* context = driver;
    current_context(&context);
    return context;
  };
  EXPECT_EQ(std::async(std::launch::async, context_after_use).get(), nullptr);
}

std::string name_of(const testing::TestParamInfo<std::string>& info) { return info.param; }

INSTANTIATE_TEST_SUITE_P(On, DeviceTest, testing::Values("simulator", "gpu"), name_of);
INSTANTIATE_TEST_SUITE_P(On, GpuTest, testing::Values("gpu"), name_of);

TEST(Gpus, AnAbsentOneIsExplained) {
  std::string why_none;
  const int count = static_cast<int>(list_gpus(&why_none).size());
  EXPECT_EQ(count == 0, !why_none.empty());
  const std::string cause = count == 0 ? why_none : "there is no GPU " + std::to_string(count);
  EXPECT_TRUE(throws_error([&] { open_gpu(count); }, Error::Kind::device, {cause}));
}

}  // namespace
}  // namespace heddle
