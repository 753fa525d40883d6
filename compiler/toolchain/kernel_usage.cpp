// Reads ptxas's report, which for each kernel goes:
//
//   ptxas info    : Compiling entry function 'blur' for 'sm_90'
//   ptxas info    : Function properties for blur
//       8 bytes stack frame, 4 bytes spill stores, 4 bytes spill loads
//   ptxas info    : Used 32 registers, used 1 barriers, 400 bytes smem
//
// A function that was not inlined has properties of its own, which may follow.

#include "toolchain/kernel_usage.hpp"

#include <algorithm>
#include <charconv>

#include "toolchain/nvrtc.hpp"

namespace heddle::toolchain {
namespace {

/// The number before the first `unit` in `text`, or 0 if there is none.
int number_before(std::string_view text, std::string_view unit) {
  const std::size_t end = text.find(unit);
  if (end == std::string_view::npos) return 0;
  const std::size_t start = text.substr(0, end).find_last_not_of("0123456789") + 1;
  int number = 0;
  std::from_chars(text.data() + start, text.data() + end, number);
  return number;
}

KernelUsage parse_usage(std::string_view report) {
  return {
      .registers = number_before(report, " registers"),
      .static_shared_bytes = number_before(report, " bytes smem"),
      .stack_bytes = std::max(number_before(report, " bytes stack frame"),
                              number_before(report, " bytes cumulative stack size")),
      .spill_store_bytes = number_before(report, " bytes spill stores"),
      .spill_load_bytes = number_before(report, " bytes spill loads"),
  };
}

}  // namespace

std::map<std::string, KernelUsage> kernel_usage(std::string_view source, int capability) {
  constexpr std::string_view kHeading = "Compiling entry function '";
  const std::string log = assembler_report(source, capability);

  std::map<std::string, KernelUsage> usage;
  for (std::size_t heading = log.find(kHeading); heading != std::string::npos;) {
    const std::size_t start = heading + kHeading.size();
    heading = log.find(kHeading, start);
    const std::string_view report = std::string_view(log).substr(start, heading - start);
    usage.emplace(report.substr(0, report.find('\'')), parse_usage(report));
  }
  return usage;
}

}  // namespace heddle::toolchain
