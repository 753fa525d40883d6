// How a built executable moves its values, on a mock of the CUDA runtime. Host code stands in for
// the generated launcher.

#include <gtest/gtest.h>

#include <algorithm>
#include <atomic>
#include <numeric>
#include <span>

#include "heddle/launcher_executable.hpp"
#include "mock_cuda_runtime.hpp"
#include "throws_error.hpp"

namespace heddle::test {
namespace {

using Long = std::int64_t;

constexpr Long kWidth = 3;
/// With a result of the same shape, these make 48 MB and 144 MB.
constexpr Long kRowsForChunks = 1'000'003;
constexpr Long kRowsForSlices = 3'000'001;
constexpr Long kFactor = 5;

Extent extent_of(int size, Long offset = 0) {
  return {.evaluate = [=](const Sizes& sizes) { return sizes[size] + offset; }};
}

Port port(std::vector<Extent> shape) { return {.type = DType::i64, .shape = std::move(shape)}; }

std::span<const Long> elements_of(const HostArray& array) {
  return {reinterpret_cast<const Long*>(array.data()), static_cast<std::size_t>(array.count())};
}

HostArray counting(const Shape& shape, Long first) {
  HostArray array(DType::i64, shape);
  auto* elements = reinterpret_cast<Long*>(array.data());
  std::iota(elements, elements + array.count(), first);
  return array;
}

/// fn f(a: i64, x: i64[h, w], bias: i64[w]) -> (y: i64[h, w]) { y[i, j] = a * x[i, j] + bias[j]; }
void scale_rows(const LauncherArguments& call) {
  launch_on_mock(call.stream, [call] {
    const Long width = call.sizes[1];
    for (Long at = 0; at < call.sizes[0] * width; ++at) {
      call.result<Long>(0)[at] =
          call.scalar<Long>(0) * call.array<Long>(1)[at] + call.array<Long>(2)[at % width];
    }
  });
}

class ExecutableCall : public testing::Test {
 protected:
  void SetUp() override {
    const Port matrix = port({extent_of(0), extent_of(1)});
    program.signature = {.parameters = {port({}), matrix, port({extent_of(1)})},
                         .results = {matrix}};
    program.independent_rows = IndependentRows{.size = 0, .is_cut_into = {false, true, false}};
    program.launch = [this](const LauncherArguments& call) {
      ++launches;
      scale_rows(call);
    };
  }

  void TearDown() override {
    cudaStreamSynchronize(nullptr);
    EXPECT_EQ(gpu.live_objects, 0);
    EXPECT_EQ(cudaGetLastError(), cudaSuccess);
    gpu = {};
  }

  std::vector<HostArray> call(Long height, Long width = kWidth) const {
    const std::vector<HostArray> values = {counting({}, kFactor), counting({height, width}, 0),
                                           counting({width}, 100)};
    return call_built_program(program, *cudart::open_device(), values, {height, width});
  }

  void expect_scaled_rows(Long height) const {
    const std::vector<HostArray> results = call(height);
    ASSERT_EQ(results.at(0).shape(), (Shape{height, kWidth}));
    for (Long at = 0; const Long found : elements_of(results[0])) {
      if (found != kFactor * at + 100 + at % kWidth) FAIL() << "element " << at << " is " << found;
      ++at;
    }
  }

  MockGpu& gpu = mock_gpu();
  BuiltProgram program;
  std::atomic<int> launches = 0;
};

TEST_F(ExecutableCall, CopiesSmallAndEmptyArraysDirectly) {
  expect_scaled_rows(1001);
  expect_scaled_rows(0);
  EXPECT_EQ(call(kRowsForSlices, 0).at(0).shape(), (Shape{kRowsForSlices, 0}));
  EXPECT_EQ(launches, 3);
  EXPECT_EQ(gpu.pinned_bytes_copied, 0);
}

TEST_F(ExecutableCall, MovesLargeArraysThroughPinnedChunks) {
  expect_scaled_rows(kRowsForChunks);
  EXPECT_EQ(launches, 1);
  EXPECT_EQ(gpu.pageable_bytes_copied, kWidth * sizeof(Long));
}

TEST_F(ExecutableCall, RunsIndependentRowsInSlices) {
  expect_scaled_rows(kRowsForSlices);
  EXPECT_EQ(launches, 12);  // Of 2^18 rows each.
  EXPECT_EQ(gpu.pageable_bytes_copied, kWidth * sizeof(Long));
}

TEST_F(ExecutableCall, RunsOtherProgramsWhole) {
  program.independent_rows.reset();
  expect_scaled_rows(kRowsForSlices);
  EXPECT_EQ(launches, 1);
}

TEST_F(ExecutableCall, SlicesBesideAnEmptyResult) {
  program.signature.results.push_back(port({extent_of(0), extent_of(1, -kWidth)}));
  expect_scaled_rows(kRowsForSlices);
  EXPECT_GT(launches, 1);
}

TEST_F(ExecutableCall, ThrowsTheFaultOfASlice) {
  program.launch = [this](const LauncherArguments& call) {
    if (++launches == 5) throw SourceError("f.hd:1:2: error: index 7");
    scale_rows(call);
  };
  EXPECT_TRUE(throws_error([&] { call(kRowsForSlices); }, Error::Kind::program, {"index 7"}));
}

TEST_F(ExecutableCall, LeavesANegativeExtentToTheProgram) {
  program.signature.results.push_back(port({extent_of(0), extent_of(1, -kWidth - 1)}));
  program.launch = [](const LauncherArguments&) { throw SourceError("f.hd:1:2: error: negative"); };
  EXPECT_TRUE(throws_error([&] { call(kRowsForSlices); }, Error::Kind::program, {"f.hd:1:2"}));
}

TEST_F(ExecutableCall, DownloadsWhatAFilterKept) {
  program.independent_rows.reset();
  program.signature.results = {{.type = DType::i64, .shape = {extent_of(1)}, .filtered = true}};
  program.launch = [](const LauncherArguments& call) {
    launch_on_mock(call.stream, [call] {
      std::copy_n(call.array<Long>(2) + 1, 2, call.result<Long>(0));
      *call.count(0) = 2;
    });
  };
  EXPECT_TRUE(std::ranges::equal(elements_of(call(1).at(0)), std::vector<Long>{101, 102}));
}

TEST_F(ExecutableCall, FailsAsADeviceWithoutAGpuOrItsMemory) {
  gpu.free_bytes = 1000;
  EXPECT_TRUE(throws_error([&] { call(kRowsForSlices); }, Error::Kind::device, {"out of device"}));
  gpu.device_count = 0;
  EXPECT_TRUE(throws_error([&] { call(1); }, Error::Kind::device, {"there is no GPU"}));
}

}  // namespace
}  // namespace heddle::test
