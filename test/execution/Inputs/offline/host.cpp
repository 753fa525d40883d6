// Calls four libraries from `heddle build --library` as a user's program would. All values are
// small whole numbers, so every result is exact.

#include <cuda_runtime.h>

#include <exception>
#include <iostream>
#include <string>
#include <utility>
#include <vector>

#include "../on_device.hpp"
#include "halve.h"
#include "pick.h"
#include "row_sums.h"
#include "symmetric.h"

namespace {

using Floats = std::vector<float>;

void expect_failure(heddle_status status, const std::string& place, const std::string& words) {
  const std::string message = status.message;
  expect(status.code == 1 && message.find(place) != std::string::npos &&
             message.find(words) != std::string::npos,
         "'" + message + "' holds '" + place + "' and '" + words + "'");
}

Floats pattern(int count) {
  Floats values(count);
  for (int at = 0; at < count; ++at) values[at] = static_cast<float>(at % 7);
  return values;
}

class Graph {
 public:
  template <class Calls>
  Graph(cudaStream_t stream, const Calls& calls) : stream_(stream) {
    check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    calls();
    check(cudaStreamEndCapture(stream, &graph_));
    check(cudaGraphInstantiate(&runnable_, graph_));
  }
  Graph(const Graph&) = delete;
  ~Graph() {
    cudaGraphExecDestroy(runnable_);
    cudaGraphDestroy(graph_);
  }

  void run() const { check(cudaGraphLaunch(runnable_, stream_)); }

 private:
  cudaStream_t stream_;
  cudaGraph_t graph_ = nullptr;
  cudaGraphExec_t runnable_ = nullptr;
};

Floats plus_transpose(const Floats& a, int n) {
  Floats sum(a.size());
  for (int at = 0; at < n * n; ++at) sum[at] = a[at] + a[at % n * n + at / n];
  return sum;
}

/// The first call of the process is a captured one, in place, with scratch memory.
void test_capture(cudaStream_t stream) {
  constexpr int kSide = 300;
  const Floats start = pattern(kSide * kSide);
  const OnDevice a(start);
  const Graph graph(
      stream, [&] { hd::symmetric({a.data(), kSide, kSide}, {a.data(), kSide, kSide}, stream); });
  expect(a.values() == start, "a capture runs nothing");
  graph.run();
  graph.run();
  expect(a.values() == plus_transpose(plus_transpose(start, kSide), kSide), "a graph runs twice");
}

void test_overlap(cudaStream_t stream) {
  constexpr int kSide = 1024;
  const Floats start = pattern(kSide * kSide);
  const OnDevice a(start);
  expect(hd_symmetric(a.data(), kSide, a.data(), stream).code == 0, "a call in place succeeds");
  expect(a.values() == plus_transpose(start, kSide), "it gives the out-of-place answer");
}

/// Shapes on both sides of each guard, at aligned and misaligned addresses.
void test_variants(cudaStream_t stream) {
  const std::vector<std::pair<int, int>> shapes = {{0, 4},     {3, 0},    {5000, 3}, {70, 256},
                                                   {70, 257},  {70, 260}, {9, 4096}, {9, 4100},
                                                   {3, 32768}, {3, 32772}};
  for (const auto& [h, w] : shapes) {
    const Floats values = pattern(h * w);
    Floats expected(h);
    float expected_total = 0;
    for (int at = 0; at < h * w; ++at) expected[at / w] += values[at];
    for (const float sum : expected) expected_total += sum;
    for (const int offset : {4, 1}) {
      const OnDevice x(values, offset);
      const OnDevice sums(Floats(h, -1), offset);
      const OnDevice total(Floats{-1});
      hd::row_sums({x.data(), h, w}, {sums.data(), h}, total.data(), stream);
      expect(sums.values() == expected && total.values()[0] == expected_total,
             "the sums of " + std::to_string(h) + " rows of " + std::to_string(w) + " are right");
    }
  }
}

void test_faults(cudaStream_t stream) {
  const OnDevice x(Floats{10, 20, 30});
  const OnDevice at(std::vector{2, 7});
  const OnDevice y(Floats(2));
  const auto pick = [&] { return hd_pick(x.data(), at.data(), 3, 2, y.data(), stream); };
  expect_failure(pick(), "programs.hd:8:", " 7 ");

  const Graph graph(stream, [&] { expect(pick().code == 0, "a checked read can be captured"); });
  graph.run();
  expect_failure(heddle_check_graphs(stream), "programs.hd:8:", " 7 ");
  at.set({2, 0});
  graph.run();
  expect(heddle_check_graphs(stream).code == 0, "a fault is reported once");
  expect(y.values() == Floats{30, 10}, "the graph works after a fault");
}

void test_wait(cudaStream_t stream) {
  const OnDevice u(Floats{8, 4});
  const auto halve = [&] { return hd_halve(u.data(), 2, u.data(), stream); };
  const Graph graph(stream, [&] { expect_failure(halve(), "programs.hd:12:", "cannot capture"); });
  expect(halve().code == 0 && u.values() == Floats{1, 0.5}, "it runs outside a capture");
}

}  // namespace

int main() try {
  cudaStream_t stream = nullptr;
  check(cudaStreamCreate(&stream));
  for (const auto test : {test_capture, test_overlap, test_variants, test_faults, test_wait})
    test(stream);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
