#include <fmt/format.h>

#include <array>

#include "explain/report.hpp"
#include "plan/requests.hpp"
#include "support/diagnostics.hpp"

namespace heddle::explain {
namespace {

using Lines = std::vector<std::string>;
using plan::describe_bytes;

/// The heading goes beside the first line only.
std::string rows(std::string_view heading, const Lines& lines) {
  std::string text;
  for (const std::string& line : lines)
    text += fmt::format("  {:<11}{}\n", std::exchange(heading, ""), line);
  return text;
}

std::string row(std::string_view heading, const std::string& line) { return rows(heading, {line}); }

std::string describe(const SourceLine& line) {
  const std::size_t indent = std::min(line.text.find_first_not_of(" \t"), line.text.size());
  return fmt::format("{}:{}: {}", line.file, line.line, line.text.substr(indent));
}

std::string describe(const Fate& fate) { return fmt::format("{}: {}", fate.array, fate.reason); }

std::string describe(const ArrayPlacement& placement) {
  return fmt::format("{} {}: {}{}", placement.array, placement.space, placement.reason,
                     placement.detail.empty() ? "" : " (" + placement.detail + ")");
}

std::string describe(const Warning& warning) {
  return fmt::format("{}: {}", warning.kind, warning.message);
}

std::string describe(const std::pair<std::string, std::int64_t>& size) {
  return fmt::format("{} = {}", size.first, size.second);
}

Lines describe_each(const auto& items) {
  Lines lines;
  for (const auto& item : items) lines.push_back(describe(item));
  return lines;
}

std::string describe_heading(const Report& report) {
  std::string text =
      fmt::format("{} on {} with {} multiprocessors: {}\n", report.entry, report.architecture,
                  report.multiprocessors, count_of(report.kernels.size(), "kernel"));
  if (!report.fixed_sizes.empty())
    text += fmt::format("Fixed sizes: {}\n", fmt::join(describe_each(report.fixed_sizes), ", "));
  if (!report.typical_sizes.empty()) {
    text += fmt::format("Typical sizes: {} (fix them with --size)\n",
                        fmt::join(describe_each(report.typical_sizes), ", "));
  }
  return text;
}

std::string describe_resources(const KernelReport& kernel) {
  const toolchain::KernelUsage& usage = kernel.usage;
  const plan::Occupancy& occupancy = kernel.occupancy;
  return row("registers", fmt::format("{} a thread; {} spilled; {} of local memory",
                                      usage.registers, describe_bytes(usage.spill_store_bytes),
                                      describe_bytes(usage.stack_bytes))) +
         row("shared", describe_bytes(kernel.shared_bytes()) + " a block") +
         row("occupancy",
             fmt::format("{:.0f}%: {} a multiprocessor, limited by {}", 100 * occupancy.fraction,
                         count_of(occupancy.blocks_per_multiprocessor, "block"),
                         name_of(occupancy.limit)));
}

std::string describe_kernel(const KernelReport& kernel, bool has_typical_sizes) {
  const std::string_view caveat = has_typical_sizes ? ", for typical sizes" : "";
  std::string text = fmt::format("\nkernel {}\n", kernel.name);
  text += row("writes",
              kernel.writes.empty() ? "nothing" : fmt::to_string(fmt::join(kernel.writes, ", ")));
  text += rows("source", describe_each(kernel.source));
  text += row("strategy", kernel.strategy);
  text += rows("fused", describe_each(kernel.fused));
  text += rows("stored", describe_each(kernel.stored));
  text += rows("placement", describe_each(kernel.placements));
  text += row("launch", kernel.launch);
  text += row("grid", fmt::format("{} blocks of {} threads{}", fmt::join(kernel.grid, " x "),
                                  fmt::join(kernel.block, " x "), caveat));
  text += describe_resources(kernel);
  text += row("moves", fmt::format("{} read, {} written{}", describe_bytes(kernel.bytes_read),
                                   describe_bytes(kernel.bytes_written), caveat));
  for (const Warning& warning : kernel.warnings) text += row("warning", describe(warning));
  return text;
}

std::string describe_loop(const LoopReport& loop) {
  return fmt::format(
      "\nloop {}\n  each iteration: {}, {}, {}{}\n{}", describe(loop.source),
      count_of(loop.launches, "launch", "launches"),
      count_of(loop.possible_copies, "possible copy", "possible copies"),
      count_of(loop.host_waits, "host wait"),
      loop.inner_loops == 0 ? "" : ", and " + count_of(loop.inner_loops, "inner loop"),
      loop.steps.empty() ? "" : "  " + loop.steps + "\n");
}

}  // namespace

std::string_view name_of(plan::Occupancy::Limit limit) {
  constexpr std::array<std::string_view, 4> kLimits = {"threads", "blocks", "registers",
                                                       "shared memory"};
  return kLimits[limit];
}

std::string to_string(const Report& report) {
  std::string text = describe_heading(report);
  for (const KernelReport& kernel : report.kernels)
    text += describe_kernel(kernel, !report.typical_sizes.empty());
  for (const LoopReport& loop : report.loops) text += describe_loop(loop);
  if (!report.schedule_is_exact)
    text += "\nThe schedule below does not give quite the same file.\n";
  return text + "\n" + report.schedule;
}

}  // namespace heddle::explain
