#include <algorithm>

#include "heddle/signature.hpp"
#include "ir/rewriter.hpp"
#include "plan/access.hpp"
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
  using Rewriter::Rewriter;

 private:
  Values rewrite(const Op& op) override {
    if (!build().is_per_element()) return is_parallel(op) ? rewrite_kernel(op) : copy(op);
    if (op.parent != kernel_->body) return copy(op);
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

    build().open_block();
    add_axes(op);
    const Values yields = rewrite_block(*op.body);
    for (std::size_t at = 0; at < yields.size(); ++at)
      build().write(static_cast<int>(at), mapped(op.body->indices), yields[at]);
    return build().scatter(build().close_block({}), targets, op.mode);
  }

  void add_axes(const Op& op) {
    const std::vector<AxisGroup> groups = group_axes(op, request_);
    const std::vector<const Op*> scans = scans_of(op);
    for (const auto& [name, indices] : groups) {
      const std::vector<ir::Range> box = mapped_ranges(indices);
      if (indices.size() > 1) {
        map(indices, point_at(box, build().add_index(build().up_to(count_points(box, op)), name)));
        continue;
      }
      Value* index = build().add_index(box[0], name);
      const bool is_scanned = !scans.empty() && scans[0]->along == indices[0];
      if (is_scanned) scanned_index_ = index;
      if (is_scanned && scans[0]->reversed)
        index = build().sub(build().sub(box[0].end, build().integer(1)), index);
      map(indices[0], index);
    }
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

  const Op* kernel_ = nullptr;
  LaunchRequest request_;
  Value* scanned_index_ = nullptr;
};

}  // namespace

ir::Function normalize_kernels(const ir::Function& function) {
  return KernelNormalizer(function).run("normalizing kernels");
}

}  // namespace heddle::plan
