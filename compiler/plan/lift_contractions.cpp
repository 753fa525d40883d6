// In `argmin(sum(f(a[i, d], b[c, d]) for d < dim) for c < k)`, a thread keeps a short row of `a` in
// its registers. A long one it would read again for every `c`. The sums are then a contraction over
// `i` and `c`, whose kernel folds its columns. Sums that are too few to fill the GPU are stored
// instead, so that their terms can be split. So are all but one of the products in a kernel that
// has several.

#include <algorithm>
#include <span>

#include "heddle/signature.hpp"
#include "ir/rewriter.hpp"
#include "plan/access.hpp"
#include "plan/contraction.hpp"
#include "plan/mapping.hpp"
#include "plan/requests.hpp"
#include "plan/scans.hpp"

namespace heddle::plan {
namespace {

using ir::Op;
using ir::OpKind;
using ir::Value;
using ir::Values;

/// The indices of the kernel, and then those of the reduction in it.
Values indices_of(const Op& outer, const Op& kernel) {
  Values indices = kernel.body->indices;
  std::ranges::copy(outer.body->indices, std::back_inserter(indices));
  return indices;
}

/// Whether each of the last two indices around `inner` is ignored by an operand that the other has.
bool has_two_sides(const Op& inner, const Values& indices, const Op& kernel) {
  if (indices.size() < 2) return false;
  KernelAccesses accesses(kernel);
  const auto any_follows_only = [&](const Value* index, const Value* other) {
    return std::ranges::any_of(accesses.all(), [&](const Access& access) {
      return is_within(*access.op, inner) && accesses.varies(access, inner.body->indices.back()) &&
             accesses.varies(access, index) && !accesses.varies(access, other);
    });
  };
  const Value* row = indices.end()[-2];
  const Value* column = indices.back();
  return any_follows_only(row, column) && any_follows_only(column, row);
}

/// Whether the operations that `values` need in the kernel may be repeated, or left out.
bool has_plain_slice(const Values& values, const Op& kernel) {
  return std::ranges::all_of(ir::slice(values, *kernel.body),
                             [](const Op* op) { return op->body == nullptr && !may_fault(*op); });
}

bool is_contraction(const Op& inner, const Op& outer, const Op& kernel) {
  const auto is_an_axis = [](const Value* index) {
    return is_whole_extent(index) && index->range.end->interval.least >= 0;
  };
  return is_long(inner) && !inner.results.empty() && !has_effects(inner) &&
         has_known_ranges(*inner.body) && std::ranges::all_of(outer.body->indices, is_an_axis) &&
         has_plain_slice(free_values(inner), kernel) &&
         has_two_sides(inner, indices_of(outer, kernel), kernel);
}

/// Whether the kernel is one reduction, in any order, and plain code around it.
bool can_fold(const Op& outer, const Op& kernel) {
  const auto is_simple = [&](const Op* op) {
    const auto has_loop = [](const Op& one) {
      return one.body != nullptr && one.kind != OpKind::branch;
    };
    return op == &outer || !contains(*op, has_loop);
  };
  return outer.body->indices.size() == 1 && commutes(outer) && !outer.results.empty() &&
         !has_effects(kernel) &&
         std::ranges::all_of(outer.operands,
                             [](const Value* v) { return v->constant.has_value(); }) &&
         std::ranges::all_of(kernel.body->ops, is_simple) &&
         has_plain_slice(free_values(outer), kernel);
}

class ContractionLifter : public ir::Rewriter {
 public:
  ContractionLifter(const ir::Function& function, const Context& context)
      : Rewriter(function), context_(context), estimates_(function, context.specialization) {}

 private:
  /// Arrays that hold a reduction's results, at these indices.
  struct Stored {
    Values arrays;
    Values indices;
  };

  Values rewrite(const Op& op) override {
    if (const auto found = stored_.find(&op); found != stored_.end()) {
      Values elements;
      for (Value* array : found->second.arrays)
        elements.push_back(build().read(array, mapped(found->second.indices)));
      return elements;
    }
    if (op.kind != OpKind::generate || build().is_per_element() ||
        contains(op, is_stage_definition) || scan_axis(op))
      return copy(op);
    for (const Op* outer : op.body->ops) {
      if (outer->kind != OpKind::reduce) continue;
      for (const Op* inner : outer->body->ops) {
        if (!is_contraction(*inner, *outer, op)) continue;
        if (should_fold(*inner, *outer, op)) return fold(*outer, op);
        if (can_store(*inner, *outer, op)) stored_[inner] = lift(*inner, {op.body, outer->body});
      }
    }
    separate_products(op);
    return copy(op);
  }

