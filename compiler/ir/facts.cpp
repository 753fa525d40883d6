#include "ir/facts.hpp"

#include <algorithm>

namespace heddle::ir {
namespace {

constexpr int kEffortPerProof = 200;
constexpr std::size_t kMostFacts = 256;

Wide magnitude(Wide number) { return std::max(number, -number); }

}  // namespace

Primitive opposite_of(Primitive comparison) {
  switch (comparison) {
    case Primitive::equal: return Primitive::not_equal;
    case Primitive::not_equal: return Primitive::equal;
    case Primitive::less: return Primitive::greater_equal;
    case Primitive::less_equal: return Primitive::greater;
    case Primitive::greater: return Primitive::less_equal;
    default: return Primitive::less;
  }
}

void Facts::assume_nonnegative(const Affine& form) {
  if (form.is_constant() || !form.is_tame() || count() >= kMostFacts) return;
  if (std::ranges::find(nonnegative_, form) == nonnegative_.end()) nonnegative_.push_back(form);
}

void Facts::assume(const Value* condition, bool holds) {
  effort_left_ = kEffortPerProof;
  assume_implied(condition, holds);
}

void Facts::assume_implied(const Value* condition, bool holds) {
  std::vector<std::pair<const Op*, bool>> pending = {{condition->op, holds}};
  for (int effort = 0; effort < kEffortPerProof && !pending.empty(); ++effort) {
    const auto [op, is_true] = pending.back();
    pending.pop_back();
    if (op == nullptr) continue;
    const Values& operands = op->operands;
    if (op->is(Primitive::bit_not)) {
      pending.emplace_back(operands[0]->op, !is_true);
    } else if (op->is(is_true ? Primitive::bit_and : Primitive::bit_or)) {
      for (const Value* operand : operands) pending.emplace_back(operand->op, is_true);
    } else if (op->kind == OpKind::branch && op->results.size() == 1) {
      // `a && b` and `a || b` where `b` is too costly to evaluate regardless.
      const Block* shortcut = is_true ? op->otherwise : op->body;
      if (shortcut->yields[0]->is(is_true ? 0 : 1)) pending.emplace_back(operands[0]->op, is_true);
    } else if (op->kind == OpKind::inside && is_true) {
      assume_nonnegative(operands[0]->form);
      assume_comparison(Primitive::less, operands[0]->form, operands[1]->form);
    } else if (op->kind == OpKind::primitive && is_comparison(op->primitive) &&
               operands[0]->is_integral()) {
      assume_comparison(is_true ? op->primitive : opposite_of(op->primitive), operands[0]->form,
                        operands[1]->form);
    }
  }
}

void Facts::assume_comparison(Primitive comparison, const Affine& a, const Affine& b) {
  switch (comparison) {
    case Primitive::less: assume_nonnegative(b - a - 1); break;
    case Primitive::less_equal: assume_nonnegative(b - a); break;
    case Primitive::greater: assume_nonnegative(a - b - 1); break;
    case Primitive::greater_equal: assume_nonnegative(a - b); break;
    case Primitive::equal:
      assume_nonnegative(a - b);
      assume_nonnegative(b - a);
      break;
    default:
      if (prove(a - b)) assume_nonnegative(a - b - 1);
      if (prove(b - a)) assume_nonnegative(b - a - 1);
  }
}

bool Facts::proves_nonnegative(const Affine& form) {
  effort_left_ = kEffortPerProof;
  return prove(form);
}

bool Facts::proves_equal(const Affine& a, const Affine& b) {
  return proves_nonnegative(a - b) && proves_nonnegative(b - a);
}

std::optional<bool> Facts::decide(Primitive comparison, const Affine& a, const Affine& b) {
  const auto is_certain = [&](Primitive claim) {
    switch (claim) {
      case Primitive::less: return proves_nonnegative(b - a - 1);
      case Primitive::less_equal: return proves_nonnegative(b - a);
      case Primitive::greater: return proves_nonnegative(a - b - 1);
      case Primitive::greater_equal: return proves_nonnegative(a - b);
      case Primitive::equal: return proves_equal(a, b);
      default: return proves_nonnegative(b - a - 1) || proves_nonnegative(a - b - 1);
    }
  };
  if (is_certain(comparison)) return true;
  if (is_certain(opposite_of(comparison))) return false;
  return std::nullopt;
}

bool Facts::prove(const Affine& goal) {
  if (!goal.is_tame() || --effort_left_ < 0) return false;
  if (goal.interval().least >= 0) return true;
  if (goal.is_constant()) return false;

  const auto [atom, wanted] = goal.terms.back();
  for (const Affine& bound : bounds_of(atom)) {
    const Wide given = bound.coefficient_of(atom);
    if (given == 0 || (given > 0) != (wanted > 0) || !bound.is_tame()) continue;
    // Among integers, goal >= 0 is the same as scale * goal + scale - 1 >= 0.
    const Wide scale = magnitude(given);
    if (prove(goal * scale + (scale - 1) - bound * magnitude(wanted))) return true;
  }
  return prove_by_cases(goal, atom);
}

/// For an atom that equals one of two operands.
bool Facts::prove_by_cases(const Affine& goal, const Value* atom) {
  const Op* op = atom->op;
  if (op == nullptr ||
      !(op->is(Primitive::min) || op->is(Primitive::max) || op->is(Primitive::select))) {
    return false;
  }
  const auto prove_case = [&](const Value* operand, bool condition_holds) {
    const std::size_t known = count();
    if (op->is(Primitive::select)) assume_implied(op->operands[0], condition_holds);
    const bool is_proved = operand->form.is_tame() && prove(goal.substitute(atom, operand->form));
    keep_first(known);
    return is_proved;
  };
  return prove_case(op->operands.end()[-2], true) && prove_case(op->operands.back(), false);
}

/// Forms that are not negative, and in which `atom` is the newest.
std::vector<Affine> Facts::bounds_of(Value* atom) {
  const Affine self = Affine::of_atom(atom);
  std::vector<Affine> bounds;
  for (const Affine& fact : nonnegative_) {
    if (fact.terms.back().atom == atom) bounds.push_back(fact);
  }
  if (atom->is_index()) {
    bounds.push_back(self - atom->range.start->form);
    bounds.push_back(atom->range.end->form - self - 1);
  }
  if (const Op* op = atom->op; op != nullptr && op->operands.size() == 2) {
    const Affine& a = op->operands[0]->form;
    const Affine& b = op->operands[1]->form;
    if (op->is(Primitive::min)) bounds.insert(bounds.end(), {a - self, b - self});
    if (op->is(Primitive::max)) bounds.insert(bounds.end(), {self - a, self - b});
    if (op->is(Primitive::div) && b.is_constant() && b.constant > 0) {
      const Affine remainder = a - self * b.constant;
      bounds.insert(bounds.end(), {remainder, b - remainder - 1});
    }
    if ((op->is(Primitive::mod) || op->kind == OpKind::border) && prove(b - 1)) {
      bounds.insert(bounds.end(), {self, b - self - 1});
    }
  }
  bounds.push_back(self - atom->interval.least);
  bounds.push_back(self * -1 + atom->interval.most);
  return bounds;
}

}  // namespace heddle::ir
