#pragma once

#include <vector>

#include "plan/access.hpp"
#include "plan/passes.hpp"
#include "plan/requests.hpp"

namespace heddle::plan {

/// From this many rows of halo on, a stencil gains from a tile in shared memory.
constexpr std::int64_t kTallHalo = 6;
/// One thread can take all of an axis of a contraction that is no longer than this.
constexpr double kThinAxis = 16;

/// Whether threads go through this reduction, which stands directly in a kernel's body, together:
/// it is long, or the schedule names its index.
bool is_collective(const ir::Op& op, const LaunchRequest& request);
std::vector<const ir::Op*> collectives_of(const ir::Op& kernel, const LaunchRequest& request);

/// The planner's own choice, from how the kernel touches memory and from the GPU's limits.
Mapping choose_mapping(const ir::Op& kernel, const std::vector<const ir::Op*>& collectives,
                       Estimates& estimates, const Context& context);

/// Whether its reductions can be split over blocks. The parts need an axis of their own, or else
/// the first of three, if that has a block for each value.
bool can_split(const ir::Op& kernel, const Mapping& mapping);

/// Whether the kernel has all the axes and indices that the request gives numbers for.
bool suits(const LaunchRequest& request, const ir::Op& kernel);

/// Overrides what the schedule's `launch` line sets.
void apply_request(const LaunchRequest& request, const ir::Op& kernel,
                   const std::vector<const ir::Op*>& collectives, Mapping& mapping);

/// The most blocks of a product on tensor cores that share a multiprocessor.
constexpr int kMostProductBlocks = 2;
/// Fills in the main loop of a kernel whose strategy is `tensor_cores`.
void plan_product(Kernel& kernel, const Context& context);
/// Lets the boxes that move with a contraction's terms arrive in the background, where they can.
void overlap_copies(Kernel& kernel, const Context& context);

/// Chooses what a thread keeps of a row, and where, in a kernel that has its stages.
void keep_terms(Kernel& kernel, KernelAccesses& accesses, const DeviceLimits& target);

}  // namespace heddle::plan
