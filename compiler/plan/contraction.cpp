#include "plan/contraction.hpp"

#include <algorithm>

#include "plan/access.hpp"
#include "plan/requests.hpp"

namespace heddle::plan {
namespace {

using ir::Op;
using ir::OpKind;
using ir::Value;

bool has_fixed_terms(const Op& reduction, const Op& kernel) {
  const auto is_fixed = [&](const Value* index) {
    return !is_defined_in(index->range.start, *kernel.body) &&
           !is_defined_in(index->range.end, *kernel.body);
  };
  return reduction.kind == OpKind::reduce && !reduction.results.empty() &&
         trip_count(*reduction.body).value_or(kFewestTerms) >= kFewestTerms &&
         std::ranges::all_of(reduction.body->indices, is_fixed);
}

std::optional<Contraction> classify(const Op& reduction, const Op& kernel) {
  KernelAccesses accesses(kernel);
  std::vector<Access> operands;
  std::ranges::copy_if(accesses.all(), std::back_inserter(operands), [&](const Access& access) {
    return !access.is_write() && is_within(*access.op, reduction) &&
           std::ranges::any_of(reduction.body->indices,
                               [&](const Value* index) { return accesses.varies(access, index); });
  });
  const auto is_used_with = [&](const Value* index, const Value* other, bool other_varies) {
    return std::ranges::any_of(operands, [&](const Access& access) {
      return accesses.varies(access, index) && accesses.varies(access, other) == other_varies;
    });
  };

  const Value* last = kernel.body->indices.back();
  Contraction contraction{&reduction};
  for (Value* index : kernel.body->indices) {
    const bool is_with_last = is_used_with(index, last, true);
    const bool is_without_last = is_used_with(index, last, false);
    (is_with_last == is_without_last ? contraction.batch
     : is_with_last                  ? contraction.columns
                                     : contraction.rows)
        .push_back(index);
  }
  if (contraction.rows.empty() || contraction.columns.empty()) return std::nullopt;
  return contraction;
}

/// The value that a factor widens to `f32`, or itself.
Value* narrow_factor(Value* factor) {
  const bool is_widened = factor->op != nullptr && factor->op->is(ir::Primitive::cast) &&
                          is_float(factor->op->operands[0]->type) &&
                          size_of(factor->op->operands[0]->type) == 2;
  return is_widened ? factor->op->operands[0] : factor;
}

/// Whether the index goes through exactly the axes of `array` from `first` to `last`.
bool covers(const Value* index, const Value* array, int first, int last) {
  const ir::Values extents = ir::part_of(array->shape, first, last + 1 - first);
  const Value* end = index->range.end;
  return (extents.size() == 1 && extents[0] == end) ||
         (end->constant && ir::constant_count(extents) == end->as_integer());
}

}  // namespace

std::optional<Contraction> find_contraction(const Op& kernel) {
  if (kernel.body->indices.size() < 2) return std::nullopt;
  for (const Op* op : kernel.body->ops) {
    if (!has_fixed_terms(*op, kernel)) continue;
    if (std::optional<Contraction> contraction = classify(*op, kernel)) return contraction;
  }
  return std::nullopt;
}

const Op* fold_of(const Op& kernel) {
  const auto found = std::ranges::find(kernel.body->ops, OpKind::fold, &Op::kind);
  return found == kernel.body->ops.end() ? nullptr : *found;
}

bool divides_columns(const Op& kernel) {
  const ir::ValueSet with_column = ir::dependents(kernel.body->indices.back(), *kernel.body);
  return contains(*kernel.body, [&](const Op& op) {
    return (op.is(ir::Primitive::div) || op.is(ir::Primitive::mod)) && op.result()->is_integral() &&
           with_column.contains(op.result());
  });
}

std::optional<Factors> factors_for_tensor_cores(const Op& reduction) {
  const bool is_plain_sum = reduction.results.size() == 1 &&
                            reduction.combiners[0].kind == ir::Combiner::Kind::sum &&
                            reduction.result()->type == DType::f32;
  const Op* product = reduction.body->yields[0]->op;
  if (!is_plain_sum || product == nullptr || !product->is(ir::Primitive::mul)) return std::nullopt;
  Factors factors{narrow_factor(product->operands[0]), narrow_factor(product->operands[1])};
  if (factors.of_row->type != factors.of_column->type)
    factors = {product->operands[0], product->operands[1]};
  if (factors.of_row->type == DType::f32 && !product->math.is_tf32) return std::nullopt;
  return factors;
}

std::optional<Factors> find_factors(const Op& kernel, const Op& reduction) {
  const std::optional<Factors> found = factors_for_tensor_cores(reduction);
  if (!found) return std::nullopt;
  Factors factors = *found;
  const ir::Values& indices = kernel.body->indices;
  const ir::ValueSet with_row = ir::dependents(indices.end()[-2], *kernel.body);
  const ir::ValueSet with_column = ir::dependents(indices.back(), *kernel.body);
  if (with_column.contains(factors.of_row)) std::swap(factors.of_row, factors.of_column);
  if (with_column.contains(factors.of_row) || with_row.contains(factors.of_column))
    return std::nullopt;
  return factors;
}

const Value* packed_array(const Value* factor, Value* index, const Op& reduction,
                          bool are_parameters_aligned) {
  const Op* read = factor->op;
  if (read == nullptr || read->kind != OpKind::read || read->guard != nullptr) return nullptr;
  const Value* array = read->operands[0];
  // Any array may share its memory with a parameter or a result.
  if (!are_parameters_aligned || is_defined_in(array, *reduction.parent)) return nullptr;

  ir::Values wanted = {reduction.body->indices[0], index};
  const ir::Values& indices = reduction.parent->indices;
  if (indices.size() == kGridDimensions) wanted.push_back(indices[0]);
  std::erase_if(wanted, [](const Value* one) { return one->range.end->is(1); });
  int axis = 0;
  for (const AddressTerm& term : address_of(array, read->subscripts())) {
    if (wanted.empty() || term.subscript != wanted.back() ||
        !covers(term.subscript, array, axis, term.last_axis))
      return nullptr;
    axis = term.last_axis + 1;
    wanted.pop_back();
  }
  const std::int64_t step = reduction.body->indices[0]->range.end->interval.multiple;
  return wanted.empty() && step % (kWidestAccess / size_of(array->type)) == 0 ? array : nullptr;
}

}  // namespace heddle::plan
