// Joins the reductions over each row with the map that uses their totals. The threads that reduce
// a row go on to write it, while it is still in their registers or in the cache.

#include <algorithm>
#include <map>

#include "ir/rewriter.hpp"
#include "plan/access.hpp"
#include "plan/passes.hpp"
#include "plan/requests.hpp"
#include "plan/scans.hpp"

namespace heddle::plan {
namespace {

using ir::Block;
using ir::Op;
using ir::OpKind;
using ir::Value;
using ir::Values;

bool is_unscheduled_definition(const Op& op) {
  return op.kind == OpKind::generate && std::ranges::all_of(op.results, [](const Value* array) {
           return array->directives.empty();
         });
}

/// A `launch` line by index name means the same for the joined kernel; one by position would not.
bool can_take_rows(const Op& map) {
  const auto is_by_name = [](const auto& option) {
    return !option.second.indices.empty() && option.first != ir::LaunchOption::grid;
  };
  return map.kind == OpKind::generate &&
         std::ranges::all_of(launch_request_of(map.results), is_by_name);
}

/// Whether `map` has one more axis than `rows`, and reads its totals only at its own row.
bool follows_rows(const Op& rows, const Op& map) {
  const Values& indices = map.body->indices;
  if (indices.size() != rows.body->indices.size() + 1) return false;
  const Values row(indices.begin(), indices.end() - 1);
  const ir::ValueSet totals(rows.results.begin(), rows.results.end());
  const auto is_misfit = [&](const Op& op) {
    const bool uses_totals =
        std::ranges::any_of(op.operands, [&](const Value* v) { return totals.contains(v); });
    return is_long(op) || is_stage_definition(op) || op.kind == OpKind::running ||
           (uses_totals &&
            (op.kind != OpKind::read || op.guard != nullptr || op.subscripts() != row));
  };
  return std::ranges::equal(row, rows.body->indices, {}, &Value::range, &Value::range) &&
         uses_any(map, totals) && !contains(*map.body, is_misfit) &&
         !contains(*rows.body, is_stage_definition) && !scan_axis(rows);
}

class RowFuser : public ir::Rewriter {
 public:
  RowFuser(const ir::Function& function, Context& context)
      : Rewriter(function), context_(context), estimates_(function, context.specialization) {}

 private:
  Values rewrite_block(const Block& block) override {
    if (build().is_per_element()) return Rewriter::rewrite_block(block);
    const Op* previous = nullptr;
    for (const Op* op : block.ops) {
      if (op->body == nullptr) continue;
      if (previous != nullptr && can_fuse(*previous, *op)) {
        rows_of_[op] = previous;
        fused_.insert(previous);
      }
      previous = op;
    }
    return Rewriter::rewrite_block(block);
  }

  bool can_fuse(const Op& rows, const Op& map) {
    if (!is_unscheduled_definition(rows) || !can_take_rows(map) || rows_of_.contains(&rows))
      return false;
    // With few rows, splitting each over many blocks matters more.
    if (!reduces_along_rows(rows, 2) ||
        estimates_.points(*rows.body) < context_.target.multiprocessors)
      return false;
    if (!follows_rows(rows, map) || !is_as_long_as_its_row(rows, map)) return false;
    const ir::ValueSet totals(rows.results.begin(), rows.results.end());
    const std::vector<Op*>& ops = rows.parent->ops;
    return std::none_of(std::ranges::find(ops, &rows), std::ranges::find(ops, &map),
                        [&](const Op* op) { return uses_any(*op, totals); });
  }

  static bool is_needed_elsewhere(const Value* total, const Op& map) {
    const ir::ValueSet wanted = {total};
    return std::ranges::count(map.parent->yields, total) > 0 ||
           std::ranges::any_of(map.parent->ops,
                               [&](const Op* op) { return op != &map && uses_any(*op, wanted); });
  }

  /// Whether the threads that reduce a row have enough of the map to write.
  bool is_as_long_as_its_row(const Op& rows, const Op& map) {
    const Value* along = map.body->indices.back();
    if (estimates_.length(along->range) >= kShortestRow) return true;
    const auto covers_row = [&](const Op* op) {
      return op->kind == OpKind::reduce && ranges_of(*op->body) == std::vector{along->range};
    };
    return launch_request_of(map.results).empty() &&
           std::ranges::any_of(rows.body->ops, covers_row);
  }

  Values rewrite(const Op& op) override {
    if (fused_.contains(&op)) return Values(op.results.size());
    if (const auto rows = rows_of_.find(&op); rows != rows_of_.end())
      return fuse(*rows->second, op);
    const auto total = op.kind == OpKind::read ? totals_.find(op.operands[0]) : totals_.end();
    return total == totals_.end() ? copy(op) : Values{total->second};
  }

  /// The loop along the row is a reduction of nothing, so that it is spread as the others are.
  Values fuse(const Op& rows, const Op& map) {
    Values stored;
    std::ranges::copy_if(rows.results, std::back_inserter(stored),
                         [&](const Value* total) { return is_needed_elsewhere(total, map); });
    const std::size_t stored_totals = stored.size();
    std::ranges::copy(map.results, std::back_inserter(stored));
    Values targets;
    for (const Value* result : stored)
      targets.push_back(build().undefined(result->type, mapped(result->shape)));
    build().open_block();
    Values point;
    for (const Value* index : rows.body->indices) {
      point.push_back(
          build().add_index(mapped(index->range), map.body->indices[point.size()]->name));
    }
    const Values totals = inline_block(*rows.body, point);
    for (std::size_t at = 0; at < totals.size(); ++at) {
      totals_[rows.results[at]] = totals[at];
      if (std::ranges::count(stored, rows.results[at]) > 0) continue;
      context_.note_fate(rows.results[at],
                         "never stored: the threads that reduce a row also use the result");
    }
    for (std::size_t at = 0; at < stored_totals; ++at)
      build().write(static_cast<int>(at), point, totals_[stored[at]]);
    const Value* along = map.body->indices.back();
    Block* row = build().block({mapped(along->range)}, {along->name}, [&](const Values& at) {
      point.push_back(at[0]);
      const Values elements = inline_block(*map.body, point);
      for (std::size_t target = 0; target < elements.size(); ++target)
        build().write(static_cast<int>(stored_totals + target), point, elements[target]);
      return Values{};
    });
    build().reduce(row, {}, {});
    const Values arrays = build().scatter(build().close_block({}), targets, ir::WriteMode::update);
    totals_.clear();
    for (std::size_t at = 0; at < stored_totals; ++at) Rewriter::map(stored[at], arrays[at]);
    return ir::part_of(arrays, stored_totals, map.results.size());
  }

  static constexpr double kShortestRow = 65;

  Context& context_;
  Estimates estimates_;
  std::map<const Op*, const Op*> rows_of_;
  ir::OpSet fused_;
  std::map<const Value*, Value*> totals_;
};

}  // namespace

ir::Function fuse_rows(const ir::Function& function, Context& context) {
  return RowFuser(function, context).run("fusing rows");
}

}  // namespace heddle::plan
