#include "lower/extrema.hpp"

#include <algorithm>

#include "lower/exposure.hpp"

namespace heddle::lower {
namespace {

using ir::Op;
using ir::OpKind;
using ir::Primitive;
using ir::Value;

bool is_variable_integer(const Value* value) { return is_integer(value->type) && !value->constant; }

bool has_variable_integer(const ir::Values& values) {
  return std::ranges::any_of(values, is_variable_integer);
}

bool is_natural(const Value* value) { return value->interval.least >= 0; }

bool is_extremum_or_border(const Op& op) { return op.kind == OpKind::border || is_extremum(op); }

/// Whether an arm of a branch gives integers, stores one, or leaves a loop with them.
bool hands_on_integers(const ir::Block* arm) {
  return has_variable_integer(arm->yields) || std::ranges::any_of(arm->ops, [](const Op* op) {
           return (op->kind == OpKind::exit && has_variable_integer(op->operands)) ||
                  (op->kind == OpKind::write && is_variable_integer(op->operands[0]));
         });
}

/// Whether its first operand is a truth value that an integer depends on.
bool chooses_integers(const Op& op) {
  if (op.is(Primitive::select)) return has_variable_integer(op.operands);
  if (op.is(Primitive::cast)) return is_integer(op.result()->type);
  return op.kind == OpKind::branch && std::ranges::any_of(op.blocks(), hands_on_integers);
}

/// The operations whose truth values go into these conditions.
ir::OpSet deciders_of(ir::Values conditions) {
  ir::OpSet deciders;
  while (!conditions.empty()) {
    const Value* condition = conditions.back();
    conditions.pop_back();
    const Op* op = condition->op;
    if (condition->type != DType::boolean || op == nullptr || !deciders.insert(op).second) continue;
    conditions.insert(conditions.end(), op->operands.begin(), op->operands.end());
    for (const ir::Block* inner : op->blocks())
      conditions.insert(conditions.end(), inner->yields.begin(), inner->yields.end());
  }
  return deciders;
}

}  // namespace

UnsafeExtrema::UnsafeExtrema(const plan::Plan& plan) : exposed_(exposed_values(plan)) {
  for (const plan::Kernel& kernel : plan.kernels) {
    kernel_blocks_.insert(kernel.op->body);
    ir::walk(*kernel.op->body, [&](const Op& op) {
      for (const ir::Block* block : op.blocks()) kernel_blocks_.insert(block);
    });
  }
  // A kernel may repeat the scalar operations outside it.
  ir::Values conditions;
  ir::walk(plan.function.body(), [&](const Op& op) {
    if (never_negates(op)) plain_.insert(op.result());
    if (op.kind == OpKind::loop) add_counters(op);
    if (chooses_integers(op)) conditions.push_back(op.operands[0]);
  });
  deciders_ = deciders_of(std::move(conditions));
}

void UnsafeExtrema::add_counters(const Op& loop) {
  for (std::size_t at = 0; at < loop.operands.size(); ++at) {
    const Value* carried = loop.body->arguments[at];
    const Op* step = loop.body->yields[at]->op;
    const bool counts = step != nullptr && step->is(Primitive::add) &&
                        step->operands[0] == carried && step->operands[1]->constant;
    if (counts && !may_be_negation(loop.operands[at])) plain_.insert(carried);
  }
}

bool UnsafeExtrema::may_be_negation(const Value* value) const {
  if (!is_variable_integer(value) || plain_.contains(value)) return false;
  if (value->is_size_expression && is_natural(value)) return false;
  return !value->is_index() || may_be_negation(value->range.start);
}

bool UnsafeExtrema::must_hide(const Op& op, const Value* operand) const {
  if (is_extremum_or_border(op)) return may_be_negation(operand);
  if (!is_ordering(op) || !deciders_.contains(&op)) return false;
  // `a < 0 ? -a : 0` is an extremum of a negation too.
  const bool tests_sign = !std::ranges::all_of(op.operands, is_variable_integer);
  return may_be_negation(operand) || (tests_sign && !is_natural(operand));
}

bool UnsafeExtrema::never_negates(const Op& op) const {
  if (op.kind == OpKind::parameter || is_extremum_or_border(op)) return true;
  if (op.kind == OpKind::read) return !may_be_in_registers(op.operands[0]);
  const auto may_be = [&](const Value* operand) { return may_be_negation(operand); };
  if (op.kind != OpKind::primitive || std::ranges::any_of(op.operands, may_be)) return false;
  switch (op.primitive) {
    case Primitive::cast:
    case Primitive::add: return true;
    case Primitive::sub: return op.operands[1]->constant.has_value();
    case Primitive::mul:
    case Primitive::div:
    case Primitive::mod: return std::ranges::all_of(op.operands, is_natural);
    default: return false;
  }
}

}  // namespace heddle::lower
