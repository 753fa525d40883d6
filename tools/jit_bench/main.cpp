// Times heddle::jit on a GPU, each figure beside its baseline.
// Usage: jit_bench [first-result] [warm-call] [host-to-host] [threads] [loops]

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <stdexcept>

#include "measure.hpp"

namespace jit_bench {

void require(bool holds, const std::string& what) {
  if (!holds) throw std::runtime_error(what);
}

void check_cuda(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
}

OwnedStream create_stream() {
  cudaStream_t stream = nullptr;
  check_cuda(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  return {stream, cudaStreamDestroy};
}

double milliseconds_of(const Work& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  const auto elapsed = std::chrono::steady_clock::now() - start;
  return std::chrono::duration<double, std::milli>(elapsed).count();
}

double median_of(std::vector<double> values) {
  std::ranges::sort(values);
  return values.at(values.size() / 2);
}

std::vector<double> race(const std::vector<Work>& rivals, int rounds) {
  for (const Work& rival : rivals) rival();
  std::vector<std::vector<double>> times(rivals.size());
  for (int round = 0; round < rounds; ++round) {
    for (std::size_t at = 0; at < rivals.size(); ++at)
      times[at].push_back(milliseconds_of(rivals[at]));
  }
  std::vector<double> medians(rivals.size());
  std::ranges::transform(times, medians.begin(), median_of);
  return medians;
}

const char* verdict(bool is_met) { return is_met ? "met" : "MISSED"; }

namespace {

struct Part {
  std::string name;
  Work measure;
};

std::vector<Part> choose_parts(const std::vector<std::string>& names) {
  std::vector<Part> parts = {{"first-result", [] { measure_first_results(HEDDLE_EXAMPLES); }},
                             {"warm-call", measure_warm_calls},
                             {"host-to-host", measure_host_to_host},
                             {"threads", measure_threads},
                             {"loops", measure_loops}};
  for (const std::string& name : names) {
    require(std::ranges::count(parts, name, &Part::name) > 0,
            "'" + name + "' is not first-result, warm-call, host-to-host, threads or loops");
  }
  std::erase_if(parts, [&](const Part& part) {
    return !names.empty() && std::ranges::count(names, part.name) == 0;
  });
  return parts;
}

bool succeeds(const Work& work) {
  try {
    work();
    std::fflush(stdout);
    return true;
  } catch (const std::exception& error) {
    fmt::print(stderr, "jit_bench: error: {}\n", error.what());
    return false;
  }
}

}  // namespace
}  // namespace jit_bench

int main(int argc, char** argv) {
  using namespace jit_bench;
  std::vector<Part> parts;
  bool is_right = succeeds([&] {
    const std::vector<Part> chosen = choose_parts({argv + 1, argv + argc});
    check_cuda(cudaSetDevice(0));  // It creates the context.
    cudaDeviceProp properties{};
    check_cuda(cudaGetDeviceProperties(&properties, 0));
    fmt::print("{}\n", std::string(properties.name));
    parts = chosen;
  });
  for (const Part& part : parts) is_right = succeeds(part.measure) && is_right;
  return is_right ? 0 : 1;
}
