// Long reductions are tiled only if they stand directly in a kernel, over a range that is the same
// for all its points. This brings other spellings of the same work into that form.

#include <algorithm>

#include "ir/rewriter.hpp"
#include "plan/access.hpp"
#include "plan/contraction.hpp"
#include "plan/passes.hpp"

namespace heddle::plan {
namespace {

using ir::Op;
using ir::OpKind;
using ir::Value;
using ir::Values;

bool is_arithmetic(const Op* op) { return op->kind == OpKind::primitive; }

/// Whether a subscript is in range by its form alone, whatever conditions enclose it.
bool is_always_inside(const Value* subscript, const Value* extent) {
  if (subscript->is_index()) return covers(subscript, extent);
  return subscript->constant && subscript->interval.least >= 0 &&
         subscript->interval.most < extent->interval.least;
}

bool can_run_anywhere(const Op* op) {
  if (op->kind == OpKind::reduce) {
    const auto is_built_in = [](const ir::Combiner& combiner) { return combiner.body == nullptr; };
    // An index that goes through no array could take for ever where the condition fails.
    const auto is_subscript = [&](const Value* index) {
      return contains(*op, [&](const Op& inner) {
        return inner.kind == OpKind::read && std::ranges::count(inner.operands, index) > 0;
      });
    };
    return std::ranges::all_of(op->body->indices, is_subscript) &&
           std::ranges::all_of(op->combiners, is_built_in) &&
           std::ranges::all_of(op->body->ops, can_run_anywhere);
  }
  return op->kind != OpKind::read
             ? is_arithmetic(op)
             : std::ranges::equal(op->subscripts(), op->operands[0]->shape, is_always_inside);
}

/// The one reduction that gives the terms of `outer`, if both could be one.
const Op* nested_alike(const Op& outer) {
  const Op* inner = outer.results.size() == 1 ? outer.body->yields[0]->op : nullptr;
  if (inner == nullptr || inner->kind != OpKind::reduce || inner->parent != outer.body ||
      inner->results.size() != 1 || has_effects(outer) || !has_known_ranges(*inner->body))
    return nullptr;
  const ir::Combiner::Kind kind = outer.combiners[0].kind;
  return kind != ir::Combiner::Kind::custom && inner->combiners[0].kind == kind ? inner : nullptr;
}

class ReductionExposer : public ir::Rewriter {
 public:
  using Rewriter::Rewriter;

 private:
  Values rewrite(const Op& op) override {
    if (moved_.contains(&op)) return mapped(op.results);
    if (!build().is_per_element()) {
      if (is_parallel(op)) enter_kernel(op);
      return copy(op);
    }
    if (op.parent != kernel_->body) return copy(op);
    if (op.kind == OpKind::branch && moving_.contains(op.operands[0])) {
      for (const ir::Block* arm : op.blocks()) move_out_of(*arm);
    }
    return &op == contracted_ && nested_alike(op) != nullptr ? flatten(op) : copy(op);
  }

  /// The host computes the bounds that it can, such as those that follow the index of its loop.
  void enter_kernel(const Op& kernel) {
    kernel_ = &kernel;
    const std::optional<Contraction> contraction = find_contraction(kernel);
    contracted_ = contraction ? contraction->reduction : nullptr;
    moving_ = ir::dependents(kernel.body->indices, *kernel.body);
    for (const Op* op : kernel.body->ops) {
      if (!is_long(*op)) continue;
      for (const ir::Range& range : ranges_of(*op->body)) {
        const ir::OpSet bounds = ir::slice({range.start, range.end}, *kernel.body);
        const auto is_for_host = [](const Op* one) {
          return is_arithmetic(one) && one->result()->is_integral();
        };
        if (!moving_.contains(range.start) && !moving_.contains(range.end) &&
            std::ranges::all_of(bounds, is_for_host))
          visit_only(*kernel.body, bounds);
      }
    }
  }

  /// Under a condition, only a reduction along rows keeps its speed. Any other gains more from its
  /// tiles than it loses by running for every point.
  void move_out_of(const ir::Block& arm) {
    for (const Op* op : arm.ops) {
      if (op->kind != OpKind::reduce || trip_count(*op->body).value_or(kFewestTerms) < kFewestTerms)
        continue;
      ir::OpSet needed = ir::slice(op->results, arm);
      std::erase_if(needed, [&](const Op* one) { return one->parent != &arm; });
      if (!std::ranges::all_of(needed, can_run_anywhere) ||
          KernelAccesses(*kernel_).goes_along_rows(*op))
        continue;
      visit_only(arm, needed);
      moved_.merge(needed);
    }
  }

  Values flatten(const Op& outer) {
    build().open_block();
    std::vector<const Op*> nest = {&outer};
    while (const Op* inner = nested_alike(*nest.back())) nest.push_back(inner);
    for (const Op* level : nest) add_indices(*level->body);
    for (std::size_t at = 0; at + 1 < nest.size(); ++at)
      visit_only(*nest[at]->body, ir::slice(free_values(*nest[at + 1]), *nest[at]->body));
    ir::Block* body = build().close_block(rewrite_block(*nest.back()->body));
    return build().reduce(body, outer.combiners, mapped(outer.operands));
  }

  const Op* kernel_ = nullptr;
  const Op* contracted_ = nullptr;
  ir::ValueSet moving_;  ///< What differs between the kernel's points.
  ir::OpSet moved_;
};

}  // namespace

ir::Function expose_reductions(const ir::Function& function) {
  return ReductionExposer(function).run("exposing reductions");
}

}  // namespace heddle::plan
