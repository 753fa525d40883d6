// The cost of calls whose kernels are compiled already.

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <future>
#include <heddle/jit.hpp>
#include <numeric>

#include "baseline.hpp"
#include "measure.hpp"

namespace jit_bench {
namespace {

using Floats = std::vector<float>;
using heddle::Array;

constexpr const char* kVectorAdd = "fn vector_add(x: f32[n], y: f32[n]) = x + y;";
/// Its kernel checks a subscript, so its calls need a fault record.
constexpr const char* kAddGathered =
    "fn add_gathered(x: f32[n], y: f32[n], at: i32[n]) -> (z: f32[n]) { z[i] = x[i] + y[at[i]]; }";
constexpr int kShortLength = 1024;
constexpr double kMebibyte = 1 << 20;

template <class T>
Array<T> counting_on_gpu(const heddle::Extents& extents) {
  Array<T> array(extents, heddle::Memory::device, heddle::Target::gpu());
  std::vector<T> values(array.size());
  std::iota(values.begin(), values.end(), 0);
  array.copy_from(values);
  check_cuda(cudaDeviceSynchronize());
  return array;
}

/// Enqueues `call` many times, and waits.
template <class Call>
Work repeated(int count, cudaStream_t stream, Call call) {
  return [=] {
    for (int i = 0; i < count; ++i) call();
    check_cuda(cudaGetLastError());
    heddle::check(stream);
  };
}

double free_device_mebibytes() {
  std::size_t free = 0;
  std::size_t total = 0;
  check_cuda(cudaMemGetInfo(&free, &total));
  return static_cast<double>(free) / kMebibyte;
}

double resident_host_mebibytes() {
  double pages = 0;
  double resident_pages = 0;
  std::ifstream("/proc/self/statm") >> pages >> resident_pages;
  return resident_pages * static_cast<double>(sysconf(_SC_PAGESIZE)) / kMebibyte;
}

/// One thread's stream and data. Each call adds to `total` in place, so none can go missing.
struct Caller {
  OwnedStream stream = create_stream();
  Array<float> total = counting_on_gpu<float>({kShortLength});
  Array<float> step = counting_on_gpu<float>({kShortLength});
  Array<int> at = counting_on_gpu<int>({kShortLength});
  Array<float> spare = counting_on_gpu<float>({kShortLength});

  void require_total_after(int calls) const {
    const Floats values = total.to_vector(stream.get());
    for (int i = 0; i < kShortLength; ++i)
      require(values[i] == static_cast<float>(i * (calls + 1)), "a thread's total is wrong");
  }
};

double time_on_threads(std::vector<Caller>& callers, const std::function<void(Caller&)>& work) {
  return milliseconds_of([&] {
    std::vector<std::future<void>> threads;
    threads.reserve(callers.size());
    for (Caller& caller : callers)
      threads.push_back(std::async(std::launch::async, work, std::ref(caller)));
    for (std::future<void>& thread : threads) thread.get();
  });
}

void measure_loop(const char* title, const char* heat_source) {
  constexpr int kSteps = 10'000;
  constexpr int kSide = 128;
  const std::string source = fmt::format(R"(
    fn heat(start: f32[h, w], steps: i32) -> (u: f32[h, w]) {{
      u = start;
      for t < steps {{
        u[i, j] += 0.2 * (u.clamp[i - 1, j] + u.clamp[i + 1, j] + u.clamp[i, j - 1] +
                          u.clamp[i, j + 1] - 4 * u[i, j]) + {};
      }}
    }})",
                                         heat_source);
  const OwnedStream stream = create_stream();
  const heddle::Function plain = heddle::jit(source, {.replay_loops = false}).on(stream.get());
  const heddle::Function replayed = heddle::jit(source).on(stream.get());
  const Array<float> start = counting_on_gpu<float>({kSide, kSide});
  Array<float> first = counting_on_gpu<float>({kSide, kSide});
  Array<float> second = counting_on_gpu<float>({kSide, kSide});
  const std::vector<double> times =
      race({repeated(1, stream.get(), [&] { plain(start, kSteps, first); }),
            repeated(1, stream.get(), [&] { replayed(start, kSteps, second); })},
           5);
  require(first.to_vector() == second.to_vector(), "replaying a loop changes its result");
  fmt::print("  {:26} {:8.2f} {:8.2f}   {:.2f} x faster\n", title, times[0] * 1000 / kSteps,
             times[1] * 1000 / kSteps, times[0] / times[1]);
}

}  // namespace

