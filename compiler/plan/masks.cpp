#include "plan/masks.hpp"

#include <algorithm>

#include "ir/walk.hpp"

namespace heddle::plan {
namespace {

using ir::Op;
using ir::OpKind;
using ir::Primitive;
using ir::Value;

/// The condition under which a term is computed, if it is otherwise `identity`.
const Value* condition_of(const Value* term, const Value* identity) {
  const Op* branch = term->op;
  if (branch == nullptr || branch->kind != OpKind::branch) return nullptr;
  const auto at = std::ranges::find(branch->results, term) - branch->results.begin();
  return branch->otherwise->yields[at] == identity ? branch->operands[0] : nullptr;
}

const Value* mask_of(const Op& reduction) {
  const ir::Block& body = *reduction.body;
  if (body.yields.empty()) return nullptr;
  const Value* mask = condition_of(body.yields[0], reduction.operands[0]);
  const auto has_mask = [&](const Value* term, const Value* identity) {
    return condition_of(term, identity) == mask;
  };
  const auto can_be_skipped = [&](const Op* op) {
    const bool is_masked =
        op->kind == OpKind::branch && op->operands[0] == mask && op->otherwise->ops.empty();
    return is_masked || (op->body == nullptr && op->kind != OpKind::write && !may_fault(*op));
  };
  const bool is_mask = std::ranges::equal(body.yields, reduction.operands, has_mask) &&
                       std::ranges::all_of(body.ops, can_be_skipped);
  return is_mask ? mask : nullptr;
}

std::optional<ir::Affine> room_of(const Op& test) {
  if (test.kind != OpKind::primitive || !test.operands[0]->is_integral()) return std::nullopt;
  const ir::Affine& left = test.operands.front()->form;
  const ir::Affine& right = test.operands.back()->form;
  switch (test.primitive) {
    case Primitive::less: return right - left - 1;
    case Primitive::less_equal: return right - left;
    case Primitive::greater: return left - right - 1;
    case Primitive::greater_equal: return left - right;
    default: return std::nullopt;
  }
}

}  // namespace

std::vector<TermLimit> term_limits(const Op& reduction) {
  std::vector<TermLimit> limits;
  ir::ValueSet seen = {nullptr};
  for (std::vector pending = {mask_of(reduction)}; !pending.empty();) {
    const Value* condition = pending.back();
    pending.pop_back();
    if (!seen.insert(condition).second || condition->op == nullptr) continue;
    const Op& test = *condition->op;
    if (test.is(Primitive::bit_and))
      pending.insert(pending.end(), test.operands.rbegin(), test.operands.rend());
    const std::optional<ir::Affine> room = room_of(test);
    if (!room || !is_far_from_wrapping(*room)) continue;
    const ir::Wide slope = room->coefficient_of(reduction.body->indices[0]);
    if (slope == 1 || slope == -1) limits.push_back({&test, *room});
  }
  return limits;
}

bool is_far_from_wrapping(const ir::Affine& form) {
  constexpr ir::Wide kFarthest = ir::Wide{1} << 61;
  return form.is_tame() && form.interval().least >= -kFarthest && form.interval().most <= kFarthest;
}

}  // namespace heddle::plan
