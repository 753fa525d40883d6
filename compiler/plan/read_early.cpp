// In `any(a[i, k] && b[k, j] for k < n)`, each of a thread's results would load its own operands,
// under its own condition. Read before the condition, they are loaded once and shared.

#include <algorithm>

#include "ir/rewriter.hpp"
#include "plan/contraction.hpp"
#include "plan/masks.hpp"
#include "plan/passes.hpp"

namespace heddle::plan {
namespace {

using ir::Op;
using ir::OpKind;
using ir::Value;
using ir::Values;

/// Whether its array, and what its subscripts are sums of, exist before the arm.
bool is_free_of(const Op& read, const ir::Block& arm) {
  const auto is_inner = [&](const Value* value) { return is_defined_in(value, arm); };
  const auto has_inner_atom = [&](const Value* subscript) {
    return std::ranges::any_of(subscript->form.terms, is_inner, &ir::Affine::Term::atom);
  };
  return read.guard == nullptr && !is_inner(read.operands[0]) &&
         std::ranges::none_of(read.subscripts(), has_inner_atom);
}

/// The branches in a contraction's terms. A mask must stay a branch, for tiles to skip steps.
ir::OpSet conditions_of_terms(const Op& kernel) {
  ir::OpSet branches;
  if (!find_contraction(kernel)) return branches;
  for (const Op* reduction : kernel.body->ops) {
    if (reduction->kind != OpKind::reduce || reduction->body->indices.size() != 1) continue;
    const bool has_mask = !term_limits(*reduction).empty();
    ir::walk(*reduction->body, [&](const Op& op) {
      if (op.kind == OpKind::branch && !(has_mask && op.parent == reduction->body))
        branches.insert(&op);
    });
  }
  return branches;
}

class EarlyReader : public ir::Rewriter {
 public:
  using Rewriter::Rewriter;

 private:
  Values rewrite(const Op& op) override {
    if (op.kind == OpKind::scatter && !build().is_per_element())
      conditions_ = conditions_of_terms(op);
    if (!conditions_.contains(&op)) return copy(op);
    for (const ir::Block* arm : op.blocks()) {
      ir::walk(*arm, [&](const Op& inner) {
        if (inner.kind == OpKind::read && is_free_of(inner, *arm)) read_if_inside(inner);
      });
    }
    return copy(op);
  }

  /// The builder then gives this value to the arm, as an equal read.
  void read_if_inside(const Op& read) {
    Value* array = mapped(read.operands[0]);
    Values subscripts;
    for (const Value* subscript : read.subscripts())
      subscripts.push_back(value_of(subscript->form));
    const auto is_inside = [&](Value* subscript, Value* extent) {
      return build().inside(subscript, extent)->is(1);
    };
    if (std::ranges::equal(subscripts, array->shape, is_inside)) build().read(array, subscripts);
  }

  ir::OpSet conditions_;
};

}  // namespace

ir::Function read_early(const ir::Function& function) {
  return EarlyReader(function).run("reading early");
}

}  // namespace heddle::plan
