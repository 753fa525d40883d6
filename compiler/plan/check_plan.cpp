// The checks that need the whole plan.

#include <algorithm>
#include <set>

#include "ir/walk.hpp"
#include "plan/passes.hpp"
#include "plan/requests.hpp"
#include "support/diagnostics.hpp"

namespace heddle::plan {
namespace {

using ir::Value;

ir::Values constant_arrays_of(const Kernel& kernel) {
  ir::Values arrays;
  const ir::ValueSet inside = used_inside(*kernel.op);
  for (Value* value : free_values(*kernel.op)) {
    const bool is_read = value->is_array && inside.contains(value);
    if (is_read && placement_of(value).has(ir::Space::constant)) arrays.push_back(value);
  }
  return arrays;
}

std::int64_t least_bytes(const Value* array) {
  ir::Wide bytes = size_of(array->type);
  for (const Value* extent : array->shape)
    bytes = std::min(bytes * std::max<ir::Wide>(extent->interval.least, 1), ir::Wide{1} << 60);
  constexpr int kAlignment = 8;
  return static_cast<std::int64_t>((bytes + kAlignment - 1) / kAlignment * kAlignment);
}

}  // namespace

void check_all_obeyed(const Plan& plan) {
  std::set<const ir::Directive*> launched;
  std::set<const ir::Directive*> staged;
  for (const Kernel& kernel : plan.kernels) {
    for (const Value* result : kernel.op->results)
      launched.insert(result->directives.begin(), result->directives.end());
    for (const Stage& stage : kernel.stages)
      staged.insert(stage.array->directives.begin(), stage.array->directives.end());
    if (kernel.bins)
      staged.insert(kernel.op->result()->directives.begin(), kernel.op->result()->directives.end());
  }
  ir::walk(plan.function.body(), [&](const ir::Op& op) {
    for (const Value* value : op.results) {
      for (const ir::Directive* line : value->directives) {
        if (line->launch.empty() || launched.contains(line)) continue;
        refuse(line->location, fmt::format("no kernel writes '{}'", line->subject),
               "name an array that is computed from it");
      }
      const Placement placement = placement_of(value);
      const bool is_written = op.kind == ir::OpKind::scatter && op.parent->parent == nullptr;
      if (is_written && placement.is_staged() && !staged.contains(placement.directive)) {
        refuse(placement.directive->location,
               fmt::format("'{}' must be stored, and no kernel reads it or adds into it, so there "
                           "is nothing to stage",
                           placement.directive->subject),
               "place the arrays that it is computed from");
      }
    }
  });
}

void assign_constant_memory(Plan& plan) {
  std::vector<ConstantArray>& constants = plan.constants;
  const std::int64_t room = plan.constant_room();
  const char* beside = room < plan.target.constant_memory ? " beside the imported tables" : "";
  std::int64_t used = 0;
  std::int64_t symbolic = 0;
  for (const Kernel& kernel : plan.kernels) {
    for (const Value* array : constant_arrays_of(kernel)) {
      if (std::ranges::count(constants, array, &ConstantArray::array) > 0) continue;
      constants.push_back({array});
      symbolic += ir::constant_count(array->shape) ? 0 : 1;
      used += least_bytes(array);
      if (used <= room) continue;
      const ir::Directive& line = *placement_of(array).directive;
      const std::string total = used > least_bytes(array)
                                    ? fmt::format(", {} with the others", describe_bytes(used))
                                    : "";
      refuse(line.location,
             fmt::format("'{}' needs {}{}{}, but constant memory holds {}{}", line.subject,
                         ir::constant_count(array->shape) ? "" : "at least ",
                         describe_bytes(least_bytes(array)), total, describe_bytes(room), beside),
             "place it 'global' or 'texture'");
    }
  }

  // Arrays of symbolic size share what is left.
  const std::int64_t share = (room - used) / std::max<std::int64_t>(symbolic, 1) / 8 * 8;
  for (ConstantArray& constant : constants) {
    const Value* array = constant.array;
    const std::optional<std::int64_t> count = ir::constant_count(array->shape);
    constant.capacity = std::max<std::int64_t>(
        count.value_or((least_bytes(array) + share) / size_of(array->type)), 1);
    for (Kernel& kernel : plan.kernels) {
      if (count || std::ranges::count(constant_arrays_of(kernel), array) == 0) continue;
      const ir::Directive& line = *placement_of(array).directive;
      const std::string end = fmt::format(
          " elements, but constant memory has room for {} ({}); place it 'global' or 'texture'",
          constant.capacity, describe_bytes(constant.capacity * size_of(array->type)));
      kernel.requirements.push_back(
          {array->shape,
           constant.capacity,
           {line.location, {fmt::format("'{}' has ", line.subject), end}}});
    }
  }
}

}  // namespace heddle::plan
