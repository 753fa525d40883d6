// The builder's blocks, arrays and control flow.

#include "ir/builder.hpp"

#include <algorithm>

namespace heddle::ir {
namespace {

/// Arms with no more arithmetic than this are evaluated regardless, and a `select` chooses.
constexpr std::size_t kMostSpeculatedOps = 6;

bool is_cheap(const Op* op) {
  return op->kind == OpKind::primitive && !needs_floats(op->primitive) && !op->is(Primitive::div) &&
         !op->is(Primitive::mod);
}

bool can_speculate(const Block* block) {
  return block->ops.size() <= kMostSpeculatedOps && std::ranges::all_of(block->ops, is_cheap) &&
         std::ranges::none_of(block->yields, &Value::is_array);
}

bool always_exits(const Block* block) {
  return std::ranges::any_of(block->ops, [](const Op* op) { return op->kind == OpKind::exit; });
}

}  // namespace

void suggest_name(Value* value, const std::string& name) {
  if (value->name.empty() && !value->constant) value->name = name;
}

Builder::Builder(Function& function) : location(function.location), function_(function) {
  open(&function.body(), false);
}

void Builder::open(Block* block, bool runs_per_element) {
  scopes_.push_back({block, facts_.count(), runs_per_element, {}});
}

bool Builder::is_per_element() const { return scopes_.back().is_per_element; }

bool Builder::is_host_level(const Value* value) const {
  const auto scope = std::ranges::find(scopes_, value->block, &Scope::block);
  return scope != scopes_.end() && !scope->is_per_element;
}

void Builder::open_block() { open(function_.new_block(), true); }

void Builder::open_loop() { open(function_.new_block(), is_per_element()); }

void Builder::reopen_block(Block* block) { open(block, is_per_element()); }

void Builder::open_arm(Value* condition, bool holds) {
  open(function_.new_block(), is_per_element());
  facts_.assume(condition, holds);
}

Value* Builder::add_index(Range range, std::string name) {
  Value* index = function_.new_value(DType::i64);
  index->name = std::move(name);
  index->block = scopes_.back().block;
  index->range = range;
  const Wide first = range.start->interval.least;
  index->interval = {first, std::max(first, range.end->interval.most - 1)};
  index->block->indices.push_back(index);
  facts_.assume_nonnegative(range.end->form - range.start->form - 1);
  return index;
}

Value* Builder::add_argument(const Value& like) {
  Value* argument = function_.new_value(like.type);
  argument->is_array = like.is_array;
  argument->shape = like.shape;
  argument->block = scopes_.back().block;
  argument->block->arguments.push_back(argument);
  return argument;
}

Block* Builder::close_block(Values yields) {
  Block* closed = scopes_.back().block;
  closed->yields = std::move(yields);
  facts_.keep_first(scopes_.back().outer_fact_count);
  scopes_.pop_back();
  return closed;
}

Block* Builder::block(const std::vector<Range>& ranges, const std::vector<std::string>& names,
                      const Body& body) {
  open_block();
  Values indices;
  for (std::size_t axis = 0; axis < ranges.size(); ++axis) {
    indices.push_back(add_index(ranges[axis], axis < names.size() ? names[axis] : ""));
  }
  return close_block(body(indices));
}

Op* Builder::append(Op op, Scope& scope) {
  op.parent = scope.block;
  op.location = location;
  Op* added = function_.new_op(std::move(op));
  for (Block* inner : added->blocks()) inner->parent = added;
  scope.block->ops.push_back(added);
  return added;
}

Value* Builder::add_result(Op* op, DType type) {
  Value* result = function_.new_value(type);
  result->op = op;
  result->block = op->parent;
  op->results.push_back(result);
  return result;
}

Value* Builder::add_array_result(Op* op, DType type, Values shape) {
  Value* result = add_result(op, type);
  result->is_array = true;
  result->shape = std::move(shape);
  return result;
}

Values Builder::add_results_like(Op* op, const Values& models) {
  for (const Value* model : models) {
    model->is_array ? add_array_result(op, model->type, model->shape) : add_result(op, model->type);
  }
  return op->results;
}

Values Builder::add_generated_results(Op* op) {
  Values shape;
  for (const Value* index : op->body->indices) shape.push_back(index->range.end);
  for (const Value* element : op->body->yields) add_array_result(op, element->type, shape);
  return op->results;
}

Value* Builder::size(int number, const Interval& interval) {
  Value* value = add_result(append({.kind = OpKind::size, .number = number}), DType::i64);
  value->name = function_.sizes[number];
  value->interval = interval;
  value->is_size_expression = true;
  return value;
}

Value* Builder::parameter(int number, DType type, Values shape) {
  Op* op = append({.kind = OpKind::parameter, .number = number});
  Value* value =
      shape.empty() ? add_result(op, type) : add_array_result(op, type, std::move(shape));
  value->name = function_.parameters[number].name;
  value->is_size_expression = value->is_integral();
  return value;
}

Value* Builder::undefined(DType type, Values shape) {
  return add_array_result(append({.kind = OpKind::undefined}), type, std::move(shape));
}

Values Builder::generate(Block* body) {
  return add_generated_results(append({.kind = OpKind::generate, .body = body}));
}

Values Builder::reduce(Block* body, std::vector<Combiner> combiners, Values identities) {
  Op* op = append({.kind = OpKind::reduce,
                   .operands = std::move(identities),
                   .body = body,
                   .combiners = std::move(combiners)});
  return add_totals(op);
}

Values Builder::running(Value* along, Values terms, std::vector<Combiner> combiners,
                        Values identities, bool reversed) {
  open_block();
  Block* body = close_block(std::move(terms));
  return add_totals(append({.kind = OpKind::running,
                            .operands = std::move(identities),
                            .along = along,
                            .body = body,
                            .combiners = std::move(combiners),
                            .reversed = reversed}));
}

Values Builder::fold(Value* along, Values terms, std::vector<Combiner> combiners,
                     Values identities) {
  Values totals =
      running(along, std::move(terms), std::move(combiners), std::move(identities), false);
  totals[0]->op->kind = OpKind::fold;
  return totals;
}

/// Where the totals' range is known, they can be narrow.
Values Builder::add_totals(Op* op) {
  add_results_like(op, op->operands);
  std::size_t at = 0;
  for (const Combiner& combiner : op->combiners) {
    const bool chooses =
        combiner.kind >= Combiner::Kind::min && combiner.kind != Combiner::Kind::custom;
    for (int member = 0; member < combiner.width; ++member, ++at) {
      Value* total = op->results[at];
      const Interval term = either_of(op->operands[at]->interval, op->body->yields[at]->interval);
      if (chooses) total->interval = term;
      if (combiner.kind != Combiner::Kind::sum || op->along == nullptr || !total->is_integral() ||
          !term.fits(DType::i32))
        continue;
      const Interval sum = term * Interval{0, op->along->interval.most + 1};
      if (sum.fits(total->type)) total->interval = sum;
    }
  }
  return op->results;
}

Values Builder::scan(Block* body, std::vector<Combiner> combiners, Values identities, int axis,
                     bool reversed) {
  return add_generated_results(append({.kind = OpKind::scan,
                                       .operands = std::move(identities),
                                       .body = body,
                                       .combiners = std::move(combiners),
                                       .reversed = reversed,
                                       .number = axis}));
}

Values Builder::filter(Block* body, Value* capacity) {
  Op* op = append({.kind = OpKind::filter, .body = body});
  add_array_result(op, body->yields[1]->type, {capacity});
  add_array_result(op, DType::i64, {});
  return op->results;
}

Values Builder::scatter(Block* body, Values targets, WriteMode mode) {
  Op* op =
      append({.kind = OpKind::scatter, .operands = std::move(targets), .body = body, .mode = mode});
  return add_results_like(op, op->operands);
}

void Builder::write(int target, const Values& subscripts, Value* value) {
  Op op{.kind = OpKind::write, .operands = {value}, .number = target};
  op.operands.insert(op.operands.end(), subscripts.begin(), subscripts.end());
  append(std::move(op));
}

Values Builder::branch(Value* condition, const Arm& if_true, const Arm& if_false) {
  if (condition->constant) return condition->is(1) ? if_true() : if_false();
  const Location start = location;
  open_arm(condition, true);
  Block* true_arm = close_block(if_true());
  open_arm(condition, false);
  Block* false_arm = close_block(if_false());
  location = start;
  return branch(condition, true_arm, false_arm);
}

Values Builder::branch(Value* condition, Block* if_true, Block* if_false) {
  if (can_speculate(if_true) && can_speculate(if_false))
    return speculate(condition, if_true, if_false);
  Op* op = append(
      {.kind = OpKind::branch, .operands = {condition}, .body = if_true, .otherwise = if_false});
  add_results_like(op, if_true->yields);
  for (std::size_t at = 0; at < op->results.size(); ++at) {
    op->results[at]->interval =
        either_of(if_true->yields[at]->interval, if_false->yields[at]->interval);
  }
  if (always_exits(if_true)) facts_.assume(condition, false);
  if (always_exits(if_false)) facts_.assume(condition, true);
  return op->results;
}

Values Builder::speculate(Value* condition, Block* if_true, Block* if_false) {
  Block* here = scopes_.back().block;
  for (const Block* arm : {if_true, if_false}) {
    for (Op* op : arm->ops) {
      op->parent = op->result()->block = here;
      here->ops.push_back(op);
    }
  }
  Values chosen;
  for (std::size_t at = 0; at < if_true->yields.size(); ++at) {
    chosen.push_back(select(condition, if_true->yields[at], if_false->yields[at]));
  }
  return chosen;
}

Value* Builder::guarded(Value* guard, DType type, const std::function<Value*()>& compute) {
  if (guard == nullptr) return compute();
  return branch(guard, [&] { return Values{compute()}; }, [&] { return Values{zero(type)}; })[0];
}

Values Builder::loop(Block* body, Values initial) {
  Op* op = append({.kind = OpKind::loop, .operands = std::move(initial), .body = body});
  return add_results_like(op, op->operands);
}

void Builder::exit(Values results) {
  append({.kind = OpKind::exit, .operands = std::move(results)});
}

Values Builder::external(int number, Values operands) {
  Op* op = append({.kind = OpKind::external, .operands = std::move(operands), .number = number});
  for (const DType type : function_.externals.at(number).results) add_result(op, type);
  return op->results;
}

void Builder::assertion(Value* condition, int site, const Values& numbers) {
  if (condition->is(1)) return;
  Op op{.kind = OpKind::assertion, .operands = {condition}, .site = site};
  op.operands.insert(op.operands.end(), numbers.begin(), numbers.end());
  append(std::move(op));
  // Only the host stops at a failed assertion; a kernel notes it and runs on.
  if (!is_per_element() && condition->is_size_expression) facts_.assume(condition, true);
}

void Builder::print(std::string label, Value* value, const Values& indices) {
  Op op{.kind = OpKind::print, .operands = {value}, .label = std::move(label)};
  op.operands.insert(op.operands.end(), indices.begin(), indices.end());
  append(std::move(op));
}

int Builder::add_site(Site site) {
  function_.sites.push_back(std::move(site));
  return static_cast<int>(function_.sites.size());
}

}  // namespace heddle::ir
