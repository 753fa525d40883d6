#include <algorithm>
#include <span>

#include "heddle/signature.hpp"
#include "ir/rewriter.hpp"
#include "plan/access.hpp"
#include "plan/contraction.hpp"
#include "plan/group_axes.hpp"
#include "plan/mapping.hpp"
#include "plan/scans.hpp"

namespace heddle::plan {
namespace {

using ir::Block;
using ir::Op;
using ir::OpKind;
using ir::Value;
using ir::Values;

constexpr std::int64_t kFarFromWrapping = std::int64_t{1} << 62;

/// Whether an arm can run regardless of its condition, with guarded reads and emptied reductions.
bool can_predicate(const Block& arm) {
  return std::ranges::all_of(
             arm.ops,
             [](const Op* op) {
               const bool is_pure = op->kind == OpKind::primitive || op->kind == OpKind::pick ||
                                    op->kind == OpKind::border ||
                                    (op->kind == OpKind::inside && op->site == 0);
               return is_pure || op->kind == OpKind::read || op->kind == OpKind::reduce;
             }) &&
         std::ranges::none_of(arm.yields, &Value::is_array);
}

class KernelNormalizer : public ir::Rewriter {
 public:
  KernelNormalizer(const ir::Function& function, const Context& context)
      : Rewriter(function), estimates_(function, context.specialization) {}

 private:
  Values rewrite(const Op& op) override {
    if (!build().is_per_element()) return is_parallel(op) ? rewrite_kernel(op) : copy(op);
    if (op.parent != kernel_->body) return copy(op);
    if (const auto staged = staged_reads_.find(&op); staged != staged_reads_.end())
      return {staged->second};
    if (op.kind == OpKind::running) return rewrite_scan(op);
    if (is_collective(op, request_)) return rewrite_collective(op, nullptr);
    return hides_long_reduction(op) ? predicate(op) : copy(op);
  }

  Values rewrite_kernel(const Op& op) {
    kernel_ = &op;
    request_ = launch_request_of(op.results);
    Values targets = mapped(op.operands);
    for (std::size_t at = targets.size(); at < op.results.size(); ++at) {
      targets.push_back(build().undefined(op.results[at]->type, mapped(op.results[at]->shape)));
    }

    open_kernel(group_axes(op, request_, estimates_));
    const Values yields = rewrite_block(*op.body);
    for (std::size_t at = 0; at < yields.size(); ++at)
      build().write(static_cast<int>(at), mapped(op.body->indices), yields[at]);
    return build().scatter(build().close_block({}), targets, op.mode);
  }

  void open_kernel(const Grouping& grouping) {
    // The host needs the ranges for the launch, so they are computed outside.
    std::vector<ir::Range> ranges;
    for (const AxisGroup& group : grouping.groups) ranges.push_back(range_of(group));
    build().open_block();
    Values axes;
    for (std::size_t at = 0; at < ranges.size(); ++at)
      axes.push_back(build().add_index(ranges[at], grouping.groups[at].name));
    for (const Op* read : grouping.staged_reads) {
      Values point;
      for (const std::size_t at : grouping.stage_order) point.push_back(axes[at]);
      staged_reads_[read] = build().read(define_stage(*read, grouping, point), point);
    }
    for (std::size_t at = 0; at < axes.size(); ++at) map_group(grouping.groups[at], axes[at]);
  }

  ir::Range range_of(const AxisGroup& group) {
    const std::vector<ir::Range> box = mapped_ranges(group.indices);
    return box.size() == 1 ? box[0] : build().up_to(count_points(box, *kernel_));
  }

  void map_group(const AxisGroup& group, Value* axis) {
    if (group.indices.size() > 1)
      return map(group.indices, point_at(mapped_ranges(group.indices), axis));
    const std::vector<const Op*> scans = scans_of(*kernel_);
    const bool is_scanned = !scans.empty() && scans[0]->along == group.indices[0];
    if (is_scanned) scanned_index_ = axis;
    if (is_scanned && scans[0]->reversed)
      axis = build().sub(build().sub(axis->range.end, build().integer(1)), axis);
    map(group.indices[0], axis);
  }

  /// The read's value at each point of the kernel, with the merged axes in the read's own order.
  Value* define_stage(const Op& read, const Grouping& grouping, const Values& point) {
    build().open_block();
    Values axes;
    for (const Value* axis : point) axes.push_back(build().add_index(axis->range, axis->name));
    for (std::size_t at = 0; at < axes.size(); ++at)
      map_group(grouping.groups[grouping.stage_order[at]], axes[at]);
    visit_only(*kernel_->body, ir::slice(read.subscripts(), *kernel_->body));
    Value* stage = build().generate(build().close_block(copy(read)))[0];
    stage->name = read.operands[0]->name;
    place(build().function(), stage, ir::Space::shared, "it is read across its rows");
    return stage;
  }

  Value* count_points(const std::vector<ir::Range>& box, const Op& op) {
    Value* count = point_count(box);
    // The product counts elements of an array that exists, so it has not wrapped.
    if (op.kind == OpKind::generate && !count->constant) {
      count->interval.least = std::max<ir::Wide>(count->interval.least, 0);
      count->interval.most = std::min<ir::Wide>(count->interval.most, kLargestSize);
    }
    return count;
  }