void measure_warm_calls() {
  constexpr int kCalls = 20'000;
  const OwnedStream owned = create_stream();
  cudaStream_t stream = owned.get();
  const heddle::Function add = heddle::jit(kVectorAdd).on(stream);
  const heddle::Function add_gathered = heddle::jit(kAddGathered).on(stream);
  const Array<float> x = counting_on_gpu<float>({kShortLength});
  const Array<int> at = counting_on_gpu<int>({kShortLength});
  Array<float> z = counting_on_gpu<float>({kShortLength});
  const auto view = [](auto* data) { return heddle::device_view(data, {kShortLength}); };

  const std::vector<double> times =
      race({repeated(kCalls, stream,
                     [&] { launch_add(x.data(), x.data(), z.data(), kShortLength, stream); }),
            repeated(kCalls, stream, [&] { add(x, x, z); }),
            repeated(kCalls, stream, [&] { add(view(x.data()), view(x.data()), view(z.data())); }),
            repeated(kCalls, stream, [&] { add_gathered(x, x, at, z); })},
           9);
  require(z.to_vector().back() == 2 * (kShortLength - 1), "a warm call's result is wrong");

  fmt::print("\nA warm call on device data, in microseconds\n");
  const std::vector<const char*> titles = {"bare launch", "arrays", "views", "checked subscripts"};
  for (std::size_t row = 0; row < titles.size(); ++row) {
    fmt::print("  {:26} {:8.2f}   {:.2f} x\n", titles[row], times[row] * 1000 / kCalls,
               times[row] / times[0]);
  }
  fmt::print("  at most 1.5 x: {}\n", verdict(std::ranges::max(times) <= 1.5 * times[0]));
}

void measure_host_to_host() {
  constexpr std::size_t kCount = std::size_t{1} << 28;
  constexpr std::size_t kBytes = kCount * sizeof(float);
  require(free_device_mebibytes() > 4 * kBytes / kMebibyte, "the GPU has less than 4 GiB free");
  Floats x(kCount);
  Floats y(kCount);
  for (std::size_t i = 0; i < kCount; ++i) {
    x[i] = static_cast<float>(i % 1'000'003);
    y[i] = static_cast<float>(i % 251);
  }
  Floats by_hand(kCount);
  Floats by_heddle(kCount);

  void* memory = nullptr;
  check_cuda(cudaMalloc(&memory, 3 * kBytes));
  const std::unique_ptr<float, cudaError_t (*)(void*)> owner(static_cast<float*>(memory), cudaFree);
  const auto copy_launch_copy = [device_x = owner.get(), &x, &y, &by_hand] {
    float* device_y = device_x + kCount;
    float* device_z = device_y + kCount;
    check_cuda(cudaMemcpy(device_x, x.data(), kBytes, cudaMemcpyHostToDevice));
    check_cuda(cudaMemcpy(device_y, y.data(), kBytes, cudaMemcpyHostToDevice));
    launch_add(device_x, device_y, device_z, kCount, nullptr);
    check_cuda(cudaMemcpy(by_hand.data(), device_z, kBytes, cudaMemcpyDeviceToHost));
  };
  const heddle::Function add = heddle::jit(kVectorAdd);
  const std::vector<double> times = race({copy_launch_copy, [&] { add(x, y, by_heddle); }}, 3);
  require(by_heddle == by_hand, "the host's sums differ");

  fmt::print("\nvector_add on 2^28 elements, host to host, in ms\n");
  fmt::print("  {:26} {:8.1f}\n", "copy, kernel, copy", times[0]);
  fmt::print("  {:26} {:8.1f}   {:.2f} x faster\n", "Heddle", times[1], times[0] / times[1]);
  fmt::print("  at least 3 x faster: {}\n", verdict(times[0] >= 3 * times[1]));
}

void measure_threads() {
  constexpr int kThreads = 8;
  constexpr int kRounds = 10;
  constexpr int kCallsEach = 100'000 / kThreads / kRounds;
  const heddle::Function add_gathered = heddle::jit(kAddGathered);
  std::vector<Caller> callers(kThreads);
  const auto launch = [](Caller& own) {
    repeated(kCallsEach, own.stream.get(), [&] {
      launch_add(own.step.data(), own.step.data(), own.spare.data(), kShortLength,
                 own.stream.get());
    })();
  };
  const auto call = [&](Caller& own) {
    const heddle::Function on_stream = add_gathered.on(own.stream.get());
    repeated(kCallsEach, own.stream.get(),
             [&] { on_stream(own.total, own.step, own.at, own.total); })();
  };

  fmt::print("\n8 threads on 8 streams. Each call takes scratch memory, launches and copies\n");
  fmt::print("  {:>8} {:>12} {:>12} {:>12} {:>16}\n", "calls", "bare us", "Heddle us", "host MiB",
             "GPU MiB free");
  for (int round = 1; round <= kRounds; ++round) {
    const double bare_ms = time_on_threads(callers, launch);
    const double heddle_ms = time_on_threads(callers, call);
    for (const Caller& caller : callers) caller.require_total_after(round * kCallsEach);
    constexpr int kCalls = kThreads * kCallsEach;
    fmt::print("  {:8} {:12.2f} {:12.2f} {:12.1f} {:16.1f}\n", round * kCalls,
               bare_ms * 1000 / kCalls, heddle_ms * 1000 / kCalls, resident_host_mebibytes(),
               free_device_mebibytes());
  }
  fmt::print("  every result is right\n");
}

void measure_loops() {
  fmt::print("\n10,000 steps on a grid of 128 x 128, in microseconds a step\n");
  fmt::print("  {:26} {:>8} {:>8}\n", "", "launches", "graphs");
  measure_loop("the same step each time", "0.5");
  measure_loop("a step that uses its index", "f32(t % 7)");
}

}  // namespace jit_bench
