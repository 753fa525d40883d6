#include "plan/plan.hpp"

#include <utility>

#include "heddle/error.hpp"
#include "ir/walk.hpp"
#include "plan/passes.hpp"
#include "plan/requests.hpp"
#include "support/diagnostics.hpp"

namespace heddle::plan {
namespace {

std::size_t count_parallel_ops(const ir::Function& function) {
  std::size_t count = 0;
  ir::walk(function.body(), [&](const ir::Op& op) { count += is_parallel(op) ? 1 : 0; });
  return count;
}

/// Each kind of fusion opens chances for the other.
ir::Function fuse(ir::Function function, Context& context) {
  constexpr int kMostRounds = 6;
  for (int round = 0; round < kMostRounds; ++round) {
    const std::size_t before = count_parallel_ops(function);
    function = merge_siblings(function, context);
    function = fuse_producers(function, context);
    if (round > 0 && count_parallel_ops(function) == before) break;
  }
  return function;
}

Plan plan_or_refuse(const ir::Function& source, const Specialization& specialization,
                    const DeviceLimits& target) {
  Context context{specialization, target};
  ir::Function function = specialize(source, context);
  function = expand_scans(function);
  function = fuse_steps(function, context);
  function = legalize_scatters(function);
  function = move_scalars_to_device(function, context);
  function = fuse(std::move(function), context);
  function = expose_reductions(function);
  function = lift_contractions(function, context);
  function = fuse_rows(function, context);
  function = normalize_kernels(function, context);
  function = mask_ranges(function);
  function = prepare_operands(function, context);
  function = read_early(function);
  MappedKernels mapped = map_kernels(function, context);

  Plan plan{std::move(mapped.function), specialization, target};

  ir::walk(plan.function.body(), [&](const ir::Op& op) {
    const auto mapping = mapped.mappings.find(&op);
    if (mapping != mapped.mappings.end())
      plan.kernels.push_back(complete_kernel(op, mapping->second, context));
  });
  check_all_obeyed(plan);
  assign_constant_memory(plan);
  plan.fates = std::move(context.fates);
  plan.loop_notes = std::move(context.loop_notes);
  return plan;
}

}  // namespace

Plan make_plan(const ir::Function& function, const Specialization& specialization,
               const DeviceLimits& target) {
  try {
    return plan_or_refuse(function, specialization, target);
  } catch (const Diagnostic& refusal) {
    throw SourceError(render(refusal));
  }
}

void Context::note_fate(const ir::Value* array, std::string fate) {
  if (!array->label.empty()) fates[array->label] = std::move(fate);
}

std::int64_t Mapping::threads() const {
  ir::Wide count = lanes.threads;
  for (const Spread& axis : axes)
    count = std::min<ir::Wide>(count * axis.threads, std::int64_t{1} << 62);
  return static_cast<std::int64_t>(count);
}

std::int64_t Mapping::items() const {
  std::int64_t count = 1;
  for (const Spread& axis : axes) count *= axis.items;
  return count;
}

std::int64_t Mapping::thread_stride(std::size_t axis) const {
  std::int64_t stride = 1;
  while (++axis < axes.size()) stride *= axes[axis].threads;
  return stride;
}

DType held_as(const ir::Value* value) {
  const bool is_narrow =
      value->type == DType::i64 && !value->is_array && value->interval.fits(DType::i32);
  return is_narrow ? DType::i32 : value->type;
}

std::vector<const Spread*> Mapping::thread_dimensions() const {
  std::vector<const Spread*> dimensions;
  for (const Spread& axis : axes) dimensions.insert(dimensions.begin(), &axis);
  if (lanes.threads > 1)
    dimensions.insert(lanes_first ? dimensions.begin() : dimensions.end(), &lanes);
  if (lanes.threads > 1)
    std::erase_if(dimensions, [](const Spread* spread) { return spread->threads == 1; });
  return dimensions;
}

std::vector<std::int64_t> Stage::extents() const {
  std::vector<std::int64_t> extents;
  for (const Window& window : windows) extents.push_back(window.size);
  if (!extents.empty()) extents.back() = pitch;
  if (extents.size() > 1) extents.end()[-2] += spare_rows;
  return extents;
}

std::int64_t Stage::slots() const {
  ir::Wide count = 1;
  for (const std::int64_t extent : extents())
    count = std::min<ir::Wide>(count * extent, std::int64_t{1} << 56);
  return static_cast<std::int64_t>(count);
}

std::string name_of(const ir::Value* value) {
  return value->name.empty() ? "temporary" : value->name;
}

}  // namespace heddle::plan
