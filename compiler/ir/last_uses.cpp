#include "ir/last_uses.hpp"

#include <algorithm>
#include <ranges>

namespace heddle::ir {

const LastUses::Deaths& LastUses::at(const Op& op) const {
  static const Deaths kNone;
  const auto found = deaths_.find(&op);
  return found == deaths_.end() ? kNone : found->second;
}

bool LastUses::dies_at(const Value* array, const Op& op) const {
  return std::ranges::count(at(op).on_entry, array) + std::ranges::count(at(op).on_exit, array) > 0;
}

/// `inherited` are the arrays from outside that are dead once this block, a branch's arm, has run.
void LastUses::analyse(const Block& block, const ValueSet& inherited) {
  ValueSet needed_later(block.yields.begin(), block.yields.end());
  for (const Op* op : std::views::reverse(block.ops)) {
    for (Value* result : op->results) {
      if (result->is_array && !needed_later.contains(result)) deaths_[op].on_exit.push_back(result);
    }
    const ValueSet inside = used_inside(*op);
    ValueSet dying;
    for (Value* value : free_values(*op)) {
      if (!value->is_array || !needed_later.insert(value).second) continue;
      if (value->block != &block && !inherited.contains(value)) continue;
      const bool is_handed_over = op->body != nullptr && !inside.contains(value);
      (is_handed_over ? deaths_[op].on_entry : deaths_[op].on_exit).push_back(value);
      if (op->kind == OpKind::branch) dying.insert(value);
    }
    for (const Block* inner : op->blocks()) analyse(*inner, dying);
  }
}

}  // namespace heddle::ir
