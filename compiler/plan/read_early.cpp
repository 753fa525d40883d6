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

class EarlyReader : public ir::Rewriter {
 public:
  using Rewriter::Rewriter;

 private:
  Values rewrite(const Op& op) override {
    if (!build().is_per_element()) {
      contraction_ = op.kind == OpKind::scatter && find_contraction(op) ? &op : nullptr;
      return copy(op);
    }
    if (contraction_ != nullptr && op.parent == contraction_->body) {
      const bool has_terms = op.kind == OpKind::reduce && op.body->indices.size() == 1;
      reduction_ = has_terms ? &op : nullptr;
    }
    if (op.kind != OpKind::branch || contraction_ == nullptr || reduction_ == nullptr)
      return copy(op);
    return op.parent == reduction_->body ? read_within_limits(op) : read_before(op);
  }

  /// A mask's limits must stay a branch, for tiles to skip steps. The rest of it goes inside that.
  Values read_within_limits(const Op& branch) {
    Value* is_in_limits = build().boolean(true);
    for (const TermLimit& limit : term_limits(*reduction_))
      is_in_limits = build().both(is_in_limits, mapped(limit.test->result()));
    if (is_in_limits == mapped(branch.operands[0])) return copy(branch);
    return build().branch(
        is_in_limits, [&] { return read_before(branch); },
        [&] { return mapped(branch.otherwise->yields); });
  }

  Values read_before(const Op& branch) {
    for (const ir::Block* arm : branch.blocks()) {
      ir::walk(*arm, [&](const Op& op) {
        if (op.kind == OpKind::read && is_free_of(op, *arm)) read_if_inside(op);
      });
    }
    return copy(branch);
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

  const Op* contraction_ = nullptr;  ///< The kernel, if it is one.
  const Op* reduction_ = nullptr;    ///< Whose terms are being rewritten.
};

}  // namespace

ir::Function read_early(const ir::Function& function) {
  return EarlyReader(function).run("reading early");
}

}  // namespace heddle::plan
