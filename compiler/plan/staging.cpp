// Works out the box of each staged array. Readers come before what they read, since the box of a
// computed stage decides which elements of its inputs are needed.

#include "plan/staging.hpp"

#include <algorithm>
#include <cmath>

#include "plan/footprint.hpp"
#include "plan/requests.hpp"
#include "support/diagnostics.hpp"

namespace heddle::plan {
namespace {

using ir::Op;
using ir::Value;

/// For the axes of a staged array that are needed whole, but whose extents are symbolic.
constexpr double kRoomForSymbolicAxes = 16 << 10;
constexpr std::int64_t kMostRegisterSlots = 256;

/// How one read finds its element along one axis.
struct Lookup {
  std::optional<Window> window;  ///< Unset if it needs the whole axis.
  Value* subscript;
};

bool can_share(const std::optional<Window>& a, const std::optional<Window>& b) {
  constexpr std::int64_t kWidestGap = 64;
  if (!a || !b) return !a && !b;
  const bool are_near = std::max(a->low - b->high, b->low - a->high) <= kWidestGap;
  return a->base == b->base && are_near && (!a->border || !b->border || a->border == b->border);
}

std::optional<Window> hull(std::optional<Window> a, const std::optional<Window>& b) {
  if (!a || !b || !can_share(a, b)) return std::nullopt;
  a->low = std::min(a->low, b->low);
  a->high = std::max(a->high, b->high);
  if (b->border) a->border = b->border;
  return a;
}

/// The reads that share one box.
struct Box {
  std::vector<std::optional<Window>> windows;
  std::map<const Op*, ir::Values> reads;
};

class StagePlanner {
 public:
  StagePlanner(Kernel& kernel, const KernelAccesses& accesses)
      : kernel_(kernel),
        accesses_(accesses),
        of_block_(*kernel.op, kernel.mapping, false),
        of_thread_(*kernel.op, kernel.mapping, true) {}

  void add(const StageRequest& request) {
    std::vector<const Op*> reads;
    for (const Access& access : accesses_.all()) {
      if (access.array == request.array && !access.is_write()) reads.push_back(access.op);
    }
    const bool is_computed = is_defined_in(request.array, *kernel_.op->body);
    const Footprints& footprints = request.space == ir::Space::shared ? of_block_ : of_thread_;
    const std::vector<Box> boxes = is_computed
                                       ? std::vector{computed_box(request, reads, footprints)}
                                       : copied_boxes(reads, footprints);
    for (const Box& box : boxes) {
      const bool is_bounded =
          std::ranges::all_of(box.windows, [](const auto& window) { return window.has_value(); });
      if (request.directive == nullptr && !is_bounded && !ir::constant_count(request.array->shape))
        continue;
      Stage stage{request.array, request.space, request.reason, is_computed};
      stage.reads = box.reads;
      set_windows(stage, box, request, footprints);
      const std::int64_t bytes = stage.slots() * size_of(stage.array->type);
      if (request.directive == nullptr && !is_bounded && bytes > kLargestStaticShared) continue;
      // A contraction's wish is about the boxes that move with its terms.
      if (request.directive == nullptr && kernel_.mapping.strategy == Strategy::contraction &&
          stage.reduction == nullptr)
        continue;
      if (request.space == ir::Space::registers) check_registers(stage, request, is_bounded);
      if (request.space == ir::Space::shared) pad_against_bank_conflicts(stage, kernel_);
      kernel_.stages.insert(kernel_.stages.begin(), std::move(stage));
    }
  }

 private:
  /// The read's own border mode moves into the filling of the box, where it is paid once a slot.
  static Lookup look_up(const Op& read, std::size_t axis, const Footprints& footprints) {
    Value* subscript = read.subscripts()[axis];
    const Op* border = subscript->op;
    if (border != nullptr && border->kind == ir::OpKind::border &&
        border->operands[1] == read.operands[0]->shape[axis]) {
      if (std::optional<Window> window = footprints.window_of(border->operands[0])) {
        window->border = border->border;
        return {window, border->operands[0]};
      }
    }
    return {footprints.window_of(subscript), subscript};
  }

  static std::vector<Box> copied_boxes(const std::vector<const Op*>& reads,
                                       const Footprints& footprints) {
    std::vector<Box> boxes;
    for (const Op* read : reads) {
      Box own;
      for (std::size_t axis = 0; axis + 1 < read->operands.size(); ++axis) {
        const Lookup lookup = look_up(*read, axis, footprints);
        own.windows.push_back(lookup.window);
        own.reads[read].push_back(lookup.subscript);
      }
      const auto box = std::ranges::find_if(boxes, [&](const Box& other) {
        return std::ranges::equal(other.windows, own.windows, can_share);
      });
      if (box == boxes.end()) {
        boxes.push_back(own);
        continue;
      }
      std::ranges::transform(box->windows, own.windows, box->windows.begin(), hull);
      box->reads.merge(own.reads);
    }
    return boxes;
  }

