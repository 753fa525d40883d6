#include "plan/occupancy.hpp"

#include <limits>

namespace heddle::plan {
namespace {

constexpr int kUnlimited = std::numeric_limits<int>::max();

int round_up(int value, int step) { return (value + step - 1) / step * step; }

/// Each of four schedulers has its own part of the register file, which it gives to whole warps.
int blocks_by_registers(const DeviceLimits& device, int warps, int registers_per_thread) {
  constexpr int kSchedulers = 4;
  constexpr int kGranularity = 256;
  constexpr int kMostPerThread = 256;
  if (registers_per_thread <= 0) return kUnlimited;
  if (registers_per_thread > kMostPerThread) return 0;
  const int per_warp = round_up(registers_per_thread * device.warp_size, kGranularity);
  const int warps_per_scheduler = device.registers_per_multiprocessor / kSchedulers / per_warp;
  return warps_per_scheduler * kSchedulers / warps;
}

int blocks_by_shared_memory(const DeviceLimits& device, int shared_bytes) {
  if (shared_bytes > device.shared_per_block) return 0;
  const int granularity = device.capability >= 80 ? 128 : 256;
  const int per_block = round_up(shared_bytes + device.shared_reserved_per_block, granularity);
  return per_block <= 0 ? kUnlimited : device.shared_per_multiprocessor / per_block;
}

}  // namespace

Occupancy occupancy(const DeviceLimits& device, int threads_per_block, int registers_per_thread,
                    int shared_bytes) {
  if (threads_per_block < 1 || threads_per_block > device.threads_per_block) return {};
  const int warps = round_up(threads_per_block, device.warp_size) / device.warp_size;
  const int most_warps = device.threads_per_multiprocessor / device.warp_size;

  Occupancy result = {.blocks_per_multiprocessor = most_warps / warps};
  const auto restrict_to = [&](int blocks, Occupancy::Limit limit) {
    if (blocks >= result.blocks_per_multiprocessor) return;
    result.blocks_per_multiprocessor = blocks;
    result.limit = limit;
  };
  restrict_to(device.blocks_per_multiprocessor, Occupancy::blocks);
  restrict_to(blocks_by_registers(device, warps, registers_per_thread), Occupancy::registers);
  restrict_to(blocks_by_shared_memory(device, shared_bytes), Occupancy::shared_memory);
  result.fraction = static_cast<double>(result.blocks_per_multiprocessor * warps) / most_warps;
  return result;
}

}  // namespace heddle::plan
