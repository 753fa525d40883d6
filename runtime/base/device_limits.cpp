#include "heddle/device_limits.hpp"

#include <array>

#include "heddle/error.hpp"

namespace heddle {
namespace {

struct Architecture {
  int capability;
  // Per multiprocessor, and true of every GPU of the architecture.
  int threads;
  int blocks;
  int shared_kib;
  // A typical GPU.
  int multiprocessors;
  int l2_mib;
  int memory_gib;
};

// clang-format off
constexpr auto kArchitectures = std::to_array<Architecture>({
    // sm threads blocks shared  SMs   L2  memory
    {  75,   1024,    16,    64,  40,   4,     16},  // T4
    {  80,   2048,    32,   164, 108,  40,     80},  // A100
    {  86,   1536,    16,   100,  82,   6,     24},  // RTX 3090
    {  87,   1536,    16,   164,  16,   4,     64},  // Jetson AGX Orin
    {  88,   1536,    16,   100,  12,   1,     12},  // An embedded Ampere
    {  89,   1536,    24,   100, 128,  72,     24},  // RTX 4090
    {  90,   2048,    32,   228, 132,  50,     80},  // H100
    { 100,   2048,    32,   228, 148, 126,    180},  // B200
    { 103,   2048,    32,   228, 148, 126,    270},  // B300
    { 110,   1536,    24,   228,  20,  32,    128},  // Jetson AGX Thor
    { 120,   1536,    24,   100, 170,  96,     32},  // RTX 5090
    { 121,   1536,    24,   100,  48,  24,    128},  // DGX Spark
});
// clang-format on

std::string name_of(const Architecture& architecture) {
  return "sm_" + std::to_string(architecture.capability);
}

DeviceLimits limits_of(const Architecture& architecture) {
  const int shared = architecture.shared_kib * 1024;
  const int reserved = architecture.capability >= 80 ? 1024 : 0;
  return {
      .name = name_of(architecture),
      .capability = architecture.capability,
      .multiprocessors = architecture.multiprocessors,
      .threads_per_multiprocessor = architecture.threads,
      .blocks_per_multiprocessor = architecture.blocks,
      .shared_per_block = shared - reserved,
      .shared_per_multiprocessor = shared,
      .shared_reserved_per_block = reserved,
      .l2_cache = std::int64_t{architecture.l2_mib} << 20,
      .memory = std::int64_t{architecture.memory_gib} << 30,
  };
}

}  // namespace

DeviceLimits limits_of_architecture(std::string_view architecture) {
  std::string known;
  for (const Architecture& candidate : kArchitectures) {
    if (name_of(candidate) == architecture) return limits_of(candidate);
    if (!known.empty()) known += ", ";
    known += name_of(candidate);
  }
  throw Error(Error::Kind::usage, "unknown architecture '" + std::string(architecture) +
                                      "'; the known ones are " + known);
}

}  // namespace heddle
