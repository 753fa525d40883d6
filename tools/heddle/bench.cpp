#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "call.hpp"
#include "device_choice.hpp"
#include "heddle/error.hpp"
#include "jit/resident_call.hpp"

namespace heddle::cli {
namespace {

constexpr double kLeastBatchMs = 20;
constexpr int kBatches = 7;
/// Ends the search for a long enough batch when a call gives the device no work.
constexpr int kMostCallsPerBatch = 1 << 16;

/// Times are for one call.
struct Timing {
  double median_ms = 0;
  double min_ms = 0;
  double max_ms = 0;
  int calls_per_batch = 0;
};

double time_batch(Device& device, ResidentCall& resident, int calls) {
  const auto enqueue = [&] {
    for (int i = 0; i < calls; ++i) resident.launch();
  };
  return device.time(enqueue, nullptr);
}

Timing measure(Device& device, ResidentCall& resident) {
  // The first call loads kernels and fills pools, and the search for a batch size raises the
  // clocks.
  resident.launch();
  device.wait(nullptr);
  int calls = 1;
  while (calls < kMostCallsPerBatch && time_batch(device, resident, calls) < kLeastBatchMs) {
    calls *= 2;
  }
  std::vector<double> times(kBatches);
  for (double& time : times) time = time_batch(device, resident, calls) / calls;
  std::ranges::sort(times);
  return {.median_ms = times[kBatches / 2],
          .min_ms = times.front(),
          .max_ms = times.back(),
          .calls_per_batch = calls};
}

std::size_t total_bytes(const std::vector<HostArray>& arrays) {
  std::size_t bytes = 0;
  for (const HostArray& array : arrays) bytes += array.byte_count();
  return bytes;
}

void report(const Call& call, const Device& device, const Timing& timing, std::size_t bytes,
            bool as_json) {
  const std::string& entry = call.program.signature().name;
  const double gb_per_s =
      timing.median_ms > 0 ? static_cast<double>(bytes) / (timing.median_ms * 1e6) : 0;
  if (as_json) {
    const nlohmann::ordered_json object = {{"entry", entry},
                                           {"device", device.limits().name},
                                           {"median_ms", timing.median_ms},
                                           {"min_ms", timing.min_ms},
                                           {"max_ms", timing.max_ms},
                                           {"bytes", bytes},
                                           {"gb_per_s", gb_per_s},
                                           {"batches", kBatches},
                                           {"calls_per_batch", timing.calls_per_batch}};
    fmt::print("{}\n", object.dump());
    return;
  }
  fmt::print("{} on {}\n", entry, device.limits().name);
  fmt::print("  median     {:.4f} ms a call\n", timing.median_ms);
  fmt::print("  spread     {:.4f} to {:.4f} ms, over {} batches of {}\n", timing.min_ms,
             timing.max_ms, kBatches, timing.calls_per_batch);
  fmt::print("  bandwidth  {:.1f} GB/s, for {} bytes of parameters and results\n", gb_per_s, bytes);
}

}  // namespace

void bench(const Options& options) {
  const DeviceChoice choice = parse_device_choice(options.device);
  if (choice.kind == DeviceChoice::Kind::cpu || choice.kind == DeviceChoice::Kind::sim) {
    throw Error(Error::Kind::usage,
                fmt::format("bench measures time on a GPU, so it cannot use --device {}; "
                            "'heddle run' can",
                            options.device));
  }
  const Call call(options);
  const std::unique_ptr<Device> device = open_gpu(choice.ordinal);
  ResidentCall resident(call.program, *device, call.arguments.values, call.arguments.sizes,
                        options.resident);
  const Timing timing = measure(*device, resident);
  const std::vector<HostArray> results = resident.results();

  if (options.verify) verify(call, results, options);
  call.outputs.save(results);
  report(call, *device, timing, total_bytes(call.arguments.values) + total_bytes(results),
         options.json);
}

}  // namespace heddle::cli
