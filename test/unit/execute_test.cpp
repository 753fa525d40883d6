// What the host's steps ask of a device, which here only counts.

#include <gtest/gtest.h>

#include "jit/resident_call.hpp"
#include "throws_error.hpp"

namespace heddle {
namespace {

struct Counts {
  int launches = 0;
  int graphs = 0;
  int graph_launches = 0;
  int updates = 0;
  int others = 0;  ///< Allocations, copies and waits.
};

struct CountingKernel final : Kernel, Module {
  explicit CountingKernel(Counts& counts) : counts(counts) {}

  void launch(const LaunchShape&, void**, Stream) override { ++counts.launches; }
  KernelResources resources() const override { return {}; }
  int resident_blocks(int, std::uint32_t) override { return 1; }
  Kernel& kernel(const std::string&) override { return *this; }
  ConstantSymbol constant(const std::string&) override { return {}; }
  std::unique_ptr<ConstantLease> lease_constants(Stream) override { return nullptr; }

  Counts& counts;
};

struct CountingGraph final : Graph {
  explicit CountingGraph(Counts& counts) : counts(counts) { ++counts.graphs; }

  void update(std::size_t, const KernelCall&) override { ++counts.updates; }
  void launch(Stream) override { ++counts.graph_launches; }

  Counts& counts;
};

struct CountingDevice final : Device {
  const DeviceLimits& limits() const override { return h100; }
  bool is_simulator() const override { return false; }
  std::unique_ptr<Module> load(const std::string&) override {
    return std::make_unique<CountingKernel>(counts);
  }
  std::unique_ptr<Graph> create_graph(std::span<const KernelCall>) override {
    return std::make_unique<CountingGraph>(counts);
  }
  void* allocate(std::size_t bytes, Stream) override {
    ++counts.others;
    return operator new(bytes);
  }
  void release(void* memory, Stream) noexcept override { operator delete(memory); }
  void upload(void*, const void*, std::size_t, Stream) override { ++counts.others; }
  void download(void*, const void*, std::size_t, Stream) override { ++counts.others; }
  void copy(void*, std::size_t, const void*, std::size_t, std::size_t, std::size_t,
            Stream) override {
    ++counts.others;
  }
  void zero(void*, std::size_t, Stream) override { ++counts.others; }
  void wait(Stream) override { ++counts.others; }
  bool is_capturing(Stream) override { return captures; }
  void begin_range(const char* name) override { ranges.emplace_back(name); }
  void end_range() noexcept override {}

  // No test gets to these.
  void* allocate_managed(std::size_t, Stream) override { return nullptr; }
  void release_managed(void*, Stream) noexcept override {}
  void prefetch(const void*, std::size_t, Stream) override {}
  void* allocate_pinned(std::size_t) override { return nullptr; }
  void release_pinned(void*) noexcept override {}
  std::uint64_t bind_texture(const TextureRequest&, Stream) override { return 0; }
  void release_textures(Stream) override {}
  void start_upload(void*, const void*, std::size_t, Stream) override {}
  void start_download(void*, const void*, std::size_t, Stream) override {}
  bool is_pageable(const void*) override { return true; }
  double time(const std::function<void()>&, Stream) override { return 0; }
  Stream create_stream() override { return nullptr; }
  void destroy_stream(Stream) noexcept override {}
  std::unique_ptr<Event> create_event(bool) override { return nullptr; }
  void outside_capture(const std::function<void(Stream)>&) override {}

  DeviceLimits h100 = limits_of_architecture("sm_90");
  Counts counts;
  bool captures = false;
  std::vector<std::string> ranges;
};

/// Counts one call of a function of `x: f32[n]` to `y: f32[n]`, whose body starts on line 2.
Counts call(CountingDevice& device, const std::string& body, const ResidentOptions& options = {}) {
  const Program program =
      Program::from_text("folder/p.hd", "fn f(x: f32[n]) -> (y: f32[n]) {\n" + body + "}", {});
  ResidentCall resident(program, device, {HostArray(DType::f32, {8})}, {8}, options);
  device.counts = {};
  resident.launch();
  return device.counts;
}

/// The sum keeps the planner from merging steps.
constexpr const char* kLongLoop = "y = x; for t < 1000 { y[i] = sum(y[j] * x[i] for j < n); }";

TEST(Execution, OfAMapIsOneLaunchInRangesNamedAfterTheSource) {
  CountingDevice device;
  const Counts counts = call(device, "y = 2 * x;");
  EXPECT_EQ(counts.launches, 1);
  EXPECT_EQ(counts.others, 0);
  ASSERT_EQ(device.ranges.size(), 2);
  EXPECT_EQ(device.ranges[0], "f (p.hd:1)");
  EXPECT_TRUE(device.ranges[1].ends_with(" (p.hd:2)")) << device.ranges[1];
}

TEST(Execution, OfALongLoopReplaysOneGraphUnchanged) {
  CountingDevice device;
  const Counts counts = call(device, kLongLoop);
  EXPECT_LT(counts.launches, 100);
  EXPECT_EQ(counts.graphs, 1);
  EXPECT_GT(counts.graph_launches, 20);
  EXPECT_EQ(counts.updates, 0);
}

TEST(Execution, MakesNoGraphIfForbiddenOrCaptured) {
  CountingDevice device;
  EXPECT_EQ(call(device, kLongLoop, {.replays_loops = false}).graphs, 0);
  device.captures = true;
  const Counts counts = call(device, kLongLoop);
  EXPECT_EQ(counts.graphs, 0);
  EXPECT_GE(counts.launches, 1000);
}

TEST(Execution, RefusesCaptureBeforeAnyWorkIfTheHostMustWait) {
  CountingDevice device;
  device.captures = true;
  EXPECT_TRUE(throws_error([&] { call(device, "y = x + 1;\nwhile max(y) > 1 {\ny = y / 2;\n}"); },
                           Error::Kind::program, {"p.hd:3:", "cannot capture"}));
  EXPECT_EQ(device.counts.launches + device.counts.others, 0);
}

}  // namespace
}  // namespace heddle
