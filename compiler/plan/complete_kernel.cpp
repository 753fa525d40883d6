// Places one kernel's arrays, and is the one checker of what heuristics and schedules choose.

#include <algorithm>
#include <array>
#include <numeric>

#include "heddle/texture.hpp"
#include "plan/bins.hpp"
#include "plan/footprint.hpp"
#include "plan/mapping.hpp"
#include "plan/permutation.hpp"
#include "plan/resources.hpp"
#include "plan/staging.hpp"
#include "plan/stream_layout.hpp"
#include "support/diagnostics.hpp"

namespace heddle::plan {
namespace {

using ir::Op;
using ir::Space;
using ir::Value;

constexpr std::int64_t kMostItems = 1024;

constexpr double kReadsWorthStaging = 8;

void check_mapping(const Op& op, const Mapping& mapping, const DeviceLimits& target) {
  const auto fail = [&](std::string message, std::string fix) {
    if (!mapping.scheduled_at) internal_error("the planner chose a launch in which " + message);
    refuse(*mapping.scheduled_at, std::move(message), std::move(fix));
  };
  if (mapping.threads() > target.threads_per_block) {
    fail(fmt::format("a block of {} threads is past the limit of {}", mapping.threads(),
                     target.threads_per_block),
         "use a smaller 'block', and more 'items' for the same tile");
  }
  const std::vector<const Spread*> dimensions = mapping.thread_dimensions();
  if (dimensions.size() > 3)
    fail("a block has at most 3 dimensions, but this has 4", "give one index 1 thread");
  if (dimensions.size() == 3 && dimensions[2]->threads > kLargestBlockZ) {
    fail(fmt::format("a block's third dimension has {} threads, past the limit of {}",
                     dimensions[2]->threads, kLargestBlockZ),
         "move threads to a later axis");
  }
  double items = 1;
  for (std::size_t axis = 0; axis < mapping.axes.size(); ++axis) {
    const Spread& spread = mapping.axes[axis];
    if (mapping.strategy != Strategy::stream || axis > 0) items *= spread.items;
    if (axis + 1 < mapping.axes.size() && spread.grid > kLargestGridYZ) {
      fail(fmt::format("a grid has at most {} blocks along '{}', not {}", kLargestGridYZ,
                       op.body->indices[axis]->name, spread.grid),
           "use fewer; the kernel strides over the rest");
    }
  }
  if (std::max<double>(items, mapping.lanes.items) > kMostItems) {
    fail(fmt::format("a thread takes at most {} items, not {:.0f}", kMostItems,
                     std::max<double>(items, mapping.lanes.items)),
         "use fewer; with 'grid', a thread goes on to further tiles");
  }
}

/// A thread's items can only go through a reduction together if they have the same terms.
void settle_collectives(const Op& op, Mapping& mapping, KernelAccesses& accesses) {
  std::erase_if(mapping.collectives, [&](const Op* reduction) {
    return std::ranges::count(op.body->ops, reduction) == 0;
  });
  for (std::size_t axis = 0; axis < mapping.axes.size(); ++axis) {
    const Value* index = op.body->indices[axis];
    const auto is_ragged = [&](const Op* reduction) {
      return accesses.dependents_of(index).contains(reduction->body->indices[0]);
    };
    if (mapping.axes[axis].items == 1 || std::ranges::none_of(mapping.collectives, is_ragged))
      continue;
    if (mapping.lanes.threads > 1) {
      refuse(mapping.scheduled_at.value_or(op.location),
             fmt::format("the range of a reduction depends on '{}', so its threads can share only "
                         "one value of it",
                         index->name),
             fmt::format("write 'items({}: 1)', or give the reduction one thread", index->name));
    }
    mapping.collectives.clear();
  }
}

/// Why the strategy would have this read go through shared memory; empty if it would not.
std::string reason_to_stage(const Access& access, const Kernel& kernel, KernelAccesses& accesses) {
  const Mapping& mapping = kernel.mapping;
  const ir::Values& indices = kernel.op->body->indices;
  if (indices.empty() || mapping.step == Mapping::Step::join) return "";
  const bool follows_threads = accesses.is_contiguous(access, indices.back());
  if (mapping.strategy == Strategy::transpose && is_out_of_order(access, *kernel.op, accesses)) {
    return "it is read across its rows";
  }
  if (mapping.strategy == Strategy::stencil && follows_threads && accesses.is_private(access) &&
      accesses.reads_per_point(access.array) >= kReadsWorthStaging &&
      (accesses.rows_of_halo() >= kTallHalo || accesses.rows_of_halo() == 0)) {
    return "neighbouring threads read the same elements";
  }
  const auto follows_terms = [&](const Op* reduction) {
    return accesses.varies(access, reduction->body->indices[0]);
  };
  const bool is_reused = mapping.strategy == Strategy::contraction &&
                         std::ranges::any_of(mapping.collectives, follows_terms);
  return is_reused ? "many results use each element" : "";
}

std::vector<StageRequest> stage_requests(const Kernel& kernel, KernelAccesses& accesses,
                                         bool with_wishes) {
  std::vector<StageRequest> requests;
  for (const Access& access : accesses.all()) {
    if (access.is_write() || std::ranges::count(requests, access.array, &StageRequest::array) > 0)
      continue;
    const Placement placement = placement_of(access.array);
    if (placement.is_staged()) {
      const Space space = placement.has(Space::shared) ? Space::shared : Space::registers;
      requests.push_back({access.array, space, placement.reason(), placement.directive});
    } else if (with_wishes && placement.leaves_reads_open()) {
      std::string reason = reason_to_stage(access, kernel, accesses);
      if (!reason.empty()) requests.push_back({access.array, Space::shared, std::move(reason)});
    }
  }
  return requests;
}

[[noreturn]] void refuse_shared_size(const Kernel& kernel, const DeviceLimits& target) {
  const auto largest = std::ranges::max_element(kernel.stages, {}, &Stage::slots);
  const bool blames_bins =
      kernel.bins && (largest == kernel.stages.end() || kernel.bins->capacity > largest->slots());
  const Value* array = blames_bins                      ? kernel.op->result()
                       : largest != kernel.stages.end() ? largest->array
                                                        : nullptr;
  const ir::Directive* line = array != nullptr ? placement_of(array).directive : nullptr;
  refuse(
      line != nullptr ? line->location : kernel.mapping.scheduled_at.value_or(kernel.op->location),
      fmt::format("a block needs {} of shared memory{}, but sm_{} gives it at most {}",
                  describe_bytes(kernel.shared_bytes),
                  array == nullptr || blames_bins ? "" : fmt::format(" ({})", describe(*largest)),
                  target.capability, describe_bytes(target.shared_per_block)),
      "use a smaller 'block' or fewer 'items', or place it 'global'");
}

/// Gives false if no spread has items to give up.
bool shrink_tile(Mapping& mapping) {
  Spread* widest = &mapping.lanes;
  for (Spread& axis : mapping.axes) {
    if (axis.items > widest->items) widest = &axis;
  }
  if (widest->items == 1) return false;
  widest->items /= 2;
  widest->run = std::gcd(widest->run, widest->items);
  return true;
}

void find_wide_accesses(Kernel& kernel, KernelAccesses& accesses) {
  const Op& op = *kernel.op;
  const Mapping& mapping = kernel.mapping;
  for (const Access& access : accesses.all()) {
    const Op* owner = access.op->parent->parent;
    const bool is_in_collective = std::ranges::count(mapping.collectives, owner) > 0;
    const bool follows_terms = is_in_collective && mapping.lanes.run > 1;
    if (owner->uses_tensor_cores || (owner != &op && !is_in_collective) ||
        (!follows_terms && mapping.axes.empty()))
      continue;
    if (follows_terms && !commutes(*owner) && mapping.lanes.threads > 1) continue;

    const Placement placement = placement_of(access.array);
    const auto serves = [&](const Stage& stage) { return stage.reads.contains(access.op); };
    const bool is_plain = access.is_write()
                              ? op.mode == ir::WriteMode::update
                              : !placement.is_texture() && !placement.has(Space::constant) &&
                                    std::ranges::none_of(kernel.stages, serves);
    const Value* index = follows_terms ? owner->body->indices[0] : op.body->indices.back();
    if (is_plain && accesses.can_move_as_run(
                        access, index, (follows_terms ? mapping.lanes : mapping.axes.back()).run)) {
      kernel.wide_accesses.push_back(access.op);
    }
  }
}

void check_texture_count(const Op& op) {
  std::set<std::pair<const Value*, std::string>> textures;
  ir::walk(*op.body, [&](const Op& inner) {
    if (inner.kind != ir::OpKind::read && inner.kind != ir::OpKind::sample) return;
    const Placement placement = placement_of(inner.operands[0]);
    if (placement.is_texture() && textures.emplace(inner.operands[0], inner.label).second &&
        textures.size() > kTexturesPerLaunch) {
      refuse(placement.directive->location,
             fmt::format("one kernel reads at most {} textures", kTexturesPerLaunch),
             "place some of them 'global'");
    }
  });
}

/// Fixed extents were checked with the placement; symbolic ones must wait for the launch.
void require_textures_to_fit(Kernel& kernel, const TextureLimits& limits) {
  for (const Value* array : free_values(*kernel.op)) {
    const Placement placement = placement_of(array);
    if (!placement.is_texture()) continue;
    const std::array<std::array<std::int64_t, 3>, 3> most_by_rank = {{
        {placement.has(Space::filtered_texture) ? limits.width_2d : limits.width_1d},
        {limits.height_2d, limits.width_2d},
        {limits.depth_3d, limits.height_3d, limits.width_3d},
    }};
    for (int axis = 0; axis < array->rank(); ++axis) {
      const std::int64_t most = most_by_rank[array->rank() - 1][axis];
      if (array->shape[axis]->interval.most <= most) continue;
      const ir::Site site{
          placement.directive->location,
          {fmt::format("axis {} of '{}' has ", axis, placement.directive->subject),
           fmt::format(
               " elements, so it does not fit a texture, which holds {}; place it in global memory",
               most)}};
      kernel.requirements.push_back({{array->shape[axis]}, most, site});
    }
  }
}

}  // namespace

Kernel complete_kernel(const Op& op, Mapping mapping, const Context& context) {
  check_mapping(op, mapping, context.target);
  check_texture_count(op);
  KernelAccesses accesses(op);
  settle_collectives(op, mapping, accesses);

  if (scratch_bytes(op, mapping) > kLargestStaticShared) {
    refuse(mapping.scheduled_at.value_or(op.location),
           fmt::format("the threads of a reduction need {} to combine their totals, but at most {} "
                       "can be had for that",
                       describe_bytes(scratch_bytes(op, mapping)),
                       describe_bytes(kLargestStaticShared)),
           "give its index fewer threads in a 'launch' line");
  }

  // What the planner chose gives way first: its own stages, then its tile.
  const bool may_shrink =
      !mapping.has_scheduled_items && op.scratch == nullptr && mapping.strategy != Strategy::stream;
  for (bool with_wishes = true;; with_wishes = false) {
    Kernel kernel{&op, mapping};
    plan_stages(kernel, stage_requests(kernel, accesses, with_wishes), accesses);
    plan_bins(kernel, accesses);
    if (mapping.strategy == Strategy::tensor_cores) plan_product(kernel, context);
    if (mapping.strategy == Strategy::stream) plan_stream(kernel);
    kernel.shared_bytes = shared_bytes_of(kernel);
    // Stages are worth having only if they leave room for a second block, where registers do.
    const int wanted = with_wishes && !kernel.stages.empty()
                           ? std::min(resident_blocks({&op, mapping}, context.target), 2)
                           : 1;
    if (resident_blocks(kernel, context.target) >= wanted) {
      keep_terms(kernel, accesses, context.target);
      if (mapping.strategy == Strategy::contraction) overlap_copies(kernel, context);
      if (kernel.stream || mapping.looks_back) bound_registers(kernel, context.target);
      kernel.shared_bytes = shared_bytes_of(kernel);
      if (!kernel.stream) find_wide_accesses(kernel, accesses);
      require_textures_to_fit(kernel, context.target.textures);
      return kernel;
    }
    if (!with_wishes && !(may_shrink && shrink_tile(mapping)))
      refuse_shared_size(kernel, context.target);
  }
}

}  // namespace heddle::plan
