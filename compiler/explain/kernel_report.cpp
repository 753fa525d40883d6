// One kernel's source, placements, launch and traffic.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "explain/parts.hpp"
#include "plan/requests.hpp"

namespace heddle::explain {
namespace {

using ir::Op;
using ir::Value;

std::int64_t to_count(double estimate) {
  constexpr double kLargest = 0x1p62;
  return static_cast<std::int64_t>(std::min(std::ceil(estimate), kLargest));
}

std::vector<SourceLine> source_of(const Op& kernel) {
  std::map<std::pair<std::string, int>, const SourceFile*> places;
  const auto add = [&](const Op& op) {
    const SourceFile* file = op.location.file;
    for (int line = op.location.line(); line <= file->line_at(op.location.end); ++line)
      places[{file->name(), line}] = file;
  };
  add(kernel);
  ir::walk(*kernel.body, add);
  std::vector<SourceLine> lines;
  for (const auto& [place, file] : places) lines.push_back(source_line(*file, place.second));
  return lines;
}

/// With the reads that have no address: through the hardware's filter, and into a stream.
std::vector<plan::Access> accesses_of(const Op& kernel) {
  std::vector<plan::Access> accesses = plan::KernelAccesses(kernel).all();
  ir::walk(*kernel.body, [&](const Op& op) {
    if (op.kind == ir::OpKind::sample) accesses.push_back({&op, op.operands[0]});
  });
  if (const Op* loop = plan::stream_loop(kernel)) {
    for (const Value* array : loop->operands) {
      if (!is_defined_in(array, *kernel.body)) accesses.push_back({loop, array});
    }
  }
  return accesses;
}

ArrayPlacement staged_placement(const plan::Stage& stage) {
  std::set<ir::Space> spaces = plan::placement_of(stage.array).spaces;
  spaces.insert(stage.space);
  std::vector<std::string_view> words;
  for (const ir::Space space : spaces) words.push_back(ir::name_of(space));
  return {label_or_name(stage.array), fmt::to_string(fmt::join(words, ", ")), describe(stage),
          stage.reason};
}

ArrayPlacement direct_placement(const plan::Access& access) {
  const plan::Placement placement = plan::placement_of(access.array);
  std::vector<std::string_view> words;
  for (const ir::Space space : placement.spaces) {
    const bool is_staging = space == ir::Space::shared || space == ir::Space::registers;
    if (!is_staging) words.push_back(ir::name_of(space));
  }
  if (!words.empty()) {
    return {label_or_name(access.array), fmt::to_string(fmt::join(words, ", ")), "",
            placement.reason()};
  }
  return {label_or_name(access.array), "global", "",
          access.is_write() ? "the kernel writes it" : "by default, it is read where it lies"};
}

ArrayPlacement placement_for(const plan::Access& access, const plan::Kernel& kernel) {
  for (const plan::Stage& stage : kernel.stages) {
    if (stage.reads.contains(access.op)) return staged_placement(stage);
  }
  if (!access.is_write() || !kernel.bins) return direct_placement(access);
  return {label_or_name(access.array), "shared",
          fmt::format("{} bins of {} in each block", kernel.bins->capacity,
                      heddle::name_of(kernel.bins->type)),
          kernel.bins->reason};
}

std::vector<ArrayPlacement> placements_of(const plan::Kernel& kernel,
                                          const std::vector<plan::Access>& accesses) {
  std::vector<ArrayPlacement> placements;
  std::set<std::pair<const Value*, std::string>> seen;
  for (const plan::Access& access : accesses) {
    ArrayPlacement next = placement_for(access, kernel);
    if (seen.emplace(access.array, next.detail).second) placements.push_back(std::move(next));
  }
  return placements;
}

std::vector<std::int64_t> grid_of(const lower::Kernel& kernel, plan::Estimates& estimates) {
  std::vector<std::int64_t> grid;
  for (const lower::GridDimension& dimension : kernel.grid) {
    const std::int64_t tiles =
        to_count(estimates.length(dimension.range) / static_cast<double>(dimension.tile));
    const bool is_fixed = dimension.fixed > 0 && tiles > 0;
    grid.push_back(std::min(is_fixed ? dimension.fixed : tiles, dimension.most));
  }
  grid.resize(3, 1);
  return grid;
}

double times_run(const Op& op, const Op& kernel, plan::Estimates& estimates) {
  double count = 1;
  for (const Op* inner = &op; inner != &kernel; inner = inner->parent->parent)
    count *= estimates.points(*inner->parent);
  return count;
}

/// As if the caches were perfect: no element moves twice.
std::int64_t bytes_moved(const Op& kernel, const std::vector<plan::Access>& accesses, bool writes,
                         plan::Estimates& estimates) {
  std::map<const Value*, double> touches;
  for (const plan::Access& access : accesses) {
    if (access.is_write() == writes && !is_defined_in(access.array, *kernel.body))
      touches[access.array] += times_run(*access.op, kernel, estimates);
  }
  double bytes = 0;
  for (const auto& [array, count] : touches)
    bytes += std::ceil(std::min(count, estimates.elements(array))) * size_of(array->type);
  return to_count(bytes);
}

}  // namespace

KernelReport report_kernel(const lower::Kernel& kernel, const plan::Plan& plan, std::string name,
                           const toolchain::KernelUsage& usage) {
  const Op& op = *kernel.plan->op;
  const std::vector<plan::Access> accesses = accesses_of(op);
  plan::Estimates estimates(plan.function, plan.specialization);
  KernelReport report{.name = std::move(name),
                      .source = source_of(op),
                      .strategy = describe_strategy(kernel.plan->mapping),
                      .placements = placements_of(*kernel.plan, accesses),
                      .launch = describe_launch(*kernel.plan),
                      .block = {kernel.block.begin(), kernel.block.end()},
                      .grid = grid_of(kernel, estimates),
                      .threads = static_cast<int>(kernel.plan->mapping.threads()),
                      .usage = usage,
                      .dynamic_shared_bytes = kernel.dynamic_shared_bytes,
                      .bytes_read = bytes_moved(op, accesses, false, estimates),
                      .bytes_written = bytes_moved(op, accesses, true, estimates)};
  for (const Value* result : op.results) report.writes.push_back(label_or_name(result));
  report.occupancy =
      plan::occupancy(plan.target, report.threads, usage.registers, report.shared_bytes());
  return report;
}

}  // namespace heddle::explain