  /// Each sum of products for tensor cores gets a kernel of its own, but for the last reduction.
  void separate_products(const Op& kernel) {
    const auto is_wide = [&](const Value* index) {
      return estimates_.length(index->range) > kThinAxis;
    };
    const std::optional<Contraction> contraction = find_contraction(kernel);
    if (context_.target.capability < 80 || !contraction ||
        !launch_request_of(kernel.results).empty() ||
        std::ranges::none_of(contraction->rows, is_wide) ||
        std::ranges::none_of(contraction->columns, is_wide))
      return;
    std::vector<const Op*> sums;
    std::ranges::copy_if(kernel.body->ops, std::back_inserter(sums), [&](const Op* op) {
      return op == contraction->reduction || is_long(*op) ||
             (op->kind == OpKind::reduce && factors_for_tensor_cores(*op) &&
              trip_count(*op->body) >= kFewestTerms);
    });
    for (const Op* sum : std::span(sums).first(sums.size() - 1)) {
      if (factors_for_tensor_cores(*sum) && !has_effects(*sum) &&
          has_plain_slice(free_values(*sum), kernel))
        stored_[sum] = lift(*sum, {kernel.body});
    }
  }

  /// A `launch` line is for the kernel that folds if it names the inner index.
  bool should_fold(const Op& inner, const Op& outer, const Op& kernel) {
    constexpr double kTileSide = 64;
    const LaunchRequest request = launch_request_of(kernel.results);
    if (!can_fold(outer, kernel) || request.contains(ir::LaunchOption::flat)) return false;
    if (!request.empty() && can_finish_in_fold(outer, kernel))
      return names_index(request, inner.body->indices.back());
    const double tiles = estimates_.points(*kernel.body) / kTileSide *
                         std::max(estimates_.points(*outer.body) / kTileSide, 1.0);
    return tiles >= context_.target.multiprocessors || !can_store(inner, outer, kernel);
  }

  /// The builder takes it that a kernel's ranges are not empty, and simplifies by that. And the
  /// stages are gone once the last column is done.
  static bool can_finish_in_fold(const Op& outer, const Op& kernel) {
    const auto is_total = [&](const Value* value) { return value->op == &outer; };
    const auto needs_stage = [&](const Op& op) {
      return reads_staged_array(op) && !is_within(op, outer);
    };
    return std::ranges::all_of(kernel.body->yields, is_total) ||
           (outer.body->indices[0]->range.end->interval.least > 0 &&
            !contains(kernel, needs_stage));
  }

  bool can_store(const Op& inner, const Op& outer, const Op& kernel) {
    // With sizes that could be anything, the array might not fit in memory.
    const auto is_bounded = [](const Value* index) { return longest(index->range) < kLargestSize; };
    const double points = estimates_.points(*kernel.body) * estimates_.points(*outer.body);
    return std::ranges::all_of(indices_of(outer, kernel), is_bounded) && trip_count(*inner.body) &&
           context_.can_spare(points * 8 * static_cast<double>(inner.results.size()));
  }

  Values fold(const Op& outer, const Op& kernel) {
    if (can_finish_in_fold(outer, kernel)) return fold_into(kernel.body->yields, outer, kernel);
    stored_[&outer] = {fold_into(outer.results, outer, kernel), kernel.body->indices};
    for (Value* array : stored_[&outer].arrays) array->name = "totals";
    return copy(kernel);
  }

  /// A kernel with one more axis, which gives arrays of these values of `kernel`.
  Values fold_into(const Values& values, const Op& outer, const Op& kernel) {
    Values targets;
    for (const Value* value : values)
      targets.push_back(build().undefined(value->type, mapped(kernel.result()->shape)));
    build().open_block();
    const Values point = add_indices(*kernel.body);
    Value* column = add_indices(*outer.body)[0];
    const ir::OpSet needed = ir::slice(values, *kernel.body);
    for (const Op* op : kernel.body->ops) {
      if (op == &outer) {
        const Values terms = rewrite_block(*outer.body);
        map(outer.results,
            build().fold(column, terms, copy_combiners(outer), mapped(outer.operands)));
      } else if (needed.contains(op)) {
        visit(*op);
      }
    }
    for (std::size_t at = 0; at < values.size(); ++at)
      build().write(static_cast<int>(at), point, mapped(values[at]));
    return build().scatter(build().close_block({}), targets, ir::WriteMode::update);
  }

  /// Stores a reduction for each point of the blocks around it, which start with the kernel's.
  Stored lift(const Op& reduction, const std::vector<const ir::Block*>& path) {
    Stored stored;
    build().open_block();
    for (const ir::Block* block : path) {
      add_indices(*block);
      std::ranges::copy(block->indices, std::back_inserter(stored.indices));
    }
    const ir::OpSet needed = ir::slice(free_values(reduction), *path[0]);
    for (const ir::Block* block : path) visit_only(*block, needed);
    stored.arrays = build().generate(build().close_block(copy(reduction)));
    for (Value* array : stored.arrays) array->name = "inner_totals";
    return stored;
  }

  const Context& context_;
  Estimates estimates_;
  std::map<const Op*, Stored> stored_;
};

}  // namespace

ir::Function lift_contractions(const ir::Function& function, const Context& context) {
  return ContractionLifter(function, context).run("lifting contractions");
}

}  // namespace heddle::plan
