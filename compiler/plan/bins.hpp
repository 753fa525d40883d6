// Private bins: a block accumulates a scatter in shared memory, and then merges what it changed
// into the target. It holds all of a small target. Of a large one, such as a histogram for each
// row, it holds only what its tile can reach.
#pragma once

#include "plan/access.hpp"
#include "plan/passes.hpp"
#include "plan/plan.hpp"

namespace heddle::plan {

/// Bins take no more than this, unless the schedule asks for them.
constexpr std::int64_t kMostBinBytes = 32 << 10;

/// How much there is to gather, for each value of the indices that the bins follow.
struct BinChoice {
  BinAxes axes;
  double bins = 1;
  double updates = 1;

  bool follows(std::size_t kernel_axis) const { return is_followed(axes, kernel_axis); }
};

/// Nothing where bins would not pay, and the schedule asks for none.
std::optional<BinChoice> choose_bins(const ir::Op& kernel, const Mapping& mapping,
                                     const KernelAccesses& accesses, Estimates& estimates,
                                     const Context& context);

/// The number of values of the followed indices in one tile.
std::int64_t followed_points(const BinAxes& axes, const Mapping& mapping);

/// Sizes the bins of a kernel whose strategy is `private_bins`, now that its launch is settled.
void plan_bins(Kernel& kernel, const KernelAccesses& accesses);

}  // namespace heddle::plan
