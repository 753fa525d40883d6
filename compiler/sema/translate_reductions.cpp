// Ranges, reductions and filters.

#include <algorithm>

#include "ir/evaluate.hpp"
#include "sema/translator.hpp"

namespace heddle::sema {

using ir::Value;
using ir::Values;
using Kind = ir::Combiner::Kind;

struct Translator::Reduction {
  const syntax::Call* call;
  Kind kind;
  DTypes term_types;
  Values identities;
  const FunctionInfo* combine = nullptr;
  const ImportedCall* imported_combine = nullptr;

  bool finds_index() const { return kind == Kind::argmin || kind == Kind::argmax; }
};

std::vector<const syntax::Range*> pointers_to(const std::vector<syntax::Range>& ranges) {
  std::vector<const syntax::Range*> pointers;
  for (const syntax::Range& range : ranges) pointers.push_back(&range);
  return pointers;
}

ir::Range Translator::range_of(const syntax::Range& range) {
  Value* start = range.start ? integer_of(*range.start) : build_.integer(0);
  Value* end = integer_of(*range.end);
  if (!range.includes_end) return {start, end};
  Value* has_successor =
      build_.less(end, build_.constant(DType::i64, ir::far_end(DType::i64, true)));
  if (!has_successor->is(1)) {
    const ir::Site site{range.end->location, {"a range cannot include the greatest i64"}};
    build_.assertion(has_successor, build_.add_site(site));
  }
  return {start, build_.add(end, build_.integer(1))};
}

Value* Translator::add_index(const Symbol* symbol, ir::Range range) {
  const bool is_known = range.start->is_size_expression && range.end->is_size_expression;
  if (!is_known || build_.facts().proves_nonnegative(range.start->form - range.end->form)) {
    arrays_.certain_indices.reset();
  }
  Value* index = build_.add_index(range, symbol->name.text);
  if (arrays_.certain_indices) arrays_.certain_indices->push_back(index);
  open_indices_.push_back(index);
  bind(symbol, {Operand::of(index)});
  return index;
}

/// Opens a block over the leading ranges that form a box, and gives the rest.
Translator::Ranges Translator::open_block(Ranges ranges) {
  std::vector<ir::Range> box = {range_of(*ranges[0])};
  while (box.size() < ranges.size() && !checked_.ragged_ranges.contains(ranges[box.size()])) {
    box.push_back(range_of(*ranges[box.size()]));
  }
  build_.open_block();
  for (std::size_t at = 0; at < box.size(); ++at)
    add_index(checked_.symbol_of(ranges[at]->index), box[at]);
  return ranges.subspan(box.size());
}

Operands Translator::evaluate(const syntax::Filter& filter, const syntax::Expr& expr,
                              const DTypes& types) {
  const Nest nest(*this);
  const std::vector<const syntax::Range*> ranges = pointers_to(filter.clauses.ranges);
  const bool is_ragged = !open_block(ranges).empty();

  const auto keep = [&] { return Values{value_as(*filter.value, types[0]).value}; };
  const auto fail_unbounded = [&] {
    throw Diagnostic{expr.location, "a filter's bounds must be made of sizes and constants",
                     "give the largest range, and put the rest in the 'if'"};
  };
  if (is_ragged) fail_unbounded();
  Value* is_kept =
      filter.clauses.condition ? condition_of(*filter.clauses.condition) : build_.boolean(true);
  Value* value = branch(is_kept, keep, [&] { return Values{build_.zero(types[0])}; })[0];
  ir::Block* body = build_.close_block({is_kept, value});

  Value* capacity = build_.integer(1);
  for (const ir::Range& range : ranges_of(*body))
    capacity = build_.mul(capacity, build_.length_of(range));
  if (!capacity->is_size_expression) fail_unbounded();
  const Values results = build_.filter(body, capacity);
  Operand kept = Operand::of(results[0]);
  kept.count = results[1];
  return {kept};
}

Operands Translator::reduce(const syntax::Call& call, const syntax::Expr& expr,
                            const DTypes& types) {
  const Reduction reduction = describe_reduction(call, expr, types);
  const Values totals = call.clauses ? reduce_ranges(reduction, pointers_to(call.clauses->ranges))
                                     : reduce_array(reduction);
  return operands_of(reduction.finds_index() ? Values{totals[1]} : totals);
}

Translator::Reduction Translator::describe_reduction(const syntax::Call& call,
                                                     const syntax::Expr& expr,
                                                     const DTypes& types) {
  Reduction reduction{&call, *find_reduction(call.callee.text), types};
  const Kind kind = reduction.kind;
  if (kind == Kind::custom) {
    reduction.combine = info(expr).function;
    if (reduction.combine == nullptr)
      reduction.imported_combine = info(*call.arguments[0]).imported;
    reduction.identities = values_of(values_as(*call.arguments[1], types));
  } else if (kind == Kind::min || kind == Kind::max || reduction.finds_index()) {
    // Over nothing, it gives the far end of the storage type, not of the one that it computes in.
    const DType stored =
        reduction.finds_index() ? info(*call.arguments[0]).types[0].element : types[0];
    Value* end =
        build_.constant(stored, ir::far_end(stored, kind == Kind::min || kind == Kind::argmin));
    reduction.term_types = {promoted(stored)};
    reduction.identities = {build_.cast(end, promoted(stored))};
    if (reduction.finds_index()) reduction.identities.push_back(build_.integer(-1));
  } else {
    const int identity = kind == Kind::product || kind == Kind::all ? 1 : 0;
    for (const DType type : types) reduction.identities.push_back(build_.integer(identity, type));
  }
  return reduction;
}

Values Translator::reduce_ranges(const Reduction& reduction, Ranges ranges) {
  const syntax::Call& call = *reduction.call;
  const Nest nest(*this);
  const Ranges ragged = open_block(ranges);
  if (!ragged.empty())
    return finish_reduction(reduction, build_.close_block(reduce_ranges(reduction, ragged)));

  // -1 stands for none, so an index that may be negative is combined as its distance from the
  // start.
  Value* index = open_indices_.back();
  Value* origin =
      build_.facts().proves_nonnegative(index->form) ? build_.integer(0) : index->range.start;
  const auto terms = [&] {
    Values values = values_of(values_as(*call.arguments.back(), reduction.term_types));
    if (reduction.finds_index()) values.push_back(build_.sub(index, origin));
    return values;
  };
  Value* counts =
      call.clauses->condition ? condition_of(*call.clauses->condition) : build_.boolean(true);
  const Values yields = branch(counts, terms, [&] { return reduction.identities; });
  Values totals = finish_reduction(reduction, build_.close_block(yields));
  if (reduction.finds_index() && !origin->is(0)) {
    Value* is_none = build_.less(totals[1], build_.integer(0));
    totals[1] = build_.select(is_none, totals[1], build_.add(totals[1], origin));
  }
  return totals;
}

Values Translator::reduce_array(const Reduction& reduction) {
  const Operand array = value_as(*reduction.call->arguments.back(), reduction.term_types[0]);
  std::vector<ir::Range> ranges;
  for (Value* extent : array.shape) ranges.push_back(build_.up_to(extent));
  const auto terms = [&](const Values& at) {
    Values values = {arrays_.element(array, at)};
    if (!reduction.finds_index()) return values;
    Value* position = at[0];
    for (std::size_t axis = 1; axis < at.size(); ++axis)
      position = build_.add(build_.mul(position, array.shape[axis]), at[axis]);
    values.push_back(position);
    return values;
  };
  return finish_reduction(
      reduction, build_.block(ranges, default_index_names(ranges.size(), open_indices_), terms));
}

Values Translator::finish_reduction(const Reduction& reduction, ir::Block* body) {
  const int width = static_cast<int>(reduction.identities.size());
  if (reduction.kind != Kind::custom) {
    const int own_width = reduction.finds_index() ? 2 : 1;
    return build_.reduce(body,
                         std::vector<ir::Combiner>(width / own_width, {reduction.kind, own_width}),
                         reduction.identities);
  }
  const Nest nest(*this, true);
  arrays_.is_chosen = nullptr;  // A combiner uses nothing but its operands.
  const Values outer_indices = std::exchange(open_indices_, {});
  build_.open_block();
  std::vector<Operands> sides(2);
  for (std::size_t side = 0; side < sides.size(); ++side) {
    for (const Value* identity : reduction.identities) {
      sides[side].push_back(Operand::of(build_.add_argument(*identity)));
      sides[side].back().value->name = reduction.combine != nullptr
                                           ? reduction.combine->parameters[side]->name.text
                                           : std::string(side == 0 ? "left" : "right");
    }
  }
  const Location location = reduction.call->callee.location;
  Values operands = values_of(sides[0]);
  std::ranges::copy(values_of(sides[1]), std::back_inserter(operands));
  ir::Block* combine =
      build_.close_block(reduction.combine != nullptr
                             ? values_of(call(*reduction.combine, sides, {location, location}))
                             : call_imported(*reduction.imported_combine, operands));
  open_indices_ = outer_indices;
  return build_.reduce(body, {{Kind::custom, width, combine}}, reduction.identities);
}

}  // namespace heddle::sema
