#include "lower/element_code.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "heddle/signature.hpp"
#include "lower/exposure.hpp"
#include "plan/access.hpp"
#include "plan/plan.hpp"
#include "support/diagnostics.hpp"

namespace heddle::lower {
namespace {

using ir::Op;
using ir::OpKind;
using ir::part_of;
using ir::Value;

constexpr std::int64_t kLongestUnrolledLoop = 64;
constexpr double kLargestUnrolledSize = 3000;

/// Operations in the code for `op`, if the loops that qualify are unrolled.
double unrolled_size(const Op& op, bool* unrolls = nullptr) {
  double size = 1;
  for (const ir::Block* block : op.blocks()) {
    for (const Op* inner : block->ops) size += unrolled_size(*inner);
  }
  if (op.body == nullptr || op.body->indices.empty()) return size;
  const auto is_short = [](const Value* index) {
    return trip_count(index->range).value_or(kLongestUnrolledLoop + 1) <= kLongestUnrolledLoop;
  };
  const bool qualifies = std::ranges::all_of(op.body->indices, is_short) &&
                         size * *trip_count(*op.body) <= kLargestUnrolledSize;
  if (unrolls != nullptr) *unrolls = qualifies;
  return qualifies ? size * *trip_count(*op.body) : size;
}

int unrolling_of(const Op& op) {
  bool unrolls = false;
  unrolled_size(op, &unrolls);
  return unrolls ? Statement::kUnrollFully : 0;
}

bool is_array(const Expr& expr) {
  return expr->kind == Node::Kind::variable && !expr->variable->extents.empty();
}

bool is_same_variable(const Expr& a, const Expr& b) {
  return a->variable != nullptr && a->variable == b->variable;
}

/// The array whose storage an array may have taken over, step by step.
const Value* origin_of(const Value* array, const ir::Block& scope) {
  while (is_defined_in(array, scope) && array->op != nullptr) {
    const Op& op = *array->op;
    const std::size_t at = std::ranges::find(op.results, array) - op.results.begin();
    if (op.kind == OpKind::generate || op.kind == OpKind::undefined) break;
    array = op.kind == OpKind::branch ? op.body->yields[at] : op.operands[at];
  }
  return array;
}

std::string functor_name(ir::Combiner::Kind kind) {
  constexpr std::array<std::string_view, 8> kNames = {"Sum", "Product", "Min",    "Max",
                                                      "Any", "All",     "ArgMin", "ArgMax"};
  return "heddle::" + std::string(kNames.at(static_cast<std::size_t>(kind)));
}

Expr scalar_from(const Op& op, const Exprs& operands, Code& code) {
  if (op.kind == OpKind::border) return resolve_border(op.border, operands[0], operands[1]);
  if (op.kind == OpKind::inside) return is_inside(operands[0], operands[1]);
  const Value* result = op.result();
  const DType type = plan::held_as(result);
  if (op.kind == OpKind::pick) {
    Exprs choices;
    for (std::size_t at = 1; at < operands.size(); ++at)
      choices.push_back(convert(operands[at], type));
    const Expr table = code.declare({"table", Variable::Kind::value, type, {std::ssize(choices)}},
                                    {list(choices)});
    return subscript(table,
                     {resolve_border(ir::Border::clamp, operands[0], number(std::ssize(choices)))});
  }
  if (!op.is(ir::Primitive::cast)) return apply(op.primitive, operand_type(op), operands);
  return convert(operands[0], is_float(operands[0]->type) ? result->type : type);
}

}  // namespace

Expr lower_scalar(const Op& op, Code& code) { return scalar_from(op, code[op.operands], code); }

ir::Wide most_elements(const Value* array) {
  ir::Wide most = 1;
  for (const Value* extent : array->shape)
    most = std::min<ir::Wide>(most * std::clamp<ir::Wide>(extent->interval.most, 0, kLargestSize),
                              kLargestSize);
  return most;
}

Expr offset_of(const Value* array, const ir::Values& subscripts, const Code& code,
               const std::function<Expr(const Value*)>& subscript) {
  const ir::Wide most = most_elements(array);
  Expr offset = number(0);
  int axis = 0;
  for (const plan::AddressTerm& term : plan::address_of(array, subscripts)) {
    for (; axis < term.last_axis; ++axis)
      offset = offset_in(offset, code[array->shape[axis]], number(0), most);
    offset = offset_in(offset, code[array->shape[axis++]], subscript(term.subscript), most);
  }
  return offset;
}

void ElementCode::lower(std::span<const Op* const> ops) {
  for (const Op* op : ops) lower(*op);
}

void ElementCode::lower_block(const ir::Block& block) {
  for (const Op* op : block.ops) lower(*op);
}

void ElementCode::lower(const Op& op) {
  const Location outer = std::exchange(code_.location, op.location);
  lower_by_kind(op);
  code_.location = outer;
}

void ElementCode::lower_by_kind(const Op& op) {
  if (assumed.contains(&op))
    return code_.bind(op.result(), op.kind == OpKind::border ? code_[op.operands[0]] : truth(true));
  switch (op.kind) {
    case OpKind::primitive: {
      const Expr fast = op.math.is_fast ? approximate(op.primitive, code_[op.operands]) : nullptr;
      return code_.define(op.result(), fast ? fast : scalar_of(op));
    }
    case OpKind::pick: return code_.define(op.result(), lower_scalar(op, code_));
    case OpKind::border:
    case OpKind::inside: return lower_bounds(op);
    case OpKind::read: return lower_read(op);
    case OpKind::sample: return code_.define(op.result(), memory_.sample(op));
    case OpKind::reduce: return lower_reduce(op);
    case OpKind::undefined: return code_.bind(op.result(), declare_like(op.result()));
    case OpKind::generate: return lower_generate(op);
    case OpKind::scatter: return lower_scatter(op);
    case OpKind::write: return lower_write(op);
    case OpKind::branch: return lower_branch(op);
    case OpKind::loop: return lower_loop(op);
    case OpKind::exit:
      move_all(storage_.at(&enclosing(op, OpKind::loop)), code_[op.operands]);
      return code_.add({.kind = Statement::Kind::exit});
    case OpKind::assertion: return lower_assertion(op);
    case OpKind::print: return lower_print(op);
    case OpKind::external: return lower_external(op);
    default: internal_error("a host-level operation is inside a kernel");
  }
}

Exprs ElementCode::operands_of(const Op& op) const {
  Exprs operands;
  for (const Value* operand : op.operands)
    operands.push_back(extrema_.must_hide(op, operand) ? opaque(code_[operand]) : code_[operand]);
  return operands;
}

Expr ElementCode::as_clamp(const Value* value, const Expr& clamp) const {
  return extrema_.is_exposed(value) ? opaque(clamp) : clamp;
}

void ElementCode::hide_clamps(const Op& op, const Exprs& variables) {
  if (!may_clamp(op)) return;
  for (std::size_t at = 0; at < variables.size(); ++at) {
    if (op.results[at]->is_array) continue;
    const Expr hidden = as_clamp(op.results[at], variables[at]);
    if (hidden != variables[at]) code_.assign(variables[at], hidden);
  }
}

Expr ElementCode::scalar_of(const Op& op) {
  const Expr scalar = scalar_from(op, operands_of(op), code_);
  return may_clamp(op) ? as_clamp(op.result(), scalar) : scalar;
}

void ElementCode::lower_bounds(const Op& op) {
  const Expr plain = scalar_of(op);
  if (op.site == 0 || is_constant(plain, 1)) return code_.define(op.result(), plain);
  code_.define(op.result(),
               call("heddle::check_index", DType::boolean,
                    {faults_.record, site_of(op), code_[op.operands[0]], code_[op.operands[1]]}));
}

Expr ElementCode::local_element(const Expr& storage, const Value* array,
                                const ir::Values& subscripts) {
  return subscript(storage, {offset_of(array, subscripts, code_,
                                       [&](const Value* value) { return code_[value]; })});
}

void ElementCode::lower_read(const Op& op) {
  const Value* array = op.operands[0];
  const bool is_local = code_.is_bound(array) && is_array(code_[array]);
  const Expr element =
      is_local ? local_element(code_[array], array, op.subscripts()) : memory_.read(op);
  code_.define(op.result(), op.guard != nullptr
                                ? select(code_[op.guard], element, constant(array->type, {}))
                                : element);
}

void ElementCode::for_each_point(const Op& op, std::size_t axis, const Code::Action& body) {
  if (axis == op.body->indices.size()) {
    return code_.scoped([&] {
      lower_block(*op.body);
      body();
    });
  }
  const Value* index = op.body->indices[axis];
  code_.count(hint_for(index), code_[index->range.start], code_[index->range.end], number(1),
              unrolling_of(op), [&](const Expr& at) {
                code_.bind(index, at);
                for_each_point(op, axis + 1, body);
              });
}

void ElementCode::lower_reduce(const Op& op) {
  Exprs totals;
  for (std::size_t at = 0; at < op.results.size(); ++at)
    totals.push_back(code_.declare_state(op.results[at], code_[op.operands[at]]));
  for_each_point(op, 0, [&] { accumulate(op, totals, code_[op.body->yields]); });
  hide_clamps(op, totals);
  for (std::size_t at = 0; at < totals.size(); ++at) code_.bind(op.results[at], totals[at]);
}

void ElementCode::accumulate(const Op& reduction, const Exprs& totals, const Exprs& terms) {
  std::size_t first = 0;
  for (const ir::Combiner& combiner : reduction.combiners) {
    const Exprs own = part_of(totals, first, combiner.width);
    const Exprs next = part_of(terms, first, combiner.width);
    if (combiner.kind == ir::Combiner::Kind::custom) {
      combine_custom(combiner, own, next);
    } else if (combiner.width == 1) {
      code_.assign(own[0],
                   combined(reduction, first, primitive_of(combiner.kind), own[0], next[0]));
    } else {
      code_.evaluate(
          call(functor_name(combiner.kind) + "::next", DType::boolean,
               {own[0], own[1], convert(next[0], own[0]->type), convert(next[1], own[1]->type)}));
    }
    first += combiner.width;
  }
}

/// One step of a built-in reduction's result number `at`.
Expr ElementCode::combined(const Op& reduction, std::size_t at, ir::Primitive step, Expr total,
                           Expr term) const {
  if (is_extremum(step)) {
    if (extrema_.may_be_negation(reduction.operands[at])) total = opaque(total);
    if (extrema_.may_be_negation(reduction.body->yields[at])) term = opaque(term);
  }
  return apply(step, reduction.results[at]->type, {total, term});
}

void ElementCode::combine_custom(const ir::Combiner& combiner, const Exprs& totals,
                                 const Exprs& terms) {
  code_.scoped([&] {
    const ir::Values& arguments = combiner.body->arguments;
    for (std::size_t at = 0; at < totals.size(); ++at) {
      code_.bind(arguments[at], totals[at]);
      // A term may be another total's variable, which is about to change.
      code_.bind(arguments[totals.size() + at],
                 code_.name("term", terms[at], Variable::Kind::temporary));
    }
    lower_block(*combiner.body);
    move_all(totals, code_[combiner.body->yields]);
  });
}

Expr ElementCode::functor_for(const ir::Combiner& combiner, const Exprs& totals) {
  if (combiner.kind != ir::Combiner::Kind::custom)
    return call(functor_name(combiner.kind), DType::boolean, {});
  Statement lambda{.kind = Statement::Kind::lambda,
                   .variable = std::make_shared<Variable>(Variable{"combine"})};
  Exprs sides;
  for (const Value* argument : combiner.body->arguments) {
    const bool is_left = sides.size() < totals.size();
    const Variable parameter{hint_for(argument),
                             is_left ? Variable::Kind::reference : Variable::Kind::value,
                             totals[sides.size() % totals.size()]->type};
    sides.push_back(use(lambda.parameters.emplace_back(std::make_shared<Variable>(parameter))));
  }
  lambda.body = code_.nested([&] {
    combine_custom(combiner, part_of(sides, 0, combiner.width),
                   part_of(sides, totals.size(), combiner.width));
  });
  code_.add(lambda);
  return use(lambda.variable);
}

Expr ElementCode::declare_like(const Value* value) {
  if (!value->is_array) return code_.declare_state(value);
  return code_.declare_state(value, list({}),
                             {std::max<std::int64_t>(*ir::constant_count(value->shape), 1)});
}

void ElementCode::copy(const Expr& to, const Expr& from) {
  if (!is_array(to)) return code_.assign(to, from);
  const std::int64_t count = to->variable->extents[0];
  code_.count("at", count, count <= kLongestUnrolledLoop ? Statement::kUnrollFully : 0,
              [&](const Expr& at) { code_.assign(subscript(to, {at}), subscript(from, {at})); });
}

/// As if all at once: a source may be another's target.
void ElementCode::move_all(const Exprs& to, Exprs from) {
  for (std::size_t at = 0; at < to.size(); ++at) {
    const auto is_source = [&](const Expr& target) { return is_same_variable(target, from[at]); };
    if (std::none_of(to.begin(), to.begin() + static_cast<std::ptrdiff_t>(at), is_source)) continue;
    const Variable& source = *from[at]->variable;
    const Expr saved =
        code_.declare({"old_" + source.hint, Variable::Kind::state, source.type, source.extents});
    copy(saved, from[at]);
    from[at] = saved;
  }
  for (std::size_t at = 0; at < to.size(); ++at) {
    if (!is_same_variable(to[at], from[at])) copy(to[at], from[at]);
  }
}

/// A variable for `like` that starts as `value`: the array's own storage, if it may take that.
Expr ElementCode::take_or_copy(const Value* value, const Value* like, bool may_take) {
  if (!value->is_array) return code_.declare_state(like, code_[value]);
  if (may_take) return code_[value];
  const Expr storage = declare_like(like);
  copy(storage, code_[value]);
  return storage;
}

void ElementCode::lower_generate(const Op& op) {
  Exprs arrays;
  for (const Value* result : op.results) arrays.push_back(declare_like(result));
  for_each_point(op, 0, [&] {
    for (std::size_t at = 0; at < arrays.size(); ++at) {
      code_.assign(local_element(arrays[at], op.results[at], op.body->indices),
                   code_[op.body->yields[at]]);
    }
  });
  for (std::size_t at = 0; at < arrays.size(); ++at) code_.bind(op.results[at], arrays[at]);
}

void ElementCode::lower_scatter(const Op& op) {
  Exprs& targets = storage_[&op] = {};
  for (const Value* target : op.operands) {
    const bool may_take = last_uses_.dies_at(target, op) &&
                          std::ranges::count(op.operands, target) == 1 &&
                          plan::is_safe_in_place(op, target);
    targets.push_back(take_or_copy(target, op.results[targets.size()], may_take));
  }
  for_each_point(op, 0, [] {});
  for (std::size_t at = 0; at < targets.size(); ++at) code_.bind(op.results[at], targets[at]);
}

void ElementCode::lower_write(const Op& op) {
  const Op& scatter = enclosing(op, OpKind::scatter);
  const auto local = storage_.find(&scatter);
  if (local == storage_.end()) return memory_.write(op);
  const Expr element =
      local_element(local->second[op.number], scatter.results[op.number], op.subscripts());
  Expr value = code_[op.operands[0]];
  if (scatter.mode >= ir::WriteMode::add) {
    const DType stored = element->type;
    const DType type = size_of(stored) >= 4 ? stored : is_float(stored) ? DType::f32 : DType::i32;
    const ir::Primitive step = primitive_of(scatter.mode);
    Exprs operands = {convert(element, type), convert(value, type)};
    if (is_extremum(step)) std::ranges::transform(operands, operands.begin(), opaque);
    value = apply(step, type, operands);
  }
  code_.assign(element, value);
}

void ElementCode::lower_branch(const Op& op) {
  const Expr condition = code_[op.operands[0]];
  if (condition->kind == Node::Kind::constant &&
      std::ranges::none_of(op.results, &Value::is_array)) {
    const ir::Block& arm = is_constant(condition, 1) ? *op.body : *op.otherwise;
    lower_block(arm);
    for (std::size_t at = 0; at < op.results.size(); ++at)
      code_.bind(op.results[at], code_[arm.yields[at]]);
    return;
  }
  Exprs results;
  for (const Value* result : op.results) {
    const Value* origin =
        result->is_array ? origin_of(op.body->yields[results.size()], *op.body) : nullptr;
    const bool may_take =
        origin != nullptr && !is_defined_in(origin, *op.body) && last_uses_.dies_at(origin, op) &&
        std::ranges::none_of(
            results, [&](const Expr& other) { return is_same_variable(other, code_[origin]); });
    results.push_back(may_take ? code_[origin] : declare_like(result));
  }
  const auto lower_arm = [&](const ir::Block& arm) {
    lower_block(arm);
    move_all(results, code_[arm.yields]);
  };
  code_.branch(condition, [&] { lower_arm(*op.body); }, [&] { lower_arm(*op.otherwise); });
  hide_clamps(op, results);
  for (std::size_t at = 0; at < results.size(); ++at) code_.bind(op.results[at], results[at]);
}

void ElementCode::lower_loop(const Op& op) {
  Exprs& carried = storage_[&op] = {};
  for (const Value* initial : op.operands) {
    const bool may_take = std::ranges::count(last_uses_.at(op).on_entry, initial) > 0 &&
                          std::ranges::count(op.operands, initial) == 1;
    carried.push_back(take_or_copy(initial, op.results[carried.size()], may_take));
  }
  for (std::size_t at = 0; at < carried.size(); ++at) {
    code_.bind(op.body->arguments[at], carried[at]);
    code_.bind(op.results[at], carried[at]);
  }
  const auto go_on = [&] { move_all(carried, code_[op.body->yields]); };
  if (!op.body->indices.empty()) return for_each_point(op, 0, go_on);

  // After a fault, the loop may be waiting for a value that never comes.
  const Expr turn = faults_.record ? code_.declare({"turn", Variable::Kind::state, DType::u32},
                                                   {constant(DType::u32, {})})
                                   : nullptr;
  Statements body = code_.nested([&] {
    if (turn)
      code_.assign(turn, apply(ir::Primitive::add, DType::u32,
                               {turn, constant(DType::u32, {.integer = 1})}));
    for_each_point(op, 0, go_on);
  });
  const Expr condition =
      turn ? negate(call("heddle::abandoned", DType::boolean, {faults_.record, turn}))
           : truth(true);
  code_.add({.kind = Statement::Kind::repeat, .exprs = {condition}, .body = std::move(body)});
}

void ElementCode::lower_assertion(const Op& op) {
  Exprs arguments = {faults_.record, site_of(op), code_[op.operands[0]]};
  if (op.operands.size() > 1)
    arguments.insert(arguments.end(), {code_[op.operands[1]], code_[op.operands.back()]});
  code_.evaluate(call("heddle::check", DType::boolean, arguments));
}

/// Integers go in opaque, since the function may take their `min` or `max`.
void ElementCode::lower_external(const Op& op) {
  const std::string& name = externals_.at(op.number).name;
  Exprs arguments;
  for (const Value* operand : op.operands)
    arguments.push_back(opaque(convert(code_[operand], operand->type)));
  if (op.results.size() == 1)
    return code_.define(op.result(),
                        as_clamp(op.result(), call(name, op.result()->type, arguments)));
  for (const Value* result : op.results) {
    arguments.push_back(code_.declare_state(result));
    code_.bind(result, arguments.back());
  }
  code_.evaluate(call(name, DType::boolean, arguments));
  hide_clamps(op, code_[op.results]);
}

/// The label is an argument, so that nothing in it is taken for a format.
void ElementCode::lower_print(const Op& op) {
  std::string format = "%s";
  Exprs arguments = {string(op.label)};
  for (const Value* index : op.subscripts()) {
    format += arguments.size() == 1 ? "[%lld" : ", %lld";
    arguments.push_back(convert(code_[index], DType::i64));
  }
  format += arguments.size() == 1 ? " = " : "] = ";
  const DType type = op.operands[0]->type;
  const Expr value = code_[op.operands[0]];
  if (type == DType::boolean) {
    format += "%s";
    arguments.push_back(select(value, string("true"), string("false")));
  } else {
    format += type == DType::f64   ? "%.17g"
              : is_float(type)     ? "%.9g"
              : type == DType::u64 ? "%llu"
                                   : "%lld";
    arguments.push_back(convert(value, is_float(type)       ? DType::f64
                                       : type == DType::u64 ? type
                                                            : DType::i64));
  }
  arguments.insert(arguments.begin(), string(format + "\n"));
  code_.evaluate(call("printf", DType::i32, arguments));
}

}  // namespace heddle::lower
