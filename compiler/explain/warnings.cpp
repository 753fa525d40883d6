// What is likely to make a kernel slow.

#include <fmt/core.h>

#include <algorithm>

#include "explain/parts.hpp"
#include "plan/requests.hpp"

namespace heddle::explain {
namespace {

using ir::Value;
using plan::Access;

/// A smaller array stays in the first-level cache, however it is read.
constexpr double kLargeArrayBytes = 64 << 10;
constexpr double kLowOccupancy = 0.25;

/// The indices that differ between neighbouring threads: an axis, or each shared reduction's.
ir::Values fastest_indices(const plan::Kernel& kernel) {
  const plan::Mapping& mapping = kernel.mapping;
  for (const plan::Spread* spread : mapping.thread_dimensions()) {
    if (spread->threads == 1) continue;
    if (spread != &mapping.lanes) return {kernel.op->body->indices[spread - mapping.axes.data()]};
    ir::Values indices;
    for (const ir::Op* reduction : mapping.collectives)
      indices.push_back(reduction->body->indices[0]);
    return indices;
  }
  return {};
}

bool goes_to_global_memory(const Access& access, const plan::Kernel& kernel) {
  if (access.is_write()) return !kernel.bins;
  const plan::Placement placement = plan::placement_of(access.array);
  const auto serves = [&](const plan::Stage& stage) {
    return stage.reads.contains(access.op) &&
           (stage.space == ir::Space::shared || stage.is_computed);
  };
  return !placement.is_texture() && !placement.has(ir::Space::constant) &&
         std::ranges::none_of(kernel.stages, serves);
}

/// A last axis as short as a pixel's channels leaves no gaps between neighbouring threads.
Access without_channels(Access access) {
  constexpr std::int64_t kMostChannels = 4;
  if (access.address.size() < 2) return access;
  const std::optional<std::int64_t> channels = access.array->shape.back()->as_integer();
  if (channels && *channels <= kMostChannels) access.address.pop_back();
  return access;
}

void warn_of_uncoalesced_access(const plan::Kernel& kernel, const plan::Plan& plan,
                                std::vector<Warning>& warnings) {
  plan::KernelAccesses accesses(*kernel.op);
  plan::Estimates estimates(plan.function, plan.specialization);
  const ir::Values indices = fastest_indices(kernel);
  for (const Access& access : accesses.all()) {
    const double bytes = estimates.elements(access.array) * size_of(access.array->type);
    if (bytes <= kLargeArrayBytes || !goes_to_global_memory(access, kernel)) continue;
    for (const Value* index : indices) {
      if (!accesses.varies(access, index) || accesses.is_contiguous(access, index) ||
          accesses.is_contiguous(without_channels(access), index))
        continue;
      std::string message = fmt::format(
          "neighbouring threads, along '{}', {} elements of '{}' that need not be adjacent",
          index->name, access.is_write() ? "write" : "read", label_or_name(access.array));
      if (std::ranges::count(warnings, message, &Warning::message) == 0)
        warnings.push_back({"uncoalesced access", std::move(message)});
    }
  }
}

/// Occupancy costs nothing while the GPU holds the whole grid at once.
bool has_low_occupancy(const KernelReport& report, const DeviceLimits& target) {
  double blocks = 1;
  for (const std::int64_t count : report.grid) blocks *= static_cast<double>(count);
  return report.occupancy.fraction < kLowOccupancy &&
         blocks > report.occupancy.blocks_per_multiprocessor * target.multiprocessors;
}

std::string_view cure_for(plan::Occupancy::Limit limit) {
  switch (limit) {
    case plan::Occupancy::blocks: return "use a larger 'block'";
    case plan::Occupancy::shared_memory: return "use fewer 'items', or stage fewer arrays";
    default: return "use fewer 'items', or a smaller 'block'";
  }
}

}  // namespace

std::vector<Warning> find_warnings(const plan::Kernel& kernel, const plan::Plan& plan,
                                   const KernelReport& report) {
  std::vector<Warning> warnings;
  warn_of_uncoalesced_access(kernel, plan, warnings);
  for (const plan::Stage& stage : kernel.stages) {
    if (stage.bank_conflicts <= 1) continue;
    warnings.push_back({"bank conflicts",
                        fmt::format("a warp's read of '{}' in shared memory takes {} times as long",
                                    label_or_name(stage.array), stage.bank_conflicts)});
  }
  if (report.usage.spill_store_bytes > 0) {
    warnings.push_back(
        {"spills", fmt::format("each thread stores {} of registers to local memory; {}",
                               plan::describe_bytes(report.usage.spill_store_bytes),
                               cure_for(plan::Occupancy::registers))});
  }
  if (has_low_occupancy(report, plan.target)) {
    warnings.push_back(
        {"low occupancy",
         fmt::format("{:.0f}%, limited by {}; {}", 100 * report.occupancy.fraction,
                     name_of(report.occupancy.limit), cure_for(report.occupancy.limit))});
  }
  return warnings;
}

}  // namespace heddle::explain
