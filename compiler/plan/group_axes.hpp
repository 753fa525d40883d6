#pragma once

#include "plan/requests.hpp"
#include "plan/sizes.hpp"

namespace heddle::plan {

/// Indices of a kernel that become one, the last fastest.
struct AxisGroup {
  std::string name;
  ir::Values indices;
  bool operator==(const AxisGroup&) const = default;
};

struct Grouping {
  /// At most three, from the slowest. They keep apart the axes that the kernel treats differently.
  std::vector<AxisGroup> groups;
  /// Reads that are out of order, and whose subscripts bound no box once axes have merged.
  std::vector<const ir::Op*> staged_reads;
  /// The groups' positions, from the slowest in the memory of those reads.
  std::vector<std::size_t> stage_order;
};

Grouping group_axes(const ir::Op& kernel, const LaunchRequest& request, Estimates& estimates);

}  // namespace heddle::plan
