#include "lower/kernel_ir.hpp"

#include <utility>

#include "lower/arithmetic.hpp"

namespace heddle::lower {

Expr make(Node node) {
  if (!is_float(node.type)) node.interval = ir::Interval::of(node.type);
  return std::make_shared<const Node>(std::move(node));
}

Expr within(const Expr& expr, const ir::Interval& interval) {
  if (is_float(expr->type) || expr->kind == Node::Kind::constant) return expr;
  Node narrowed = *expr;
  narrowed.interval = {std::max(interval.least, expr->interval.least),
                       std::min(interval.most, expr->interval.most),
                       std::max(interval.multiple, expr->interval.multiple)};
  // Only code that never runs has no value left.
  if (narrowed.interval.least > narrowed.interval.most) return expr;
  return std::make_shared<const Node>(std::move(narrowed));
}

Expr constant(DType type, Scalar value) {
  if (is_float(type) && size_of(type) == 2) return convert(constant(DType::f32, value), type);
  Node node{.kind = Node::Kind::constant, .type = type, .value = value};
  if (!is_float(type)) node.interval = ir::Interval::exactly(ir::to_wide(type, value));
  return std::make_shared<const Node>(std::move(node));
}

Expr number(std::int64_t value) {
  return constant(index_type(ir::Interval::exactly(value)), {.integer = value});
}

Expr truth(bool value) { return constant(DType::boolean, {.integer = value ? 1 : 0}); }

Expr string(std::string text) {
  return make({.kind = Node::Kind::string, .text = std::move(text)});
}

Expr type_argument(DType type) { return make({.kind = Node::Kind::type, .type = type}); }

Expr use(VariablePtr variable) {
  const DType type = variable->type;
  return make({.kind = Node::Kind::variable, .type = type, .variable = std::move(variable)});
}

Expr builtin(std::string name, DType type) {
  return use(std::make_shared<Variable>(Variable{std::move(name), Variable::Kind::builtin, type}));
}

Expr call(std::string function, DType type, Exprs operands, Exprs template_arguments) {
  return make({.kind = Node::Kind::call,
               .type = type,
               .text = std::move(function),
               .operands = std::move(operands),
               .template_arguments = std::move(template_arguments)});
}

Expr method(Expr object, std::string member, Exprs operands, Exprs template_arguments) {
  const DType type = template_arguments.empty() ? object->type : template_arguments[0]->type;
  operands.insert(operands.begin(), std::move(object));
  return make({.kind = Node::Kind::method,
               .type = type,
               .text = std::move(member),
               .operands = std::move(operands),
               .template_arguments = std::move(template_arguments)});
}

Expr subscript(Expr array, const Exprs& indices) {
  for (const Expr& index : indices) {
    const ir::Interval known = array->interval;
    array = within(
        make({.kind = Node::Kind::subscript, .type = array->type, .operands = {array, index}}),
        known);
  }
  return array;
}

Expr list(Exprs items) { return make({.kind = Node::Kind::list, .operands = std::move(items)}); }

std::set<const Variable*> variables_in(const Statements& statements) {
  std::set<const Variable*> found;
  for (const Statement& statement : statements) {
    for (Exprs pending = statement.exprs; !pending.empty();) {
      const Expr expr = pending.back();
      pending.pop_back();
      found.insert(expr->variable.get());
      pending.insert(pending.end(), expr->operands.begin(), expr->operands.end());
    }
    found.merge(variables_in(statement.body));
    found.merge(variables_in(statement.otherwise));
  }
  return found;
}

bool is_constant(const Expr& expr, std::int64_t value) {
  return expr->kind == Node::Kind::constant && !is_float(expr->type) &&
         expr->value.integer == value;
}

}  // namespace heddle::lower
