#include "plan/group_axes.hpp"

#include <algorithm>
#include <numeric>

#include "plan/access.hpp"
#include "plan/contraction.hpp"
#include "plan/permutation.hpp"
#include "plan/scans.hpp"
#include "plan/sizes.hpp"

namespace heddle::plan {
namespace {

using ir::Op;
using ir::OpKind;
using ir::Value;
using ir::Values;
using Groups = std::vector<AxisGroup>;

/// Whether the kernel uses its indices only to go through whole arrays of its own shape, in order.
bool is_elementwise(const Op& kernel) {
  const Values& indices = kernel.body->indices;
  const auto is_whole = [&](const Value* array) {
    return std::ranges::equal(indices, array->shape, ir::covers) &&
           !placement_of(array).is_staged() && !placement_of(array).is_texture();
  };
  const auto is_index = [&](const Value* value) { return std::ranges::count(indices, value) > 0; };
  const auto breaks_pattern = [&](const Op& op) {
    const auto yields_index = [&](const ir::Block* block) {
      return std::ranges::any_of(block->yields, is_index);
    };
    if (std::ranges::any_of(op.blocks(), yields_index)) return true;
    if (std::ranges::none_of(direct_uses(op), is_index)) return false;
    return op.kind != OpKind::read || op.subscripts() != indices || !is_whole(op.operands[0]);
  };
  const bool has_own_writes =
      kernel.kind == OpKind::generate || kernel.mode != ir::WriteMode::update;
  return has_own_writes && !contains(*kernel.body, breaks_pattern);
}

/// Drops the empty groups. One with a single index takes its name.
Groups tidied(Groups groups) {
  std::erase_if(groups, [](const AxisGroup& group) { return group.indices.empty(); });
  for (AxisGroup& group : groups) {
    if (group.indices.size() == 1) group.name = group.indices[0]->name;
  }
  return groups;
}

/// The last two axes stay, and the others are a batch.
Groups with_batch(const Values& indices) {
  return tidied({{"batch", ir::part_of(indices, 0, indices.size() - 2)},
                 {"", {indices.end()[-2]}},
                 {"", {indices.back()}}});
}

Groups around_scan(const Values& indices, std::size_t axis) {
  return tidied({{"batch", ir::part_of(indices, 0, axis)},
                 {"", {indices[axis]}},
                 {"element", ir::part_of(indices, axis + 1, indices.size() - axis - 1)}});
}

std::optional<Grouping> around_permutation(const Op& kernel, Estimates& estimates) {
  if (contains(kernel, is_long)) return std::nullopt;
  const std::optional<Permutation> permutation = find_permutation(kernel, estimates);
  if (!permutation) return std::nullopt;
  Grouping grouping{tidied(group_for_permutation(*permutation, kernel, estimates))};
  const Groups& groups = grouping.groups;
  if (groups.size() == kernel.body->indices.size()) return std::nullopt;
  if (!permutation->allows_merging) {
    // Only a batch, of which a tile takes one value, leaves the reads a box.
    const auto is_merged = [](const AxisGroup& group) { return group.indices.size() > 1; };
    const bool has_boxes = groups[0].name == "batch" &&
                           std::ranges::none_of(groups.begin() + 1, groups.end(), is_merged);
    return has_boxes ? std::optional(grouping) : std::nullopt;
  }

  const Values& order = permutation->read_order;
  const auto slowness = [&](std::size_t group) {
    return std::ranges::find_first_of(order, groups[group].indices) - order.begin();
  };
  grouping.staged_reads = permutation->reads;
  grouping.stage_order.resize(groups.size());
  std::iota(grouping.stage_order.begin(), grouping.stage_order.end(), 0);
  std::ranges::stable_sort(grouping.stage_order, std::greater(), slowness);
  return grouping;
}

/// A stencil's thread goes down the rows of an image, so a batch of images with channels merges
/// with the columns instead.
std::optional<Grouping> around_images(const Op& kernel) {
  const Values& indices = kernel.body->indices;
  if (indices.size() <= kGridDimensions || !holds_channels(indices.back()->range.end) ||
      contains(kernel, is_long) || contains(kernel, reads_staged_array) ||
      !KernelAccesses(kernel).reads_neighbourhood())
    return std::nullopt;
  Values columns = ir::part_of(indices, 0, indices.size() - 3);
  columns.push_back(indices.end()[-2]);
  return Grouping{tidied({{"", {indices.end()[-3]}}, {"column", columns}, {"", {indices.back()}}})};
}

/// With a histogram for each value of the first index, a block should keep to one of them.
std::optional<Grouping> around_histograms(const Op& kernel) {
  const Values& indices = kernel.body->indices;
  const auto follows_first = [&](const Op& op) {
    return op.kind == OpKind::write && std::ranges::count(op.subscripts(), indices[0]) > 0;
  };
  if (indices.size() <= kGridDimensions || kernel.mode < ir::WriteMode::add ||
      contains(kernel, is_long) || contains(kernel, reads_staged_array) ||
      !contains(kernel, follows_first))
    return std::nullopt;
  return Grouping{tidied({{"", {indices[0]}},
                          {"point", ir::part_of(indices, 1, indices.size() - 2)},
                          {"", {indices.back()}}})};
}

/// What suits the kernel's accesses, if that is anything special.
std::optional<Grouping> by_accesses(const Op& kernel, Estimates& estimates) {
  if (std::optional<Grouping> binned = around_histograms(kernel)) return binned;
  const std::optional<Contraction> contraction = find_contraction(kernel);
  if (!contraction) {
    const std::optional<Grouping> permuted = around_permutation(kernel, estimates);
    return permuted ? permuted : around_images(kernel);
  }
  if (fold_of(kernel) != nullptr && contraction->columns.size() > 1) return std::nullopt;
  return Grouping{tidied({{"batch", contraction->batch},
                          {"row", contraction->rows},
                          {"column", contraction->columns}})};
}

}  // namespace

Grouping group_axes(const Op& kernel, const LaunchRequest& request, Estimates& estimates) {
  const Values& indices = kernel.body->indices;
  const std::optional<std::size_t> scanned = scan_axis(kernel);
  if (scanned && indices.size() > kGridDimensions) return {around_scan(indices, *scanned)};
  const bool is_flat = request.empty() ? !scanned && is_elementwise(kernel)
                                       : request.contains(ir::LaunchOption::flat);
  if (is_flat || indices.size() < 2) return {tidied({{"element", indices}})};

  Grouping plain{with_batch(indices)};
  const std::optional<Grouping> special =
      scanned || indices.size() == 2 ? std::nullopt : by_accesses(kernel, estimates);
  if (!special) return plain;
  // A schedule speaks of the plain axes, unless it names one that only the special ones have.
  const auto is_asked_for = [&](const AxisGroup& group) {
    return names_index(request, group.name) &&
           std::ranges::count(plain.groups, group.name, &AxisGroup::name) == 0;
  };
  const bool is_special = request.empty() || special->groups == plain.groups ||
                          std::ranges::any_of(special->groups, is_asked_for);
  return is_special ? *special : plain;
}

}  // namespace heddle::plan
