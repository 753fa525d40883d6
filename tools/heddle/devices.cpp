#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "commands.hpp"
#include "heddle/device.hpp"

namespace heddle::cli {
namespace {

constexpr int kKiB = 1024;
constexpr std::int64_t kMiB = std::int64_t{1} << 20;

nlohmann::ordered_json describe_as_json(std::size_t ordinal, const DeviceLimits& gpu) {
  return {{"ordinal", ordinal},
          {"name", gpu.name},
          {"capability", gpu.capability},
          {"multiprocessors", gpu.multiprocessors},
          {"memory", gpu.memory},
          {"l2_cache", gpu.l2_cache},
          {"shared_per_block", gpu.shared_per_block},
          {"shared_per_multiprocessor", gpu.shared_per_multiprocessor},
          {"constant_memory", gpu.constant_memory},
          {"registers_per_multiprocessor", gpu.registers_per_multiprocessor},
          {"threads_per_block", gpu.threads_per_block},
          {"threads_per_multiprocessor", gpu.threads_per_multiprocessor},
          {"blocks_per_multiprocessor", gpu.blocks_per_multiprocessor},
          {"warp_size", gpu.warp_size}};
}

void print_gpu(std::size_t ordinal, const DeviceLimits& gpu) {
  fmt::print("gpu:{}  {}\n", ordinal, gpu.name);
  fmt::print("  capability       sm_{}\n", gpu.capability);
  fmt::print("  SMs              {}\n", gpu.multiprocessors);
  fmt::print("  memory           {} MiB, with {} KiB of L2 cache\n", gpu.memory / kMiB,
             gpu.l2_cache / kKiB);
  fmt::print("  shared memory    {} KiB a block, {} KiB an SM\n", gpu.shared_per_block / kKiB,
             gpu.shared_per_multiprocessor / kKiB);
  fmt::print("  constant memory  {} KiB\n", gpu.constant_memory / kKiB);
  fmt::print("  registers        {} an SM\n", gpu.registers_per_multiprocessor);
  fmt::print("  threads          {} a warp, {} a block, {} an SM\n", gpu.warp_size,
             gpu.threads_per_block, gpu.threads_per_multiprocessor);
  fmt::print("  blocks           {} an SM\n", gpu.blocks_per_multiprocessor);
}

}  // namespace

void devices(const Options& options) {
  std::string why_none;
  const std::vector<DeviceLimits> gpus = list_gpus(&why_none);
  if (options.json) {
    auto list = nlohmann::ordered_json::array();
    for (std::size_t i = 0; i < gpus.size(); ++i) list.push_back(describe_as_json(i, gpus[i]));
    fmt::print("{}\n", list.dump());
    return;
  }
  if (gpus.empty()) fmt::print("No GPU: {}\n--device cpu and --device sim need none.\n", why_none);
  for (std::size_t i = 0; i < gpus.size(); ++i) print_gpu(i, gpus[i]);
}

}  // namespace heddle::cli
