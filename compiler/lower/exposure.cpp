#include "lower/exposure.hpp"

#include <algorithm>

namespace heddle::lower {
namespace {

using ir::Op;
using ir::OpKind;
using ir::Primitive;

/// Its operands are as exposed as its result.
bool hands_on(const Op& op) {
  if (op.kind == OpKind::border) return op.border == ir::Border::clamp;
  if (op.is(Primitive::cast)) return is_integer(op.result()->type);
  return op.is(Primitive::add) || op.is(Primitive::sub) || op.is(Primitive::mul);
}

ir::Values exposed_operands(const Op& op, const ir::OpSet& kernels) {
  // An extremum shields its operands, since it is itself hidden wherever it is exposed.
  if (hands_on(op) || is_extremum(op) || op.kind == OpKind::read) return {};
  if (op.kind != OpKind::write) return direct_uses(op);
  // A thread may read back what it writes anywhere but to a kernel's result.
  const Op& scatter = enclosing(op, OpKind::scatter);
  const bool is_final = scatter.mode < ir::WriteMode::add && kernels.contains(&scatter);
  return is_final ? ir::Values() : op.operands;
}

bool has_extreme_combiner(const Op& op) {
  return std::ranges::any_of(op.combiners, [](const ir::Combiner& combiner) {
    return combiner.kind == ir::Combiner::Kind::min || combiner.kind == ir::Combiner::Kind::max;
  });
}

/// As in `a < b ? a : b`, or `if a > b { a = b; }`.
bool chooses_what_it_compares(const Op& op) {
  if (!op.is(Primitive::select) && op.kind != OpKind::branch) return false;
  const Op* test = op.operands[0]->op;
  if (test == nullptr || !is_ordering(*test)) return false;
  const auto has_compared = [&](const ir::Values& values) {
    return std::ranges::any_of(test->operands, [&](const ir::Value* compared) {
      return !compared->constant && std::ranges::count(values, compared) > 0;
    });
  };
  return has_compared(op.operands) ||
         std::ranges::any_of(op.blocks(), has_compared, &ir::Block::yields);
}

}  // namespace

bool may_clamp(const Op& op) {
  if (op.kind == OpKind::border) return op.border == ir::Border::clamp;
  return is_extremum(op) || has_extreme_combiner(op) || chooses_what_it_compares(op) ||
         op.kind == OpKind::external;
}

ir::ValueSet exposed_values(const plan::Plan& plan) {
  ir::OpSet kernels;
  for (const plan::Kernel& kernel : plan.kernels) kernels.insert(kernel.op);

  ir::Values pending;
  const auto expose = [&](const ir::Values& values) {
    pending.insert(pending.end(), values.begin(), values.end());
  };
  ir::walk(plan.function.body(), [&](const Op& op) {
    expose(exposed_operands(op, kernels));
    for (const ir::Block* block : op.blocks()) expose(block->yields);
  });

  ir::ValueSet exposed;
  while (!pending.empty()) {
    const ir::Value* value = pending.back();
    pending.pop_back();
    if (exposed.insert(value).second && value->op != nullptr && hands_on(*value->op))
      expose(value->op->operands);
  }
  return exposed;
}

}  // namespace heddle::lower
