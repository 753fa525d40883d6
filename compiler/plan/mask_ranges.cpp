// In `sum(a[i, k] * b[k, j] for k <= i)`, the rows of a tile have different terms, so they could
// share no stage. This gives all of them one range, and turns the bounds into a mask.

#include <algorithm>

#include "ir/rewriter.hpp"
#include "plan/access.hpp"
#include "plan/contraction.hpp"
#include "plan/masks.hpp"
#include "plan/passes.hpp"
#include "plan/scans.hpp"

namespace heddle::plan {
namespace {

using ir::Affine;
using ir::Op;
using ir::OpKind;
using ir::Primitive;
using ir::Value;
using ir::Values;

/// A range's start is the greatest of `starts`, and its end the least of `ends`.
struct Bounds {
  std::vector<Affine> starts;
  std::vector<Affine> ends;
};

/// Forms in the kernel's indices and host-level values, whose `min` or `max` is the bound. Empty if
/// there are none such, as for a bound that is read from an array.
std::vector<Affine> split_bound(const Value* bound, Primitive chooser, const Op& kernel) {
  constexpr std::size_t kMostForms = 4;
  const auto is_computed = [&](const Affine::Term& term) {
    return !term.atom->is_index() && is_defined_in(term.atom, *kernel.body);
  };
  std::vector<Affine> forms = {bound->form};
  for (std::size_t at = 0; at < forms.size();) {
    const Affine form = forms[at];
    if (forms.size() > kMostForms || !is_far_from_wrapping(form)) return {};
    const auto term = std::ranges::find_if(form.terms, is_computed);
    if (term == form.terms.end()) {
      ++at;
      continue;
    }
    const Op& choice = *term->atom->op;
    if (!choice.is(chooser) || term->coefficient != 1) return {};
    forms[at] = form.substitute(term->atom, choice.operands[0]->form);
    forms.push_back(form.substitute(term->atom, choice.operands[1]->form));
  }
  return forms;
}

/// Whether some operands ignore the rows and others the columns, but for the reduction's bounds.
bool is_product_but_for_bounds(const Op& reduction, const Op& kernel) {
  const Values& indices = kernel.body->indices;
  bool has_row_side = false;
  bool has_column_side = false;
  const KernelAccesses accesses(kernel);
  for (const Access& access : accesses.all()) {
    if (access.is_write() || !is_within(*access.op, reduction)) continue;
    const ir::OpSet needed = ir::slice(access.op->results, *kernel.body);
    const auto follows = [&](const Value* index) {
      return std::ranges::any_of(needed, [&](const Op* op) { return uses_any(*op, {index}); });
    };
    if (!follows(reduction.body->indices[0])) continue;
    const bool follows_row = follows(indices.end()[-2]);
    const bool follows_column = follows(indices.back());
    if (follows_row && follows_column) return false;
    has_row_side = has_row_side || follows_row;
    has_column_side = has_column_side || follows_column;
  }
  return has_row_side && has_column_side;
}

/// By how many terms a range moves as a whole from one point of the kernel to the next.
ir::Wide drift_of(const Affine& start, const Affine& end, const Op& kernel) {
  ir::Wide drift = 0;
  for (const Value* index : kernel.body->indices) {
    const ir::Wide least = std::min(start.coefficient_of(index), end.coefficient_of(index));
    const ir::Wide most = std::max(start.coefficient_of(index), end.coefficient_of(index));
    drift = std::max({drift, least, -most});
  }
  return drift;
}

/// A narrow band would leave most of a tile's terms masked. A steep one must be known to be wider.
bool is_wide(const Bounds& bounds, const Op& kernel) {
  return std::ranges::all_of(bounds.starts, [&](const Affine& start) {
    return std::ranges::all_of(bounds.ends, [&](const Affine& end) {
      const ir::Interval width = (end - start).interval();
      const ir::Wide drift = drift_of(start, end, kernel);
      return drift > 1 ? width.least >= drift * kFewestTerms : width.most >= kFewestTerms;
    });
  });
}

/// The bounds of a reduction that would be a contraction if they were the same for all points.
std::optional<Bounds> ragged_bounds(const Op& op, const Op& kernel) {
  if (!is_long(op) || op.results.empty() || op.body->indices.size() != 1) return std::nullopt;
  const ir::Range& range = op.body->indices[0]->range;
  if (!is_defined_in(range.start, *kernel.body) && !is_defined_in(range.end, *kernel.body))
    return std::nullopt;
  Bounds bounds{split_bound(range.start, Primitive::max, kernel),
                split_bound(range.end, Primitive::min, kernel)};
  if (bounds.starts.empty() || bounds.ends.empty() || !is_wide(bounds, kernel) ||
      !is_product_but_for_bounds(op, kernel))
    return std::nullopt;
  return bounds;
}

class RangeMasker : public ir::Rewriter {
 public:
  using Rewriter::Rewriter;

 private:
  struct Masked {
    Bounds bounds;
    ir::Range hull;  ///< It holds the range of every point of the kernel.
  };

  Values rewrite(const Op& op) override {
    if (const auto found = masked_.find(&op); found != masked_.end())
      return mask(op, found->second);
    const bool is_kernel = op.kind == OpKind::scatter && !build().is_per_element();
    if (!is_kernel || op.body->indices.size() < 2 || scan_axis(op)) return copy(op);
    for (const Op* inner : op.body->ops) {
      if (const std::optional<Bounds> bounds = ragged_bounds(*inner, op))
        masked_[inner] = {*bounds, hull_of(*bounds, op)};
    }
    return copy(op);
  }

  ir::Range hull_of(const Bounds& bounds, const Op& kernel) {
    ir::Range hull;
    for (const Affine& form : bounds.starts) {
      Value* start = extreme_of(form, kernel, false);
      hull.start = hull.start == nullptr ? start : build().max(hull.start, start);
    }
    for (const Affine& form : bounds.ends) {
      Value* end = extreme_of(form, kernel, true);
      hull.end = hull.end == nullptr ? end : build().min(hull.end, end);
    }
    return hull;
  }

  /// The least or greatest value of a form over the kernel's points.
  Value* extreme_of(const Affine& form, const Op& kernel, bool greatest) {
    for (const Value* index : kernel.body->indices) {
      const ir::Range range = mapped(index->range);
      const bool takes_last = (form.coefficient_of(index) > 0) == greatest;
      map(index, takes_last ? build().sub(range.end, build().integer(1)) : range.start);
    }
    return value_of(form);
  }

  Values mask(const Op& reduction, const Masked& masked) {
    Values identities = mapped(reduction.operands);
    const auto terms = [&](const Values& at) {
      Value* counts = build().boolean(true);
      for (const Affine& start : masked.bounds.starts) {
        counts =
            build().both(counts, build().apply(Primitive::less_equal, {value_of(start), at[0]}));
      }
      for (const Affine& end : masked.bounds.ends)
        counts = build().both(counts, build().less(at[0], value_of(end)));
      return build().branch(
          counts, [&] { return inline_block(*reduction.body, at); }, [&] { return identities; });
    };
    ir::Block* body = build().block({masked.hull}, {reduction.body->indices[0]->name}, terms);
    return build().reduce(body, copy_combiners(reduction), identities);
  }

  std::map<const Op*, Masked> masked_;
};

}  // namespace

ir::Function mask_ranges(const ir::Function& function) {
  return RangeMasker(function).run("masking ranges");
}

}  // namespace heddle::plan
