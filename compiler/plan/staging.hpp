#pragma once

#include <vector>

#include "plan/access.hpp"
#include "plan/plan.hpp"

namespace heddle::plan {

/// An array that a kernel is to read through shared memory or registers.
struct StageRequest {
  const ir::Value* array = nullptr;
  ir::Space space = ir::Space::shared;
  std::string reason;
  const ir::Directive* directive =
      nullptr;  ///< Null for a wish of the planner's, which may be dropped.
};

/// Adds the stages, and what they require of symbolic sizes, to a kernel that has its mapping.
void plan_stages(Kernel& kernel, std::vector<StageRequest> requests,
                 const KernelAccesses& accesses);

/// Sets the stage's pitch to the least that avoids bank conflicts, or leaves the fewest.
void pad_against_bank_conflicts(Stage& stage, const Kernel& kernel);

}  // namespace heddle::plan