  /// The kernel's index runs the scan's way, so in a reversed one each term comes first.
  Values rewrite_scan(const Op& op) {
    std::vector<ir::Combiner> combiners = copy_combiners(op);
    for (const ir::Combiner& combiner : combiners) {
      if (op.reversed && combiner.body != nullptr)
        std::ranges::rotate(combiner.body->arguments,
                            combiner.body->arguments.begin() + combiner.width);
    }
    return build().running(scanned_index_, mapped(op.body->yields), std::move(combiners),
                           mapped(op.operands), false);
  }

  /// With one index. Where `condition` is set and fails, it has no terms.
  Values rewrite_collective(const Op& op, Value* condition) {
    if (condition == nullptr && is_window(op)) return nest_window(op);
    const std::vector<ir::Range> box = mapped_ranges(op.body->indices);
    // Threads step past the end before they look, which must not wrap.
    const bool keeps_index = box.size() == 1 && box[0].end->interval.most <= kFarFromWrapping;
    ir::Range range =
        keeps_index
            ? box[0]
            : build().up_to(build().min(point_count(box), build().integer(kFarFromWrapping)));
    if (condition != nullptr) range.end = build().select(condition, range.end, range.start);
    const auto named = std::ranges::find_if(
        op.body->indices, [&](const Value* index) { return names_index(request_, index); });
    const std::string name =
        (named != op.body->indices.end() ? *named : op.body->indices.back())->name;
    Block* body = build().block({range}, {name}, [&](const Values& at) {
      return inline_block(*op.body, keeps_index ? at : point_at(box, at[0]));
    });
    return build().reduce(body, copy_combiners(op), mapped(op.operands));
  }

  /// Whether a reduction goes over a box around each point, with rows short enough to unroll.
  bool is_window(const Op& op) {
    constexpr std::int64_t kLongestRow = 64;
    const Values& indices = op.body->indices;
    if (indices.size() < 2 || op.results.empty() || !trip_count(*op.body)) return false;
    const auto is_named = [&](const Value* index) { return names_index(request_, index); };
    const auto slides_along_rows = [&](const Value* subscript) {
      return std::ranges::any_of(kernel_->body->indices, [&](const Value* axis) {
        return slides(subscript, indices[0], axis);
      });
    };
    const auto reads_around = [&](const Op& inner) {
      return inner.kind == OpKind::read &&
             std::ranges::any_of(inner.subscripts(), slides_along_rows);
    };
    return *trip_count(*op.body) / kLongestRow <= *trip_count(indices[0]->range) &&
           std::none_of(indices.begin() + 1, indices.end(), is_named) &&
           contains(op, reads_around) && !find_contraction(*kernel_);
  }

  /// Threads go through the first index together, so that a stage can move with it.
  Values nest_window(const Op& op) {
    const Values& indices = op.body->indices;
    Block* rows = build().block({mapped(indices[0]->range)}, {indices[0]->name}, [&](Values point) {
      build().open_block();
      for (const Value* index : std::span(indices).subspan(1))
        point.push_back(build().add_index(mapped(index->range), index->name));
      Block* row = build().close_block(inline_block(*op.body, point));
      return build().reduce(row, copy_combiners(op), mapped(op.operands));
    });
    return build().reduce(rows, copy_combiners(op), mapped(op.operands));
  }

  /// Under a branch, a reduction would be left to one thread.
  static bool hides_long_reduction(const Op& op) {
    if (op.kind != OpKind::branch || !can_predicate(*op.body) || !can_predicate(*op.otherwise))
      return false;
    return std::ranges::any_of(op.blocks(), [](const Block* arm) {
      return std::ranges::any_of(arm->ops, [](const Op* inner) {
        return inner->kind == OpKind::reduce && is_long(*inner);
      });
    });
  }

  Values predicate(const Op& branch) {
    Value* condition = mapped(branch.operands[0]);
    const Values if_true = predicate_arm(*branch.body, condition);
    const Values if_false =
        predicate_arm(*branch.otherwise, build().apply(ir::Primitive::bit_not, {condition}));
    Values chosen;
    for (std::size_t at = 0; at < if_true.size(); ++at)
      chosen.push_back(build().select(condition, if_true[at], if_false[at]));
    return chosen;
  }

  Values predicate_arm(const Block& arm, Value* condition) {
    for (const Op* op : arm.ops) {
      if (op->kind == OpKind::reduce) {
        map(op->results, rewrite_collective(*op, condition));
      } else if (op->kind == OpKind::read) {
        Value* guard =
            op->guard != nullptr ? build().both(condition, mapped(op->guard)) : condition;
        map(op->result(), build().read(mapped(op->operands[0]), mapped(op->subscripts()), guard));
      } else {
        visit(*op);
      }
    }
    return mapped(arm.yields);
  }

  Estimates estimates_;
  const Op* kernel_ = nullptr;
  std::map<const Op*, Value*> staged_reads_;
  LaunchRequest request_;
  Value* scanned_index_ = nullptr;
};

}  // namespace

ir::Function normalize_kernels(const ir::Function& function, const Context& context) {
  return KernelNormalizer(function, context).run("normalizing kernels");
}

}  // namespace heddle::plan
