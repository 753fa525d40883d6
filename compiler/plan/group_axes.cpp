#include "plan/group_axes.hpp"

#include <algorithm>

#include "plan/access.hpp"
#include "plan/contraction.hpp"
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
    const auto covers = [](const Value* index, const Value* extent) {
      return index->range.start->is(0) && index->range.end == extent;
    };
    return std::ranges::equal(indices, array->shape, covers) && !placement_of(array).is_staged() &&
           !placement_of(array).is_texture();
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

/// One axis and the last stay, and the others are a batch.
Groups batch_around(Values indices, std::size_t axis) {
  const Values kept = {indices[axis], indices.back()};
  std::erase_if(indices, [&](const Value* index) { return std::ranges::count(kept, index) > 0; });
  return tidied({{"batch", indices}, {"", {kept[0]}}, {"", {kept[1]}}});
}

Groups around_scan(const Values& indices, std::size_t axis) {
  return tidied({{"batch", ir::part_of(indices, 0, axis)},
                 {"", {indices[axis]}},
                 {"element", ir::part_of(indices, axis + 1, indices.size() - axis - 1)}});
}

/// What suits the kernel's accesses, if that is anything special.
std::optional<Groups> by_accesses(const Op& kernel) {
  if (const std::optional<Contraction> contraction = find_contraction(kernel)) {
    return tidied({{"batch", contraction->batch},
                   {"row", contraction->rows},
                   {"column", contraction->columns}});
  }
  const std::optional<std::size_t> axis = KernelAccesses(kernel).transposed_axis(
      [](const Value* index) { return longest(index->range) > 1; });
  if (!axis || kernel.body->indices.size() <= kGridDimensions) return std::nullopt;
  return batch_around(kernel.body->indices, *axis);
}

}  // namespace

Groups group_axes(const Op& kernel, const LaunchRequest& request) {
  const Values& indices = kernel.body->indices;
  const std::optional<std::size_t> scanned = scan_axis(kernel);
  if (scanned && indices.size() > kGridDimensions) return around_scan(indices, *scanned);
  const bool is_flat = request.empty() ? !scanned && is_elementwise(kernel)
                                       : request.contains(ir::LaunchOption::flat);
  if (is_flat || indices.size() < 2) return tidied({{"element", indices}});

  Groups plain = batch_around(indices, indices.size() - 2);
  const std::optional<Groups> special =
      scanned || indices.size() == 2 ? std::nullopt : by_accesses(kernel);
  if (!special) return plain;
  // A schedule speaks of the plain axes, unless it names one that only the special ones have.
  const auto is_asked_for = [&](const AxisGroup& group) {
    return names_index(request, group.name) &&
           std::ranges::count(plain, group.name, &AxisGroup::name) == 0;
  };
  return request.empty() || std::ranges::any_of(*special, is_asked_for) ? *special : plain;
}

}  // namespace heddle::plan
