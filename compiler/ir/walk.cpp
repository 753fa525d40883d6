#include "ir/walk.hpp"

#include <algorithm>

namespace heddle::ir {
namespace {

bool is_inside(const Value* value, const Op& op) {
  for (const Block* block = value->block; block != nullptr && block->parent != nullptr;
       block = block->parent->parent) {
    if (block->parent == &op) return true;
  }
  return false;
}

void for_each_use(const Op& op, const std::function<void(Value*)>& visit) {
  for (Value* value : direct_uses(op)) visit(value);
  for (const Block* block : op.blocks()) {
    for (const Op* inner : block->ops) for_each_use(*inner, visit);
    for (Value* value : block->yields) visit(value);
  }
}

void add_dependents(const Block& block, ValueSet& found) {
  for (const Op* op : block.ops) {
    if (!uses_any(*op, found)) continue;
    found.insert(op->results.begin(), op->results.end());
    for (const Block* inner : op->blocks()) {
      found.insert(inner->arguments.begin(), inner->arguments.end());
      for (const Value* index : inner->indices) {
        if (found.contains(index->range.start) || found.contains(index->range.end))
          found.insert(index);
      }
      add_dependents(*inner, found);
    }
  }
}

}  // namespace

void walk(const Block& block, const std::function<void(const Op&)>& visit) {
  for (const Op* op : block.ops) {
    visit(*op);
    for (const Block* inner : op->blocks()) walk(*inner, visit);
  }
}

bool contains(const Op& op, const std::function<bool(const Op&)>& test) {
  return test(op) || std::ranges::any_of(
                         op.blocks(), [&](const Block* block) { return contains(*block, test); });
}

bool contains(const Block& block, const std::function<bool(const Op&)>& test) {
  return std::ranges::any_of(block.ops, [&](const Op* op) { return contains(*op, test); });
}

Values direct_uses(const Op& op) {
  Values uses = op.operands;
  for (Value* other : {op.guard, op.along, op.scratch}) {
    if (other != nullptr) uses.push_back(other);
  }
  if (op.body != nullptr) {
    for (const Value* index : op.body->indices) {
      uses.insert(uses.end(), {index->range.start, index->range.end});
    }
  }
  for (const Value* result : op.results) {
    uses.insert(uses.end(), result->shape.begin(), result->shape.end());
  }
  return uses;
}

Values free_values(const Op& op) {
  Values found;
  ValueSet seen;
  for_each_use(op, [&](Value* value) {
    if (!value->constant && seen.insert(value).second && !is_inside(value, op))
      found.push_back(value);
  });
  return found;
}

ValueSet used_inside(const Op& op) {
  ValueSet used;
  if (op.scratch != nullptr) used.insert(op.scratch);
  for (const Block* block : op.blocks()) {
    used.insert(block->yields.begin(), block->yields.end());
    for (const Op* inner : block->ops)
      for_each_use(*inner, [&](const Value* value) { used.insert(value); });
  }
  return used;
}

bool is_defined_in(const Value* value, const Block& block) {
  const Block* around = value->block;
  while (around != nullptr && around != &block) {
    around = around->parent == nullptr ? nullptr : around->parent->parent;
  }
  return around != nullptr;
}

bool is_within(const Op& op, const Op& outer) {
  const Op* around = &op;
  while (around != nullptr && around != &outer) around = around->parent->parent;
  return around != nullptr;
}

const Op& enclosing(const Op& op, OpKind kind) {
  const Op* around = op.parent->parent;
  while (around->kind != kind) around = around->parent->parent;
  return *around;
}

bool has_effects(const Op& op) {
  return contains(op, [](const Op& inner) {
    return inner.kind == OpKind::print || inner.kind == OpKind::assertion;
  });
}

bool may_fault(const Op& op) {
  return contains(op,
                  [](const Op& inner) { return inner.kind == OpKind::print || inner.site != 0; });
}

bool has_known_ranges(const Block& block) {
  return std::ranges::all_of(block.indices, [](const Value* index) {
    return index->range.start->is_size_expression && index->range.end->is_size_expression;
  });
}

bool is_parallel(const Op& op) {
  return op.body != nullptr && op.kind != OpKind::branch && op.kind != OpKind::loop;
}

OpSet slice(const Values& roots, const Block& scope,
            const std::function<bool(const Value*)>& is_available) {
  OpSet needed;
  Values pending = roots;
  while (!pending.empty()) {
    const Value* value = pending.back();
    pending.pop_back();
    if (value->op == nullptr || !is_defined_in(value, scope)) continue;
    if ((is_available && is_available(value)) || !needed.insert(value->op).second) continue;
    const Values uses = free_values(*value->op);
    pending.insert(pending.end(), uses.begin(), uses.end());
  }
  return needed;
}

ValueSet dependents(const Values& sources, const Block& scope) {
  ValueSet found(sources.begin(), sources.end());
  add_dependents(scope, found);
  return found;
}

ValueSet dependents(const Value* source, const Block& scope) {
  ValueSet found = {source};
  add_dependents(scope, found);
  return found;
}

bool uses_any(const Op& op, const ValueSet& values) {
  bool found = false;
  for_each_use(op, [&](const Value* value) { found = found || values.contains(value); });
  return found;
}

}  // namespace heddle::ir
