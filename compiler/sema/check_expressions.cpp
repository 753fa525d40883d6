#include <algorithm>
#include <limits>
#include <numbers>
#include <utility>

#include "sema/checker.hpp"
#include "support/limits.hpp"

namespace heddle::sema {
namespace {

using syntax::Expr;

std::optional<double> find_named_number(std::string_view name) {
  if (name == "pi") return std::numbers::pi;
  if (name == "inf") return std::numeric_limits<double>::infinity();
  if (name == "nan") return std::numeric_limits<double>::quiet_NaN();
  return std::nullopt;
}

Types boolean_of_rank(int rank) { return {{.element = DType::boolean, .rank = rank}}; }

}  // namespace

std::optional<ir::Border> find_border(std::string_view name) {
  using enum ir::Border;
  for (const ir::Border border : {clamp, wrap, mirror, reflect}) {
    if (name == name_of(border)) return border;
  }
  return std::nullopt;
}

void fail_too_deep(Location location) {
  throw Diagnostic{
      location,
      fmt::format("with its calls and constants inlined, this is nested more than {} levels deep",
                  limits::kInlinedHeight),
      "use a loop where code repeats"};
}

/// Anything, also a filter.
const Types& Checker::check_any(const Expr& expr) {
  if (checked_early_.erase(&expr) > 0) return checked_.expressions[&expr].types;
  if (++height_ > limits::kInlinedHeight) {
    // Its neighbours are as deep, and one error says it all.
    if (!context_.global->is_valid) throw AlreadyReported{};
    fail_too_deep(expr.location);
  }
  Types types = std::visit([&](const auto& node) { return type_of(node, expr); }, expr.node);
  --height_;
  return checked_.expressions[&expr].types = std::move(types);
}

/// A value or a tuple.
const Types& Checker::check_values(const Expr& expr) {
  const Types& types = check_any(expr);
  if (std::ranges::any_of(types, &Type::is_filtered)) {
    const auto* filter = expr.as<syntax::Filter>();
    throw Diagnostic{expr.location, "a filter can only go into a result of shape [?]",
                     filter != nullptr && !filter->clauses.condition
                         ? "to define an array, write 'let a[i < n] = ...;'"
                         : "to use the kept values here, put the 'if' in a reduction"};
  }
  return types;
}

Typed Checker::check_value(const Expr& expr) {
  const Types& types = check_values(expr);
  if (types.size() > 1) {
    throw Diagnostic{expr.location, fmt::format("expected one value, found {}", describe(types)),
                     "take it apart with 'let (a, b) = ...;'"};
  }
  return {types[0], expr.location};
}

Typed Checker::check_scalar(const Expr& expr) {
  const Typed value = check_value(expr);
  if (value.type.rank > 0) {
    throw Diagnostic{expr.location,
                     fmt::format("expected a scalar, found {}", describe({value.type})),
                     value.type.element == DType::boolean ? "reduce it with 'any' or 'all'"
                                                          : "pick an element with subscripts"};
  }
  return value;
}

void Checker::check_condition(const Expr& expr) {
  check_conversion(check_scalar(expr), DType::boolean);
}

void Checker::check_integer(const Expr& expr, std::string_view role) {
  const Typed value = check_scalar(expr);
  if (is_float(value.type.element)) {
    throw Diagnostic{
        expr.location,
        fmt::format("{} must be an integer, but this is {}", role, name_of(value.type.element)),
        "cast it with 'i64(...)', which truncates"};
  }
  if (value.type.is_flexible()) check_conversion(value, DType::i64);
}

void Checker::check_subscript(const Expr& expr, bool has_border) {
  check_integer(expr, "a subscript");
  if (has_border)
    check_conversion({checked_.expressions[&expr].types[0], expr.location}, DType::i64);
}

/// With `fills`, a scalar may stand for an array.
void Checker::check_fits(const Types& values, Location location, const Types& destinations,
                         bool fills) {
  const auto fail = [&](std::string fix = {}) {
    throw Diagnostic{location,
                     fmt::format("expected {}, found {}", describe(destinations), describe(values)),
                     std::move(fix)};
  };
  if (values.size() != destinations.size()) fail();
  for (std::size_t at = 0; at < values.size(); ++at) {
    const Type& value = values[at];
    const Type& destination = destinations[at];
    if (value.is_filtered != destination.is_filtered) {
      throw Diagnostic{location, "a filter and a result of shape [?] only go with each other",
                       "write '-> (kept: f32[?])' and 'kept = [x[i] for i < n if x[i] > 0];'"};
    }
    if (value.rank != destination.rank && !(fills && value.rank == 0)) {
      fail(!fills && destination.rank == 0
               ? "a function does not map by itself; write 'y[i] = f(x[i]);'"
               : "");
    }
    check_conversion({value, location}, destination.element);
  }
}

/// What a subscript or `sample` reads, perhaps under a border mode.
Typed Checker::check_array(const Expr& expr) {
  const auto* bordered = expr.as<syntax::Bordered>();
  const Typed array = check_value(bordered != nullptr ? *bordered->array : expr);
  if (bordered != nullptr) check_border(bordered->mode);
  if (array.type.rank == 0) {
    throw Diagnostic{array.location,
                     fmt::format("expected an array, found {}", describe({array.type}))};
  }
  return array;
}

void Checker::check_border(const syntax::Identifier& mode) {
  if (find_border(mode.text) || mode.text == "zero") return;
  std::string fix = "the modes are clamp, wrap, mirror, reflect and zero";
  if (mode.text == "shape" || mode.text == "length")
    fix = "use the sizes that the parameters' types name";
  if (mode.text == "T") fix = "to transpose, write 'let t[j < w, i < h] = a[i, j];'";
  throw Diagnostic{mode.location, fmt::format("unknown border mode '{}'", mode.text), fix};
}

Types Checker::operation_type(const Expr& expr, ir::Primitive primitive, std::string_view name,
                              const std::vector<Typed>& operands) {
  const Operation operation = check_operation(primitive, name, expr.location, operands);
  checked_.expressions[&expr].computed_in = operation.computed_in;
  return {operation.result};
}

Types Checker::type_of(const syntax::IntegerLiteral& literal, const Expr& /*expr*/) {
  return {Type::of({.integer = literal.value})};
}

Types Checker::type_of(const syntax::RealLiteral& literal, const Expr& /*expr*/) {
  return {Type::of({.is_real = true, .real = literal.value})};
}

Types Checker::type_of(const syntax::BoolLiteral& /*literal*/, const Expr& /*expr*/) {
  return boolean_of_rank(0);
}

Types Checker::type_of(const syntax::StringLiteral& /*literal*/, const Expr& expr) {
  throw Diagnostic{expr.location, "a string can only be the label of 'print'"};
}

Types Checker::type_of(const syntax::Bordered& bordered, const Expr& expr) {
  check_value(*bordered.array);
  check_border(bordered.mode);
  throw Diagnostic{expr.location, "a border mode needs subscripts",
                   fmt::format("write '{}[i]'", expr.location.text())};
}

Types Checker::type_of(const syntax::Name& name, const Expr& expr) {
  Symbol* symbol = find_value(name.text, expr.location);
  if (symbol == nullptr) {
    const std::optional<double> number = find_named_number(name.text);
    if (!number) fail_unknown_value(name.text, expr.location);
    return {Type::of({.is_real = true, .real = *number})};
  }
  if (symbol->types.empty()) throw AlreadyReported{};
  ++symbol->uses;
  checked_.expressions[&expr].symbol = symbol;
  return symbol->types;
}

Types Checker::type_of(const syntax::Unary& unary, const Expr& expr) {
  const Typed operand = check_value(*unary.operand);
  const bool is_bool = operand.type.element == DType::boolean;
  if (unary.op == "~" && is_bool) {
    throw Diagnostic{expr.location, "'~' needs an integer, but this is bool",
                     "write '!' for 'not'"};
  }
  if (unary.op != "!") {
    return operation_type(expr, unary.op == "-" ? ir::Primitive::neg : ir::Primitive::bit_not,
                          unary.op, {operand});
  }
  check_conversion(operand, DType::boolean);
  checked_.expressions[&expr].computed_in = DType::boolean;
  return boolean_of_rank(operand.type.rank);
}

Types Checker::type_of(const syntax::Binary& binary, const Expr& expr) {
  std::vector<Typed> operands;
  for (const Expr* operand : {binary.left.get(), binary.right.get()}) {
    attempt([&] { operands.push_back(check_value(*operand)); });
  }
  if (operands.size() < 2) throw AlreadyReported{};
  if (binary.op == "&&" || binary.op == "||") {
    for (const Typed& operand : operands) check_conversion(operand, DType::boolean);
  }
  return operation_type(expr, binary_primitive(binary.op), binary.op, operands);
}

Types Checker::type_of(const syntax::Conditional& conditional, const Expr& expr) {
  const Typed condition = check_value(*conditional.condition);
  check_conversion(condition, DType::boolean);
  const Types& if_true = check_values(*conditional.if_true);
  const Types& if_false = check_values(*conditional.if_false);
  if (if_true.size() != if_false.size()) {
    throw Diagnostic{expr.location, fmt::format("one side of '?:' is {}, but the other is {}",
                                                describe(if_true), describe(if_false))};
  }
  Types types;
  for (std::size_t at = 0; at < if_true.size(); ++at) {
    const Type type = either_type({{if_true[at], conditional.if_true->location},
                                   {if_false[at], conditional.if_false->location}});
    types.push_back(type.with_rank(common_rank({condition, {type, expr.location}})));
  }
  return types;
}

Types Checker::type_of(const syntax::Cast& cast, const Expr& /*expr*/) {
  const Typed operand = check_value(*cast.operand);
  if (operand.type.flexibility == Type::Flexibility::real && !operand.type.literal &&
      cast.type != DType::f64) {
    check_conversion(operand, DType::f32);
  }
  return {{.element = cast.type, .rank = operand.type.rank}};
}

Types Checker::type_of(const syntax::Subscript& subscript, const Expr& expr) {
  const Typed array = check_array(*subscript.array);
  if (std::ssize(subscript.indices) > array.type.rank) {
    throw Diagnostic{expr.location, fmt::format("'{}' is {}, but has {} here",
                                                array.location.text(), describe({array.type}),
                                                count_of(subscript.indices.size(), "subscript"))};
  }
  for (const syntax::ExprPtr& index : subscript.indices) {
    attempt([&] { check_subscript(*index, subscript.array->as<syntax::Bordered>() != nullptr); });
  }
  return {array.type.with_rank(array.type.rank - static_cast<int>(subscript.indices.size()))};
}

Types Checker::type_of(const syntax::Tuple& tuple, const Expr& /*expr*/) {
  Types types;
  for (const syntax::ExprPtr& item : tuple.items) {
    const Types& member = check_any(*item);
    if (member.size() > 1) throw Diagnostic{item->location, "tuples do not nest"};
    types.push_back(member[0]);
  }
  return types;
}

Types Checker::type_of(const syntax::ArrayLiteral& literal, const Expr& expr) {
  std::vector<Typed> items;
  for (const syntax::ExprPtr& item : literal.items) {
    items.push_back(check_value(*item));
    if (items.back().type.rank != items[0].type.rank) {
      throw Diagnostic{item->location,
                       fmt::format("this is {}, but the first element is {}",
                                   describe({items.back().type}), describe({items[0].type}))};
    }
  }
  if (items[0].type.rank == limits::kRank) {
    throw Diagnostic{expr.location, fmt::format("an array has at most {} axes", limits::kRank)};
  }
  return {either_type(items).with_rank(items[0].type.rank + 1)};
}

Types Checker::type_of(const syntax::Filter& filter, const Expr& /*expr*/) {
  const Scope scope(context_);
  check_clauses(filter.clauses);
  Type type = check_scalar(*filter.value).type.with_rank(1);
  type.is_filtered = true;
  return {type};
}

Types Checker::type_of(const syntax::BlockExpr& block, const Expr& /*expr*/) {
  const Scope scope(context_);
  const int outer_loop_depth = std::exchange(context_.loop_depth, 0);
  ++context_.block_depth;
  check_statements(block.statements);
  Types types = check_any(*block.value);
  --context_.block_depth;
  context_.loop_depth = outer_loop_depth;
  // Its statements must still run, so it cannot fold to a literal.
  for (Type& type : types) type.literal.reset();
  return types;
}

}  // namespace heddle::sema
