#pragma once

#include <map>
#include <string>

#include "plan/plan.hpp"

// The steps from IR to a plan, in the order in which make_plan takes them. A schedule's line that
// cannot be obeyed is thrown as a Diagnostic.

namespace heddle::plan {

/// Past this many terms, a float sum must be taken in parts.
constexpr std::int64_t kLongestSingleTotal = 16384;

/// Kernels are not joined past this many long reductions, since planning one takes their square.
constexpr int kMostReductions = 64;

struct Context {
  const Specialization& specialization;
  const DeviceLimits& target;
  std::map<std::string, std::string> fates;
  std::map<std::string, std::string> loop_notes;

  /// About as many threads as keep the GPU busy.
  double busy_threads() const {
    return 0.5 * target.multiprocessors * target.threads_per_multiprocessor;
  }
  /// Whether an array that the program did not ask for may take so much memory.
  bool can_spare(double bytes) const { return bytes <= static_cast<double>(target.memory) / 12; }
  void note_fate(const ir::Value* array, std::string fate);
};

/// Puts in what is known of the sizes, and refuses the placements that make no sense.
ir::Function specialize(const ir::Function& function, const Context& context);

/// Writes scans and filters as kernels with running totals.
ir::Function expand_scans(const ir::Function& function);

/// Turns loops of stencils, and long chains of them, into streamed stencils.
ir::Function fuse_steps(const ir::Function& function, Context& context);

/// Takes long reductions out of conditions, and joins nested ones, where that lets them be tiled.
ir::Function expose_reductions(const ir::Function& function);

/// Takes a long contraction out of the reduction that it stands in, so that it can be tiled.
ir::Function lift_contractions(const ir::Function& function, const Context& context);

/// Rewrites the scatters that threads cannot perform directly on their target.
ir::Function legalize_scatters(const ir::Function& function);

/// Turns each host-level scalar that depends on array data into an array of rank 0. What remains
/// of host-level reads are the waits for a value that steers the host.
ir::Function move_scalars_to_device(const ir::Function& function, const Context& context);

/// Joins neighbouring definitions over one domain, and reductions over one range.
ir::Function merge_siblings(const ir::Function& function, Context& context);

/// Recomputes or stages arrays in their readers, where that beats storing them.
ir::Function fuse_producers(const ir::Function& function, Context& context);

/// Joins the reductions over each row with the map over that row which follows them.
ir::Function fuse_rows(const ir::Function& function, Context& context);

/// Gives every kernel one form: a scatter over at most three indices, whose long reductions are
/// unconditional and have one index.
ir::Function normalize_kernels(const ir::Function& function, const Context& context);

/// Gives a contraction whose range follows its rows or columns one range for all, and a mask.
ir::Function mask_ranges(const ir::Function& function);

/// Stores or stages the operands of contractions that their main loops cannot read as they lie.
ir::Function prepare_operands(const ir::Function& function, const Context& context);

/// Reads a contraction's operands before the conditions in its terms, where they surely exist.
ir::Function read_early(const ir::Function& function);

/// Spreads each kernel over threads, and splits the reductions that are too long for one block.
struct MappedKernels {
  ir::Function function;
  std::map<const ir::Op*, Mapping> mappings;
};
MappedKernels map_kernels(const ir::Function& function, const Context& context);

/// Places a kernel's arrays, and checks the whole against the GPU's limits.
Kernel complete_kernel(const ir::Op& op, Mapping mapping, const Context& context);

/// Refuses the lines that found nothing to apply to.
void check_all_obeyed(const Plan& plan);

/// Shares out constant memory, and notes in each kernel what must be checked at its launch.
void assign_constant_memory(Plan& plan);

}  // namespace heddle::plan
