// Calls inside the caller's CUDA graph, which is made with the runtime API. They need a GPU.

#include <cuda_runtime_api.h>

#include <functional>

#include "jit_fixture.hpp"

namespace heddle::test {
namespace {

class Capture : public testing::Test {
 protected:
  void SetUp() override {
    if (!has_gpu()) GTEST_SKIP() << "there is no GPU";
    ASSERT_EQ(cudaStreamCreateWithFlags(&stream_, cudaStreamNonBlocking), cudaSuccess);
  }

  void TearDown() override {
    if (instance_ != nullptr) cudaGraphExecDestroy(instance_);
    if (stream_ != nullptr) cudaStreamDestroy(stream_);
  }

  Stream stream() const { return stream_; }

  /// The function outlives the graph.
  Function compile(std::string_view source) {
    return functions_.emplace_back(jit(source).on(stream_));
  }

  template <class T = float>
  Array<T> on_gpu(const std::vector<T>& values) const {
    Array<T> array({values.size()}, Memory::device);
    array.copy_from(values, stream_);
    check(stream_);
    return array;
  }

  /// In the strictest mode, which any call that might wait would spoil.
  void capture(const std::function<void()>& calls) {
    ASSERT_EQ(cudaStreamBeginCapture(stream_, cudaStreamCaptureModeGlobal), cudaSuccess);
    EXPECT_NO_THROW(calls());
    cudaGraph_t graph = nullptr;
    ASSERT_EQ(cudaStreamEndCapture(stream_, &graph), cudaSuccess);
    EXPECT_EQ(cudaGraphInstantiate(&instance_, graph, 0), cudaSuccess);
    cudaGraphDestroy(graph);
  }

  void replay() const { EXPECT_EQ(cudaGraphLaunch(instance_, stream_), cudaSuccess); }

 private:
  std::vector<Function> functions_;
  cudaStream_t stream_ = nullptr;
  cudaGraphExec_t instance_ = nullptr;
};

TEST_F(Capture, TakesAFirstCallAndRunsOnlyWhenReplayed) {
  const Function twice = compile("fn f(x: f32[n]) = 2 * x;");
  Array<float> x = on_gpu({1, 2, 3});
  Array<float> y = on_gpu({0, 0, 0});
  capture([&] { twice(x, y); });
  EXPECT_EQ(y.to_vector(stream()), (Floats{0, 0, 0}));
  replay();
  EXPECT_EQ(y.to_vector(stream()), (Floats{2, 4, 6}));
  x.copy_from(Floats{4, 5, 6}, stream());
  replay();
  EXPECT_EQ(y.to_vector(stream()), (Floats{8, 10, 12}));
}

TEST_F(Capture, TakesScratchMemoryAndLongLoops) {
  const Function rotate = compile(R"(
    fn f(x: f32[n]) -> (u: f32[n]) {
      u = x;
      for t < 100 { u[i] = u.wrap[i + 1] + 1; }
    })");
  Array<float> u = on_gpu({1, 2, 3});
  rotate(u, u);
  capture([&] { rotate(u, u); });
  replay();
  replay();
  EXPECT_EQ(u.to_vector(stream()), (Floats{301, 302, 303}));
}

TEST_F(Capture, LeavesAReplaysFaultToTheNextCheck) {
  const Function gather =
      compile("fn f(x: f32[n], at: i32[m]) -> (y: f32[m]) {\n y[i] = x[at[i]];\n}");
  const Array<float> x = on_gpu({5, 6, 7});
  Array<int> at = on_gpu<int>({0, 3});
  Array<float> y = on_gpu({0, 0});
  capture([&] { gather(x, at, y); });
  for (int round = 0; round < 2; ++round) {
    check(stream());
    replay();
    EXPECT_ERROR("<source>:2:", check(stream()));
  }
  at.copy_from(std::vector{2, 0}, stream());
  replay();
  EXPECT_EQ(y.to_vector(stream()), (Floats{7, 5}));
}

TEST_F(Capture, SurvivesTheCallsThatItRefuses) {
  const Function halve =
      compile("fn f(x: f32[n]) -> (y: f32[n]) {\n y = x;\n while max(y) > 1 { y = y / 2; }\n}");
  const Function twice = compile("fn f(x: f32[n]) = 2 * x;");
  const Array<float> x = on_gpu({1, 2, 3});
  Array<float> y = on_gpu({0, 0, 0});
  Floats on_host(3);
  capture([&] {
    EXPECT_ERROR("<source>:3:", halve(x, y));
    EXPECT_ERROR("'x' is on the host", twice(on_host, y));
    EXPECT_ERROR("is on the host", twice(x, on_host));
    EXPECT_ERROR("while a graph captures it", check(stream()));
    EXPECT_ERROR("a copy from the host", y.copy_from(on_host, stream()));
    twice(x, y);
  });
  replay();
  EXPECT_EQ(y.to_vector(stream()), (Floats{2, 4, 6}));
}

TEST_F(Capture, ReadsWhatWasCopiedWithoutAStream) {
  const Function last = compile("fn f(x: f32[n]) = x.clamp[n - 1];");
  Array<float> x({2'000'000}, Memory::device);
  Array<float> y({}, Memory::device);
  capture([&] { last(x, y); });
  for (const float value : counting(20, 1)) {
    x.copy_from(Floats(x.size(), value));
    EXPECT_EQ(cudaStreamQuery(nullptr), cudaSuccess);
    replay();
    EXPECT_EQ(y.to_vector(stream()), Floats{value});
  }
}

}  // namespace
}  // namespace heddle::test
