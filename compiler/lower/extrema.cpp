#include "lower/extrema.hpp"

#include <algorithm>

namespace heddle::lower {
namespace {

using ir::Op;
using ir::OpKind;
using ir::Primitive;
using ir::Value;

bool is_variable_integer(const Value* value) { return is_integer(value->type) && !value->constant; }

bool is_natural(const Value* value) { return value->interval.least >= 0; }

bool is_extremum(const Op& op) {
  return op.kind == OpKind::border || (op.kind == OpKind::primitive && is_extremum(op.primitive));
}

/// Tells which values the CUDA compiler might reduce to the negation of an integer. That is most
/// of them: `a - b` and `a * b` are, for some `a` that unrolling reveals, and an element read from
/// an array may have been kept in a register.
class Negations {
 public:
  explicit Negations(const ir::Block& block) {
    ir::walk(block, [&](const Op& op) {
      if (never_negates(op)) plain_.insert(op.result());
    });
  }

  bool may_be(const Value* value) const {
    if (value->is_index()) return may_be(value->range.start);
    if (value->is_size_expression && is_natural(value)) return false;
    return is_variable_integer(value) && !plain_.contains(value);
  }

  bool may_be_among(const ir::Values& values) const {
    return std::ranges::any_of(values, [&](const Value* value) { return may_be(value); });
  }

 private:
  bool never_negates(const Op& op) const {
    if (op.kind == OpKind::parameter || is_extremum(op)) return true;
    // Such an element was cut to its width on the way.
    if (op.kind == OpKind::read) return size_of(op.result()->type) < 4;
    if (op.kind != OpKind::primitive || may_be_among(op.operands)) return false;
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

  ir::ValueSet plain_;
};

bool has_variable_integer(const ir::Values& values) {
  return std::ranges::any_of(values, is_variable_integer);
}

bool chooses_integers(const Op& op) {
  if (op.is(Primitive::select)) return has_variable_integer(op.operands);
  return op.kind == OpKind::branch &&
         (has_variable_integer(op.body->yields) || has_variable_integer(op.otherwise->yields));
}

/// The operations whose truth values go into a choice between integers.
ir::OpSet deciders_in(const ir::Block& block) {
  ir::Values conditions;
  ir::walk(block, [&](const Op& op) {
    if (chooses_integers(op)) conditions.push_back(op.operands[0]);
  });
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

bool is_unsafe_comparison(const Op& op, const Negations& negations) {
  const bool orders = op.kind == OpKind::primitive && is_comparison(op.primitive) &&
                      !op.is(Primitive::equal) && !op.is(Primitive::not_equal);
  // `a < 0 ? -a : 0` is an extremum of a negation too.
  return orders && std::ranges::any_of(op.operands, [&](const Value* side) {
           return negations.may_be(side) || (is_variable_integer(side) && !is_natural(side));
         });
}

}  // namespace

ir::OpSet unsafe_extrema(const ir::Block& block) {
  const Negations negations(block);
  ir::OpSet unsafe = deciders_in(block);
  std::erase_if(unsafe, [&](const Op* op) { return !is_unsafe_comparison(*op, negations); });
  ir::walk(block, [&](const Op& op) {
    const bool is_reduction = !op.combiners.empty();
    if ((is_extremum(op) || is_reduction) && negations.may_be_among(op.operands))
      unsafe.insert(&op);
    if (is_reduction && negations.may_be_among(op.body->yields)) unsafe.insert(&op);
  });
  return unsafe;
}

}  // namespace heddle::lower
