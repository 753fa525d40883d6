// That the simulator runs kernels as a GPU does, and exposes the mistakes that a GPU may hide.

#include <cmath>
#include <numeric>
#include <set>
#include <thread>

#include "heddle/error.hpp"
#include "kernel_fixture.hpp"
#include "throws_error.hpp"

namespace heddle::test {
namespace {

const KernelSource kSource = {
    R"(
#include "heddle/device/run.cuh"
#include "heddle/device/shared.cuh"

extern "C" __global__ void __launch_bounds__(64) number(int* out) {
  const int block = (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
  const int thread = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
  const int id = block * blockDim.x * blockDim.y * blockDim.z + thread;
  out[id] += id;
}

extern "C" __global__ void talk(unsigned* out) {
  const unsigned t = threadIdx.x;
  const unsigned half = t % 32 < 16 ? 0xffff : 0xffff0000;
  const unsigned all[] = {
      __shfl_sync(~0u, t, 3, 8), __shfl_up_sync(~0u, t, 2, 8), __shfl_down_sync(~0u, t, 2, 8),
      __shfl_xor_sync(half, t, 5), __ballot_sync(half, t % 3 == 0),
      unsigned(__syncthreads_count(t % 3 == 0))};
  for (int i = 0; i < 6; ++i) out[6 * t + i] = all[i];
}

extern "C" __global__ void big_locals(int* out) {
  volatile int table[16384];
  for (int i = 0; i < 16384; ++i) table[i] = i + threadIdx.x;
  __syncthreads();
  out[threadIdx.x] = table[16383 - threadIdx.x] + table[0];
}

extern "C" __global__ void log_turns(int* log) {
  log[1 + atomicAdd(log, 1)] = blockIdx.x * blockDim.x + threadIdx.x;
}

extern "C" __global__ void read_left_without_barrier(int* out) {
  __shared__ int tile[64];
  tile[threadIdx.x] = threadIdx.x;
  out[threadIdx.x] = tile[threadIdx.x / 2];
}

template <class T>
__device__ T swap_shared(T value) {
  __shared__ T held;
  const T old = held;
  held = value;
  return old;
}

extern "C" __global__ void read_fresh_shared(float* out) {
  float* dynamic = reinterpret_cast<float*>(heddle::dynamic_shared());
  out[2 * blockIdx.x] = swap_shared(1.0f);
  out[2 * blockIdx.x + 1] = *dynamic;
  *dynamic = 1;
}

extern "C" __global__ void diverge(int how) {
  if (how == 0 && threadIdx.x < 40) __syncthreads();
  if (how == 1 && threadIdx.x < 40) __syncthreads();
  if (how == 1 && threadIdx.x >= 40) __syncthreads();
  if (how == 2 && threadIdx.x < 40) __shfl_xor_sync(~0u, 1, 1);
  if (how == 2) __syncthreads();
}

extern "C" __global__ void load_four(float* values, int at) {
  float run[4];
  heddle::load_run<16>(run, values + at);
  values[0] = run[3];
}

extern "C" __global__ void peek(const char* global, int at, int* out) {
  *out = at >= 0 ? global[at] : heddle::dynamic_shared()[-at];
}

extern "C" __global__ void greet(double x) { printf("%d: %.1f\n", threadIdx.x, x); }

#ifdef HEDDLE_SIMULATOR
// The C library has a function of this name.
extern "C" __global__ void y1(int* out) { *out = 7; }
#endif
)",
    {"number", "talk", "big_locals", "log_turns", "read_left_without_barrier", "read_fresh_shared",
     "diverge", "load_four", "peek", "greet", "y1"}};

void expect_error(const std::function<void()>& action,
                  std::initializer_list<std::string_view> phrases,
                  Error::Kind kind = Error::Kind::device) {
  EXPECT_TRUE(throws_error(action, kind, phrases));
}

using LikeAGpu = KernelTest<kSource>;

TEST_P(LikeAGpu, RunsEachThreadOnce) {
  std::vector<int> out(2 * 3 * 4 * 5 * 3 * 2);
  std::vector<int> wanted(out.size());
  std::iota(wanted.begin(), wanted.end(), 0);
  run("number", {.grid = {2, 3, 4}, .block = {5, 3, 2}}, out);
  EXPECT_EQ(out, wanted);
}

TEST_P(LikeAGpu, ShufflesAndVotes) {
  std::vector<unsigned> out(6 * 64);
  run("talk", shape(1, 64), out);
  const auto of_thread = [&](int t) { return std::vector(&out[6 * t], &out[6 * t] + 6); };
  EXPECT_EQ(of_thread(9), (std::vector<unsigned>{11, 9, 11, 12, 0x9249, 22}));
  EXPECT_EQ(of_thread(62), (std::vector<unsigned>{59, 60, 62, 59, 0x9249'0000, 22}));
}

TEST_P(LikeAGpu, KeepsLargeLocalArraysAcrossABarrier) {
  std::vector<int> out(8);
  run("big_locals", shape(1, 8), out);
  for (int t = 0; t < 8; ++t) EXPECT_EQ(out[t], 16383 + t);
}

INSTANTIATE_TEST_SUITE_P(On, LikeAGpu, every_target(), target_name);

class Simulator : public testing::Test {
 protected:
  void SetUp() override { reopen("HEDDLE_SIM_ORDER", "forward"); }

  void reopen(const char* variable, const std::string& value) {
    device_ = open_simulator_with(variable, value);
    module_ = load(*device_, kSource);
  }

  template <class... T>
  void run(const std::string& kernel, const LaunchShape& shape, T&&... values) {
    run_kernel(*device_, module_->kernel(kernel), shape, values...);
  }

  std::vector<int> turns(const std::string& order, int blocks, int threads) {
    reopen("HEDDLE_SIM_ORDER", order);
    std::vector<int> log(1 + blocks * threads);
    run("log_turns", shape(blocks, threads), log);
    return {log.begin() + 1, log.end()};
  }

  std::unique_ptr<Device> device_;
  std::unique_ptr<Module> module_;
};

TEST_F(Simulator, TakesThreadsAndBlocksInTheChosenOrder) {
  EXPECT_EQ(turns("forward", 2, 3), std::vector({0, 1, 2, 3, 4, 5}));
  EXPECT_EQ(turns("reverse", 2, 3), std::vector({5, 4, 3, 2, 1, 0}));
  const std::vector<int> seeded = turns("1", 6, 12);
  EXPECT_EQ(std::set(seeded.begin(), seeded.end()).size(), 72U);
  EXPECT_EQ(seeded, turns("1", 6, 12));
  EXPECT_NE(seeded, turns("2", 6, 12));
}

TEST_F(Simulator, ShowsAMissingBarrierInOneOrder) {
  std::vector<int> out(64);
  run("read_left_without_barrier", shape(1, 64), out);
  EXPECT_EQ(out[41], 20);
  reopen("HEDDLE_SIM_ORDER", "reverse");
  run("read_left_without_barrier", shape(1, 64), out);
  EXPECT_NE(out[41], 20);
}

TEST_F(Simulator, FreshMemoryHoldsGarbage) {
  std::vector<float> out(6);
  run("read_fresh_shared", {.grid = {3, 1, 1}, .shared_bytes = 4}, out);
  for (const float value : out) EXPECT_TRUE(std::isnan(value));

  std::vector<double> fresh(5);
  device_->download(fresh.data(), device_->allocate(40, nullptr), 40, nullptr);
  for (const double value : fresh) EXPECT_TRUE(std::isnan(value));
}

TEST_F(Simulator, ReportsWhatOnlySomeThreadsReachAndThenWorksOn) {
  expect_error([&] { run("diverge", shape(1, 64), 0); },
               {"kernel 'diverge'", "only some threads reach a barrier", "thread 40 has ended"});
  expect_error([&] { run("diverge", shape(1, 64), 1); }, {"barrier", "but thread 40 waits at"});
  expect_error([&] { run("diverge", shape(1, 64), 2); }, {"reach a shuffle: thread 32 waits at"});
  EXPECT_NO_THROW(run("diverge", shape(3, 40), 2));
}

TEST_F(Simulator, ReportsAMisalignedRunAndThenWorksOn) {
  std::vector<float> values = {0, 1, 2, 3, 4, 5, 6, 7};
  expect_error([&] { run("load_four", shape(1, 2), values, 1); }, {"misaligned access of 16"});
  run("load_four", shape(1, 2), values, 4);
  EXPECT_EQ(values[0], 7);
}

TEST_F(Simulator, RefusesLaunchesPastTheLimits) {
  const auto refused = [&](const LaunchShape& shape, std::string_view why) {
    expect_error([&] { run("diverge", shape, -1); }, {why});
  };
  refused({.grid = {0, 1, 1}}, "grid x is 0");
  refused({.grid = {1, 65536, 1}}, "grid y is 65536");
  refused({.grid = {1, 1, 65536}}, "grid z is 65536");
  refused({.block = {32, 33, 1}}, "threads per block is 1056");
  refused({.block = {1, 1, 65}}, "block z is 65");

  reopen("HEDDLE_SIM_ARCH", "sm_75");
  EXPECT_EQ(device_->limits().name, "simulator");
  EXPECT_NO_THROW(run("diverge", {.shared_bytes = 65536}, -1));
  refused({.shared_bytes = 65537}, "shared memory is 65537");
  expect_error([&] { run("read_left_without_barrier", {.shared_bytes = 65536}, nullptr); },
               {"shared memory is 65792"});
}

TEST_F(Simulator, RunsOutOfMemory) {
  reopen("HEDDLE_SIM_MEMORY", "1000");
  void* first = device_->allocate(600, nullptr);
  EXPECT_EQ(reinterpret_cast<std::uintptr_t>(first) % 256, 0U);
  expect_error([&] { device_->allocate(401, nullptr); }, {"401 bytes wanted, 400 bytes free"});
  device_->release(first, nullptr);
  EXPECT_NE(device_->allocate(1000, nullptr), nullptr);
  EXPECT_NE(device_->allocate(0, nullptr), nullptr);
}

TEST_F(Simulator, RefusesBadSettingsImagesAndNames) {
  expect_error([] { open_simulator_with("HEDDLE_SIM_ORDER", "up"); }, {"HEDDLE_SIM_ORDER is 'up'"},
               Error::Kind::usage);
  expect_error([] { open_simulator_with("HEDDLE_SIM_MEMORY", "4G"); }, {"number of bytes"},
               Error::Kind::usage);
  expect_error([&] { module_->kernel("absent"); }, {"no kernel 'absent'"});
  expect_error([&] { device_->load(".version 8.0"); }, {"not a shared object"});
  const std::string image = toolchain::compile_for_simulator(kSource.text, kSource.kernels);
  expect_error([&] { device_->load(image.substr(0, image.size() / 2)); }, {"not a whole"});
}

TEST_F(Simulator, CopiesPitchedRows) {
  auto* memory = static_cast<char*>(device_->allocate(14, nullptr));
  device_->upload(memory, "ab.cd.ef------", 14, nullptr);
  device_->copy(memory + 8, 2, memory, 3, 2, 3, nullptr);
  device_->zero(memory + 13, 1, nullptr);
  char text[14];
  device_->download(text, memory, 14, nullptr);
  EXPECT_STREQ(text, "ab.cd.efabcde");
}

TEST_F(Simulator, Prints) {
  testing::internal::CaptureStdout();
  run("greet", shape(1, 2), 2.5);
  device_->wait(nullptr);
  EXPECT_EQ(testing::internal::GetCapturedStdout(), "0: 2.5\n1: 2.5\n");
}

TEST_F(Simulator, CallsAKernelRatherThanItsNamesakeInTheCLibrary) {
  std::vector<int> out(1);
  run("y1", shape(1, 1), out);
  EXPECT_EQ(out[0], 7);
}

TEST_F(Simulator, TakesLaunchesFromSeveralHostThreads) {
  const auto launch_often = [&] {
    for (int i = 0; i < 50; ++i) {
      std::vector<unsigned> out(6 * 64);
      run("talk", shape(1, 64), out);
      EXPECT_EQ(out.back(), 22U);
    }
  };
  const std::jthread other(launch_often);
  launch_often();
}

TEST_F(Simulator, LetsAddressSanitizerSeeOverreads) {
#ifdef __SANITIZE_ADDRESS__
  std::vector<char> bytes(5);
  std::vector<int> out(1);
  run("peek", {.shared_bytes = 5}, bytes, 4, out);
  run("peek", {.shared_bytes = 5}, bytes, -4, out);
  EXPECT_DEATH(run("peek", {.shared_bytes = 5}, bytes, 5, out), "heap-buffer-overflow");
  EXPECT_DEATH(run("peek", {.shared_bytes = 5}, bytes, -5, out), "heap-buffer-overflow");
#else
  GTEST_SKIP() << "needs a build with AddressSanitizer";
#endif
}

}  // namespace
}  // namespace heddle::test
