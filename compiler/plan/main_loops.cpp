// The buffers through which a contraction's operands arrive while earlier ones are in use.

#include <algorithm>

#include "plan/mapping.hpp"
#include "plan/resources.hpp"

namespace heddle::plan {
namespace {

constexpr int kSmallestCopy = 4;

/// Whether each row of the box starts on a multiple of `run` elements in the array.
bool has_aligned_rows(const Stage& stage, const Mapping& mapping, const ir::Op& kernel, int run) {
  const Window& window = stage.windows.back();
  const auto is_aligned = [&](const ir::Affine::Term& term) {
    const auto axis = std::ranges::find(kernel.body->indices, term.atom);
    const bool is_axis = axis != kernel.body->indices.end();
    if (!is_axis && term.atom != stage.reduction->body->indices[0])
      return term.coefficient * term.atom->interval.multiple % run == 0;
    const Spread& spread =
        is_axis ? mapping.axes[axis - kernel.body->indices.begin()] : mapping.lanes;
    return term.coefficient > 0 && spread.tile() % run == 0 &&
           term.atom->range.start->interval.multiple % run == 0;
  };
  return std::ranges::all_of(window.base.terms, is_aligned) && window.low % run == 0 &&
         window.size % run == 0 && stage.pitch % run == 0 &&
         stage.array->shape.back()->interval.multiple % run == 0;
}

/// The elements that one background copy can move; 0 if the stage cannot be filled that way.
int copy_run(const Stage& stage, const Kernel& kernel, const Context& context) {
  const Placement placement = placement_of(stage.array);
  const auto has_border = [](const Window& window) { return window.border.has_value(); };
  if (stage.is_computed || stage.space != ir::Space::shared || placement.is_texture() ||
      placement.has(ir::Space::constant) || std::ranges::any_of(stage.windows, has_border))
    return 0;
  const int bytes = size_of(stage.array->type);
  for (int run = kWidestAccess / bytes; run * bytes >= kSmallestCopy; run /= 2) {
    if (run == 1) return 1;
    if (context.specialization.is_aligned &&
        has_aligned_rows(stage, kernel.mapping, *kernel.op, run))
      return run;
  }
  return 0;
}

}  // namespace

void overlap_copies(Kernel& kernel, const Context& context) {
  constexpr int kMostBuffers = 3;
  constexpr int kEnoughBlocks = 4;
  const int blocks = std::min(resident_blocks(kernel, context.target), kEnoughBlocks);
  if (blocks == 2) kernel.least_blocks = blocks;
  if (context.target.capability < 80 || kernel.mapping.collectives.size() != 1) return;
  for (int buffers = kMostBuffers; buffers > 1; --buffers) {
    Kernel trial = kernel;
    for (Stage& stage : trial.stages) {
      if (stage.reduction == nullptr) continue;
      stage.buffers = buffers;
      stage.copy_run = copy_run(stage, kernel, context);
      if (stage.copy_run == 0) return;
    }
    trial.shared_bytes = shared_bytes_of(trial);
    if (resident_blocks(trial, context.target) < blocks) continue;
    kernel = std::move(trial);
    return;
  }
}

void plan_product(Kernel& kernel, const Context& context) {
  constexpr std::int64_t kRowBytes = 128;
  /// For the barriers, and to start the buffers on 1 KiB.
  constexpr std::int64_t kSpareBytes = 2048;
  const ir::Op& reduction = *kernel.mapping.collectives[0];
  const ir::Values& indices = kernel.op->body->indices;
  const ir::Values& widened = reduction.body->yields[0]->op->operands;
  const auto array_of = [](const ir::Value* factor) {
    return (factor->op->kind == ir::OpKind::read ? factor : factor->op->operands[0])
        ->op->operands[0];
  };
  const std::vector<Spread>& axes = kernel.mapping.axes;
  const std::int64_t buffer = (axes.back().tile() + axes.end()[-2].tile()) * kRowBytes;
  const std::int64_t buffers = buffer > 256 * kRowBytes ? 4 : 3;
  kernel.product = {array_of(widened[0]), array_of(widened[1]), static_cast<int>(buffers),
                    static_cast<int>(buffers * buffer + kSpareBytes)};
  kernel.shared_bytes = shared_bytes_of(kernel);
  kernel.least_blocks = std::clamp(resident_blocks(kernel, context.target), 1, kMostProductBlocks);

  // The copy engine's coordinates have 32 bits.
  constexpr std::int64_t kLongestAxis = (std::int64_t{1} << 31) - 1024;
  ir::Values all = indices;
  all.push_back(reduction.body->indices[0]);
  for (const ir::Value* index : all) {
    if (index->range.end->interval.most <= kLongestAxis) continue;
    const ir::Site site{reduction.location,
                        {"an index of this product has ",
                         " values, too many for tensor cores; give its result a 'launch' line"}};
    kernel.requirements.push_back({{index->range.end}, kLongestAxis, site});
  }
}

}  // namespace heddle::plan
