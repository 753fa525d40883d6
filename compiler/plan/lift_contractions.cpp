// In `argmin(sum(f(a[i, d], b[c, d]) for d < dim) for c < k)`, a thread keeps a short row of `a` in
// its registers. A long one it would read again for every `c`. The sums are then a contraction over
// `i` and `c`, which gets a kernel of its own: storing each takes little beside computing it.

#include <algorithm>

#include "heddle/signature.hpp"
#include "ir/rewriter.hpp"
#include "plan/access.hpp"
#include "plan/passes.hpp"
#include "plan/requests.hpp"

namespace heddle::plan {
namespace {

using ir::Op;
using ir::OpKind;
using ir::Value;
using ir::Values;

/// Whether one operand of `inner` ignores `outer`'s index and another the kernel's.
bool has_two_sides(const Op& inner, const Op& outer, const Op& kernel) {
  KernelAccesses accesses(kernel);
  const auto any_follows_only = [&](const Value* index, const Value* other) {
    return std::ranges::any_of(accesses.all(), [&](const Access& access) {
      return is_within(*access.op, inner) && accesses.varies(access, inner.body->indices.back()) &&
             accesses.varies(access, index) && !accesses.varies(access, other);
    });
  };
  const Value* row = kernel.body->indices.back();
  const Value* column = outer.body->indices[0];
  return any_follows_only(row, column) && any_follows_only(column, row);
}

class ContractionLifter : public ir::Rewriter {
 public:
  ContractionLifter(const ir::Function& function, const Context& context)
      : Rewriter(function), context_(context), estimates_(function, context.specialization) {}

 private:
  Values rewrite(const Op& op) override {
    if (const auto found = lifted_.find(&op); found != lifted_.end()) {
      Values elements;
      for (Value* array : found->second)
        elements.push_back(build().read(array, mapped(indices_around(op))));
      return elements;
    }
    if (op.kind != OpKind::generate || build().is_per_element() || op.body->indices.empty() ||
        !launch_request_of(op.results).empty() || contains(op, is_stage_definition))
      return copy(op);
    for (const Op* outer : op.body->ops) {
      if (outer->kind != OpKind::reduce || outer->body->indices.size() != 1) continue;
      for (const Op* inner : outer->body->ops) {
        if (is_worth_lifting(*inner, *outer, op)) lifted_.emplace(inner, lift(*inner, *outer, op));
      }
    }
    return copy(op);
  }

  static Values indices_around(const Op& inner) {
    Values indices = inner.parent->parent->parent->indices;
    indices.push_back(inner.parent->indices[0]);
    return indices;
  }

  bool is_worth_lifting(const Op& inner, const Op& outer, const Op& kernel) {
    if (!is_long(inner) || inner.results.empty() || !has_known_ranges(*inner.body) ||
        !has_known_ranges(*outer.body) || !outer.body->indices[0]->range.start->is(0) ||
        outer.body->indices[0]->range.end->interval.least < 0)
      return false;
    const ir::OpSet needed = ir::slice(free_values(inner), *kernel.body);
    const auto is_plain = [](const Op* op) { return op->body == nullptr && !may_fault(*op); };
    // With sizes that could be anything, the array might not fit in memory.
    const bool is_bounded = std::ranges::all_of(indices_around(inner),
                                                [](const Value* index) {
                                                  return longest(index->range) < kLargestSize;
                                                }) &&
                            trip_count(*inner.body);
    const double bytes = estimates_.points(*kernel.body) * estimates_.points(*outer.body) * 8 *
                         static_cast<double>(inner.results.size());
    return std::ranges::all_of(needed, is_plain) && !has_effects(inner) &&
           has_two_sides(inner, outer, kernel) && is_bounded &&
           bytes <= static_cast<double>(context_.target.memory) / 16;
  }

  Values lift(const Op& inner, const Op& outer, const Op& kernel) {
    build().open_block();
    add_indices(*kernel.body);
    add_indices(*outer.body);
    const ir::OpSet needed = ir::slice(free_values(inner), *kernel.body);
    visit_only(*kernel.body, needed);
    visit_only(*outer.body, needed);
    const Values arrays = build().generate(build().close_block(copy(inner)));
    for (Value* array : arrays) array->name = "inner_totals";
    return arrays;
  }

  const Context& context_;
  Estimates estimates_;
  std::map<const Op*, Values> lifted_;
};

}  // namespace

ir::Function lift_contractions(const ir::Function& function, const Context& context) {
  return ContractionLifter(function, context).run("lifting contractions");
}

}  // namespace heddle::plan
