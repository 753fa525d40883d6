#pragma once

#include "plan/requests.hpp"

namespace heddle::plan {

/// Indices of a kernel that become one, the last fastest.
struct AxisGroup {
  std::string name;
  ir::Values indices;
};

/// At most three groups, from the slowest. They keep apart the axes that the kernel treats
/// differently.
std::vector<AxisGroup> group_axes(const ir::Op& kernel, const LaunchRequest& request);

}  // namespace heddle::plan
