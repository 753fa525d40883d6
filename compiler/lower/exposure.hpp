#pragma once

#include "ir/walk.hpp"
#include "plan/plan.hpp"

namespace heddle::lower {

/// Whether the CUDA compiler may make an extremum of its result.
bool may_clamp(const ir::Op& op);

/// The values that may reach a comparison, where a clamp is unsafe: see heddle/device/opaque.cuh.
/// The CUDA compiler finds comparisons in shifts, conversions and much else, so that is any value
/// that goes further than into a subscript, a result array or an extremum.
ir::ValueSet exposed_values(const plan::Plan& plan);

}  // namespace heddle::lower
