// A permutation is a kernel that reads an array in another order than the one it writes in. Its
// tiles pass through shared memory, so that both sides move in long stretches.
#pragma once

#include "plan/access.hpp"
#include "plan/group_axes.hpp"

namespace heddle::plan {

struct Permutation {
  /// The kernel's indices from the fastest, in the order of the array that is read. It ends where
  /// a subscript is no longer one index plus an offset.
  ir::Values read_order;
  std::vector<const ir::Op*> reads;  ///< All that are out of order.
  /// Whether they can be staged over merged axes: they are few, alike and always made.
  bool allows_merging = false;
};

std::optional<Permutation> find_permutation(const ir::Op& kernel, Estimates& estimates);

/// Whether neighbouring points of the kernel find this read's elements far apart.
bool is_out_of_order(const Access& access, const ir::Op& kernel, KernelAccesses& accesses);

/// At most three groups, in the order of the result. Short axes merge with their neighbours, on
/// each side, into a long one.
std::vector<AxisGroup> group_for_permutation(const Permutation& permutation, const ir::Op& kernel,
                                             Estimates& estimates);

}  // namespace heddle::plan