  /// A computed array has one box, so an axis that its reads disagree on is needed whole.
  Box computed_box(const StageRequest& request, const std::vector<const Op*>& reads,
                   const Footprints& footprints) {
    Box box;
    for (int axis = 0; axis < request.array->rank(); ++axis) {
      std::optional<Window> unresolved = look_up(*reads[0], axis, footprints).window;
      std::optional<Window> resolved = footprints.window_of(reads[0]->subscripts()[axis]);
      for (const Op* read : reads) {
        unresolved = hull(unresolved, look_up(*read, axis, footprints).window);
        resolved = hull(resolved, footprints.window_of(read->subscripts()[axis]));
      }
      // Every slot is folded, also one that a read without that border asked for.
      if (resolved && unresolved && unresolved->border && unresolved->border != ir::Border::clamp) {
        const std::int64_t reach = std::max(unresolved->high, -unresolved->low);
        resolved->low = std::min(resolved->low, -reach);
        resolved->high = std::max(resolved->high, reach);
      }
      box.windows.push_back(unresolved ? unresolved : resolved);
      for (const Op* read : reads) {
        box.reads[read].push_back(unresolved ? look_up(*read, axis, footprints).subscript
                                             : read->subscripts()[axis]);
      }
      const Value* index = request.array->op->body->indices[axis];
      // A block cannot fill shared memory from one thread's registers.
      of_thread_.set_stage_index(index,
                                 request.space == ir::Space::registers ? resolved : std::nullopt);
      of_block_.set_stage_index(index, resolved);
    }
    return box;
  }

  void set_windows(Stage& stage, const Box& box, const StageRequest& request,
                   const Footprints& footprints) {
    std::vector<std::size_t> symbolic;
    double room = kRoomForSymbolicAxes / size_of(stage.array->type);
    for (const std::optional<Window>& found : box.windows) {
      const Value* extent = stage.array->shape[stage.windows.size()];
      Window window = found.value_or(
          Window{.high = std::max<std::int64_t>(extent->as_integer().value_or(1), 1) - 1});
      window.size = footprints.size_of(window);
      if (!found && !extent->constant) symbolic.push_back(stage.windows.size());
      if (const Op* reduction = footprints.reduction_of(window)) stage.reduction = reduction;
      room /= static_cast<double>(window.size);
      stage.windows.push_back(window);
    }
    for (const std::size_t axis : symbolic) {
      Value* extent = stage.array->shape[axis];
      const auto share =
          static_cast<std::int64_t>(std::max(std::pow(room, 1.0 / std::ssize(symbolic)), 1.0));
      Window& window = stage.windows[axis];
      // A size that is known to be larger makes the box too large, which the checker then says.
      window.size = static_cast<std::int64_t>(
          extent->interval.least > 1 ? extent->interval.most
                                     : std::min<ir::Wide>(share, extent->interval.most));
      window.high = window.size - 1;
      const std::string start = fmt::format("a block needs all of axis {} of '{}', which has ",
                                            axis, request.directive->subject);
      const std::string end = fmt::format(
          " elements, but there is room for {}; fix the size, or place it 'global'", window.size);
      kernel_.requirements.push_back(
          {{extent}, window.size, {request.directive->location, {start, end}}});
    }
    stage.pitch = stage.windows.empty() ? 1 : stage.windows.back().size;
  }

  /// Registers have no addresses, so every lookup must be a constant once loops are unrolled.
  static void check_registers(const Stage& stage, const StageRequest& request, bool is_bounded) {
    const auto is_dynamic = [](const ir::Affine::Term& term) {
      return term.atom->op != nullptr && term.atom->op->kind == ir::OpKind::border;
    };
    bool has_fixed_lookups = is_bounded;
    for (const auto& [read, subscripts] : stage.reads) {
      for (const Value* subscript : subscripts)
        has_fixed_lookups &= std::ranges::none_of(subscript->form.terms, is_dynamic);
    }
    const std::string& name = request.directive->subject;
    if (!has_fixed_lookups) {
      refuse(
          request.directive->location,
          fmt::format(
              "'{}' cannot be in registers: which element a thread reads is only known as it runs",
              name),
          "place it 'shared' or 'global'");
    }
    if (stage.slots() > kMostRegisterSlots) {
      refuse(request.directive->location,
             fmt::format("a thread needs {} elements of '{}', but at most {} fit in its registers",
                         stage.slots(), name, kMostRegisterSlots),
             "lower 'items', make them one 'run', or place it 'shared'");
    }
  }

  Kernel& kernel_;
  const KernelAccesses& accesses_;
  Footprints of_block_;
  Footprints of_thread_;
};

}  // namespace

void plan_stages(Kernel& kernel, std::vector<StageRequest> requests,
                 const KernelAccesses& accesses) {
  std::ranges::sort(requests, std::greater(),
                    [](const StageRequest& request) { return request.array->id; });
  StagePlanner planner(kernel, accesses);
  for (const StageRequest& request : requests) planner.add(request);
}

}  // namespace heddle::plan
