#include "jit/independent_rows.hpp"

#include <algorithm>

#include "ir/walk.hpp"

namespace heddle {
namespace {

using ir::Op;
using ir::OpKind;
using ir::Value;

class RowAnalysis {
 public:
  explicit RowAnalysis(const Value* count) : count_(count), tied_{count} {}

  /// Takes the host-level operations in order.
  bool accepts(const Op& op) {
    if (op.kind == OpKind::size) return true;
    if (op.kind == OpKind::parameter) return accepts_shape(op.result());
    if (op.kind == OpKind::generate) return accepts_rows(op);
    if (op.kind == OpKind::scan) return op.number != 0 && accepts_rows(op);
    // Every run of rows would repeat it, so it must be a cheap scalar.
    return op.blocks().empty() && !breaks_independence(op, nullptr) &&
           std::ranges::none_of(op.results, &Value::is_array);
  }

  bool has_rows(const Value* value) const { return value->is_array && tied_.contains(value); }

 private:
  bool is_any_tied(const ir::Values& values, std::size_t first = 0) const {
    return std::any_of(values.begin() + static_cast<std::ptrdiff_t>(first), values.end(),
                       [this](const Value* value) { return tied_.contains(value); });
  }

  bool accepts_shape(const Value* value) {
    if (value->rank() == 0) return true;
    if (value->shape[0] == count_) tied_.insert(value);
    return !is_any_tied(value->shape, 1);
  }

  bool accepts_rows(const Op& op) {
    if (op.body->indices.empty()) return false;
    const Value* row = op.body->indices[0];
    if (!row->range.start->is(0) || row->range.end != count_) return false;
    tied_.insert(row);
    const auto is_tied_elsewhere = [&](const Value* index) {
      return index != row && is_any_tied({index->range.start, index->range.end});
    };
    const auto breaks = [&](const Op& inner) {
      return &inner == &op ? is_any_tied(op.operands) || yields_tied(op)
                           : breaks_independence(inner, row);
    };
    if (std::ranges::any_of(op.body->indices, is_tied_elsewhere) || ir::contains(op, breaks))
      return false;
    return std::ranges::all_of(op.results, [this](const Value* result) {
      return accepts_shape(result) && has_rows(result);
    });
  }

  bool yields_tied(const Op& op) const {
    return std::ranges::any_of(
        op.blocks(), [this](const ir::Block* block) { return is_any_tied(block->yields); });
  }

  bool breaks_independence(const Op& op, const Value* row) const {
    if (op.kind == OpKind::read && has_rows(op.operands[0]))
      return op.operands[1] != row || is_any_tied(op.operands, 2);
    return op.kind == OpKind::print || is_any_tied(ir::direct_uses(op)) || yields_tied(op);
  }

  const Value* count_;
  /// The count, the indices over it and the arrays that have it: all that differs in a run of rows.
  ir::ValueSet tied_;
};

}  // namespace

std::optional<IndependentRows> find_independent_rows(const ir::Function& function) {
  if (!function.directives.empty()) return std::nullopt;
  const ir::Block& body = function.body();
  if (body.yields.empty() || body.yields[0]->rank() == 0) return std::nullopt;
  const Value* count = body.yields[0]->shape[0];
  if (count->op == nullptr || count->op->kind != OpKind::size) return std::nullopt;

  RowAnalysis analysis(count);
  IndependentRows rows{count->op->number, std::vector<bool>(function.parameters.size())};
  for (const Op* op : body.ops) {
    if (!analysis.accepts(*op)) return std::nullopt;
    if (op->kind == OpKind::parameter)
      rows.is_cut_into[op->number] = analysis.has_rows(op->result());
  }
  for (const Value* result : body.yields) {
    if (!analysis.has_rows(result)) return std::nullopt;
  }
  return rows;
}

}  // namespace heddle
