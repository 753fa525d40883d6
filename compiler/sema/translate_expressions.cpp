#include <algorithm>
#include <utility>

#include "sema/translator.hpp"
#include "support/limits.hpp"

namespace heddle::sema {
namespace {

using ir::Primitive;
using ir::Value;
using ir::Values;
using syntax::Expr;

/// The type that a value is built in, where its context needs `wanted`.
DType type_in_context(const Type& type, DType wanted) {
  switch (type.flexibility) {
    case Type::Flexibility::integer: return wanted;
    case Type::Flexibility::real: return wanted == DType::f64 ? DType::f64 : DType::f32;
    default: return type.element;
  }
}

/// Splits `a.clamp` into the array and how it is read.
std::pair<const Expr*, Access> split_border(const Expr& expr) {
  const auto* bordered = expr.as<syntax::Bordered>();
  if (bordered == nullptr) return {&expr, {"", expr.location}};
  return {bordered->array.get(), {bordered->mode.text, bordered->array->location}};
}

bool are_scalars(const Types& types) {
  return std::ranges::all_of(types, [](const Type& type) { return type.rank == 0; });
}

}  // namespace

/// For the nodes that are folded, or rejected, before this.
template <class Node>
Operands Translator::evaluate(const Node& /*node*/, const Expr& /*expr*/, const DTypes& /*types*/) {
  internal_error("an unchecked expression reached the translator");
}

Operands Translator::values_as(const Expr& expr, const DTypes& types) {
  const Types& own = info(expr).types;
  if (own.size() == 1 && own[0].literal)
    return {Operand::of(build_.constant(types[0], own[0].literal->as(types[0])))};
  arrays_.spend();
  if (++height_ + std::ssize(open_indices_) > limits::kInlinedHeight) fail_too_deep(expr.location);
  DTypes built_in;
  for (std::size_t at = 0; at < own.size(); ++at)
    built_in.push_back(type_in_context(own[at], types[at]));
  Operands values =
      std::visit([&](const auto& node) { return evaluate(node, expr, built_in); }, expr.node);
  for (std::size_t at = 0; at < own.size(); ++at)
    values[at] = arrays_.convert(values[at], types[at]);
  --height_;
  return values;
}

/// A constant is built anew at each use, unless it folded before.
Operands Translator::constant_as(const Symbol& constant, const DTypes& types) {
  if (constant.imported != nullptr) return imported_constant(constant, types);
  const auto known = folded_constants_.find({&constant, types});
  if (known != folded_constants_.end()) return known->second;
  const std::size_t earlier_ops = function_.op_count();
  Operands values = values_as(*constant.definition, types);
  const auto is_folded = [](const Operand& operand) {
    return operand.value != nullptr && operand.value->constant;
  };
  if (function_.op_count() == earlier_ops && std::ranges::all_of(values, is_folded)) {
    folded_constants_[{&constant, types}] = values;
  }
  return values;
}

/// One side of a `?:` over arrays: the one that is chosen where the condition equals `holds`.
Operands Translator::side_as(const Expr& side, const DTypes& types, const Operand& condition,
                             bool holds) {
  if (condition.is_array()) return values_as(side, types);
  Value* is_chosen = holds ? condition.value : build_.apply(Primitive::bit_not, {condition.value});
  const Nest nest(*this, !is_chosen->is(1));
  arrays_.is_chosen =
      arrays_.is_chosen != nullptr ? build_.both(arrays_.is_chosen, is_chosen) : is_chosen;
  return values_as(side, types);
}

Value* Translator::integer_of(const Expr& expr) {
  if (info(expr).types[0].element != DType::u64) return value_as(expr, DType::i64).value;
  // A u64 past the range of i64 must stay too large, not turn negative.
  Value* largest = build_.integer(std::numeric_limits<std::int64_t>::max(), DType::u64);
  return build_.cast(build_.min(value_of(expr).value, largest), DType::i64);
}

Operands Translator::operation(const Expr& expr, DType type,
                               const std::vector<const Expr*>& operands,
                               const Arrays::Elementwise& compute) {
  const DType computed_in = info(expr).types[0].is_flexible() ? type : info(expr).computed_in;
  Operands values;
  for (const Expr* operand : operands) values.push_back(value_as(*operand, computed_in));
  return {arrays_.map(type, values, expr.location, compute)};
}

Operands Translator::apply(const Expr& expr, DType type, Primitive primitive,
                           const std::vector<const Expr*>& operands) {
  return operation(expr, type, operands,
                   [this, primitive](const Values& v) { return build_.apply(primitive, v); });
}

Values Translator::branch(Value* condition, const ir::Builder::Arm& if_true,
                          const ir::Builder::Arm& if_false) {
  const Nest nest(*this, !condition->constant);
  return build_.branch(condition, if_true, if_false);
}

Operands Translator::evaluate(const syntax::BoolLiteral& literal, const Expr& /*expr*/,
                              const DTypes& /*types*/) {
  return {Operand::of(build_.boolean(literal.value))};
}

Operands Translator::evaluate(const syntax::Name& /*name*/, const Expr& expr, const DTypes& types) {
  const Symbol* symbol = info(expr).symbol;
  if (symbol->kind == Symbol::Kind::constant) return constant_as(*symbol, types);
  return read_variable(symbol, expr.location);
}

Operands Translator::evaluate(const syntax::Unary& unary, const Expr& expr, const DTypes& types) {
  return apply(expr, types[0], unary.op == "-" ? Primitive::neg : Primitive::bit_not,
               {unary.operand.get()});
}

Operands Translator::evaluate(const syntax::Binary& binary, const Expr& expr, const DTypes& types) {
  if ((binary.op == "&&" || binary.op == "||") && are_scalars(info(expr).types)) {
    const ir::Builder::Arm rest = [&] { return Values{condition_of(*binary.right)}; };
    const ir::Builder::Arm shortcut = [&] { return Values{build_.boolean(binary.op == "||")}; };
    Value* left = condition_of(*binary.left);
    return operands_of(binary.op == "&&" ? branch(left, rest, shortcut)
                                         : branch(left, shortcut, rest));
  }
  // A shift's count converts too: it is taken modulo the width, which every type preserves.
  return apply(expr, types[0], binary_primitive(binary.op),
               {binary.left.get(), binary.right.get()});
}

Operands Translator::evaluate(const syntax::Conditional& conditional, const Expr& expr,
                              const DTypes& types) {
  const Operand condition = value_as(*conditional.condition, DType::boolean);
  if (are_scalars(info(expr).types)) {
    return operands_of(branch(
        condition.value, [&] { return values_of(values_as(*conditional.if_true, types)); },
        [&] { return values_of(values_as(*conditional.if_false, types)); }));
  }
  const Operands if_true = side_as(*conditional.if_true, types, condition, true);
  const Operands if_false = side_as(*conditional.if_false, types, condition, false);
  Operands chosen;
  for (std::size_t at = 0; at < types.size(); ++at) {
    chosen.push_back(
        arrays_.map(types[at], {condition, if_true[at], if_false[at]}, expr.location,
                    [this](const Values& v) { return build_.apply(Primitive::select, v); }));
  }
  return chosen;
}

Operands Translator::evaluate(const syntax::Cast& cast, const Expr& /*expr*/, const DTypes& types) {
  return values_as(*cast.operand, types);
}

Operands Translator::evaluate(const syntax::Subscript& subscript, const Expr& /*expr*/,
                              const DTypes& types) {
  const auto [array_expr, access] = split_border(*subscript.array);
  const Operand array = value_as(*array_expr, types[0]);
  Values subscripts;
  for (const syntax::ExprPtr& index : subscript.indices) subscripts.push_back(integer_of(*index));
  return {arrays_.subscript(array, subscripts, access)};
}

Operands Translator::evaluate(const syntax::Tuple& tuple, const Expr& /*expr*/,
                              const DTypes& types) {
  Operands members;
  for (const syntax::ExprPtr& item : tuple.items)
    members.push_back(value_as(*item, types[members.size()]));
  return members;
}

Operands Translator::evaluate(const syntax::ArrayLiteral& literal, const Expr& expr,
                              const DTypes& types) {
  Operands items;
  for (const syntax::ExprPtr& item : literal.items) items.push_back(value_as(*item, types[0]));
  return {arrays_.from_items(items, expr.location)};
}

Operands Translator::evaluate(const syntax::BlockExpr& block, const Expr& /*expr*/,
                              const DTypes& types) {
  translate(block.statements);
  return values_as(*block.value, types);
}

Operands Translator::evaluate(const syntax::Call& call, const Expr& expr, const DTypes& types) {
  const std::string& name = call.callee.text;
  if (const ImportedCall* imported = info(expr).imported) return call_imported(call, *imported);
  const FunctionInfo* function = info(expr).function;
  if (function != nullptr && function->syntax->name.text == name)
    return call_function(call, *function);
  if (name == "print") return {print(call)};
  if (name == "sample") return {sample(call, types[0])};
  const bool is_extremum =
      name == "clamp" || ((name == "min" || name == "max") && call.arguments.size() > 1);
  if (!is_extremum && find_reduction(name)) return reduce(call, expr, types);

  std::vector<const Expr*> arguments;
  for (const syntax::ExprPtr& argument : call.arguments) arguments.push_back(argument.get());
  if (!is_extremum) return apply(expr, types[0], *ir::find_builtin(name), arguments);
  return operation(expr, types[0], arguments, [this, name](const Values& v) {
    if (name == "clamp") return build_.min(build_.max(v[0], v[1]), v[2]);
    Value* extremum = v[0];
    for (std::size_t at = 1; at < v.size(); ++at)
      extremum = build_.apply(binary_primitive(name), {extremum, v[at]});
    return extremum;
  });
}

Operands Translator::call_function(const syntax::Call& call, const FunctionInfo& function) {
  std::vector<Operands> arguments;
  std::vector<Location> locations(function.parameters.size(), call.callee.location);
  for (std::size_t at = 0; at < call.arguments.size(); ++at) {
    arguments.push_back(
        values_as(*call.arguments[at], elements_of(function.parameters[at]->types)));
    locations[at] = call.arguments[at]->location;
  }
  return this->call(function, std::move(arguments), locations);
}

Operand Translator::print(const syntax::Call& call) {
  const std::string label = call.arguments[0]->as<syntax::StringLiteral>()->text;
  const Operand shown = value_of(*call.arguments[1]);
  const auto print_element = [this, label, shown, outer = open_indices_](const Values& subscripts) {
    Values indices = outer;
    indices.insert(indices.end(), subscripts.begin(), subscripts.end());
    Value* element = arrays_.element(shown, subscripts);
    build_.print(label, element, indices);
    return element;
  };
  if (!shown.is_array()) return Operand::of(print_element({}));
  const Operand printed = arrays_.lazy(shown.type, shown.shape, print_element);
  return arrays_.can_define(shown.shape) ? arrays_.store(printed, call.callee.location) : printed;
}

Operand Translator::sample(const syntax::Call& call, DType type) {
  const auto [array_expr, access] = split_border(*call.arguments[0]);
  const Operand array = value_of(*array_expr);
  Operands positions;
  for (std::size_t at = 1; at < call.arguments.size(); ++at) {
    const Expr& position = *call.arguments[at];
    positions.push_back(
        value_as(position, info(position).types[0].element == DType::f64 ? DType::f64 : type));
  }
  return arrays_.map(type, positions, call.callee.location,
                     [this, array, how = access, type](const Values& at) {
                       return arrays_.sample(array, at, how, type);
                     });
}

}  // namespace heddle::sema
