// What a kernel takes of a multiprocessor, as far as the planner can tell.
#pragma once

#include "plan/plan.hpp"

namespace heddle::plan {

/// The 32-bit registers that hold these scalars.
int words_of(const ir::Values& values);

/// An estimate: the CUDA compiler has the last word.
int estimate_registers(const Kernel& kernel);
/// The most that each thread of a block so large can have.
int register_limit(const DeviceLimits& target, std::int64_t threads);
/// By the occupancy model, with the estimated registers.
int resident_blocks(const Kernel& kernel, const DeviceLimits& target);

/// A kernel that needs nearly 128 registers loses a quarter of its warps or more to a few too many,
/// which the CUDA compiler takes unless told not to.
void bound_registers(Kernel& kernel, const DeviceLimits& target);

/// What threads need to exchange the totals of these reductions or scans through `slots` slots.
/// Combiners that need as many bytes share them.
std::int64_t exchange_bytes(const std::vector<const ir::Op*>& ops, std::int64_t slots);
/// The static shared memory of the kernel's collective reductions and scans.
std::int64_t scratch_bytes(const ir::Op& kernel, const Mapping& mapping);
/// That, and all that the kernel declares.
std::int64_t shared_bytes_of(const Kernel& kernel);

}  // namespace heddle::plan
