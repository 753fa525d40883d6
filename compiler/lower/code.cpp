#include "lower/code.hpp"

#include <algorithm>
#include <ranges>
#include <utility>

#include "plan/plan.hpp"
#include "support/diagnostics.hpp"

namespace heddle::lower {
namespace {

std::string hint_for_primitive(const ir::Op& op) {
  switch (op.primitive) {
    case ir::Primitive::add: return "sum";
    case ir::Primitive::sub: return "difference";
    case ir::Primitive::mul:
      return op.operands[0] == op.operands[1] ? hint_for(op.operands[0]) + "_squared" : "product";
    case ir::Primitive::div: return "quotient";
    case ir::Primitive::mod: return "remainder";
    case ir::Primitive::select: return "choice";
    case ir::Primitive::cast:
      return fmt::format("{}_{}", hint_for(op.operands[0]), name_of(op.result()->type));
    default:
      return op.result()->type == DType::boolean ? "holds"
                                                 : fmt::format("{}_value", name_of(op.primitive));
  }
}

}  // namespace

std::string hint_for(const ir::Value* value) {
  if (!value->name.empty()) return value->name;
  if (value->op == nullptr) return value->is_index() ? "index" : "carried";
  const ir::Op& op = *value->op;
  const auto short_name = [](const ir::Value* v) {
    return v->name.empty() && v->is_integral() && !v->form.is_constant()
               ? v->form.terms[0].atom->name
               : v->name;
  };
  switch (op.kind) {
    case ir::OpKind::primitive: return hint_for_primitive(op);
    case ir::OpKind::read: {
      const std::string where = op.operands.size() == 2 ? short_name(op.operands[1]) : "";
      return fmt::format("{}_{}", hint_for(op.operands[0]), where.empty() ? "value" : where);
    }
    case ir::OpKind::border: {
      const std::string index = short_name(op.operands[0]);
      return fmt::format("{}_{}", index.empty() ? "index" : index, name_of(op.border));
    }
    case ir::OpKind::inside: return "is_inside";
    case ir::OpKind::reduce:
    case ir::OpKind::fold:
      return op.combiners[0].width == 2 && op.combiners[0].body == nullptr
                 ? (value->type == DType::i64 && value != op.results[0] ? "best_index" : "best")
                 : "total";
    default: return value->is_array ? "values" : "value";
  }
}

void Code::bind(const ir::Value* value, const Expr& expr) {
  scopes_.back().bindings[value] = value->is_array ? expr : within(expr, value->interval);
}

bool Code::is_bound(const ir::Value* value) const {
  return value->constant || std::ranges::any_of(scopes_, [&](const Scope& scope) {
           return scope.bindings.contains(value);
         });
}

Expr Code::operator[](const ir::Value* value) const {
  if (value->constant) return constant(plan::held_as(value), *value->constant);
  for (const Scope& scope : std::views::reverse(scopes_)) {
    if (const auto found = scope.bindings.find(value); found != scope.bindings.end())
      return found->second;
  }
  internal_error(fmt::format("'{}' is used before it is lowered", hint_for(value)));
}

Exprs Code::operator[](const ir::Values& values) const {
  Exprs exprs;
  for (const ir::Value* value : values) exprs.push_back((*this)[value]);
  return exprs;
}

Expr Code::evaluate(const ir::Affine& form, const std::function<Expr(const ir::Value*)>& atom) {
  Expr sum = number(0);
  for (const bool is_positive : {true, false}) {
    for (const auto& [value, coefficient] : form.terms) {
      if ((coefficient > 0) != is_positive) continue;
      const Expr own = atom(value);
      const Expr term =
          mul(convert(own, size_of(own->type) == 8 ? DType::i64 : index_type(own->interval)),
              number(static_cast<std::int64_t>(is_positive ? coefficient : -coefficient)));
      sum = is_positive ? lower::add(sum, term) : sub(sum, term);
    }
    if ((form.constant > 0) == is_positive)
      sum = lower::add(sum, number(static_cast<std::int64_t>(form.constant)));
  }
  return sum;
}

void Code::add(Statement statement) {
  if (statement.location.file == nullptr) statement.location = location;
  scopes_.back().statements.push_back(std::move(statement));
}

Expr Code::declare(Variable variable, Exprs initial) {
  const auto declared = std::make_shared<const Variable>(std::move(variable));
  add({.kind = Statement::Kind::declare, .variable = declared, .exprs = std::move(initial)});
  return use(declared);
}

Expr Code::name(std::string hint, const Expr& value, Variable::Kind kind) {
  const bool is_fixed_variable = value->kind == Node::Kind::variable &&
                                 value->variable->kind != Variable::Kind::state &&
                                 value->variable->kind != Variable::Kind::reference;
  if (value->kind == Node::Kind::constant || is_fixed_variable) return value;
  const DType type = value->type == DType::i64 ? index_type(value->interval) : value->type;
  return within(declare({std::move(hint), kind, type}, {convert(value, type)}), value->interval);
}

Expr Code::name_constant(std::string hint, std::int64_t value) {
  Expr literal = number(value);
  if (value == 1) return literal;
  return within(declare({std::move(hint), Variable::Kind::constant, literal->type}, {literal}),
                literal->interval);
}

void Code::define(const ir::Value* value, const Expr& expr) {
  bind(value, name(hint_for(value), within(expr, value->interval),
                   value->name.empty() ? Variable::Kind::temporary : Variable::Kind::value));
}

Expr Code::declare_state(const ir::Value* like, const Expr& initial,
                         std::vector<std::int64_t> extents) {
  const DType type = plan::held_as(like);
  const Exprs first =
      !initial ? Exprs{}
               : Exprs{initial->kind == Node::Kind::list ? initial : convert(initial, type)};
  const Expr variable =
      declare({hint_for(like), Variable::Kind::state, type, std::move(extents)}, first);
  return like->is_array ? variable : within(variable, like->interval);
}

void Code::assign(const Expr& target, const Expr& value) {
  const bool widens = target->type == DType::i64 && value->type == DType::i32;
  add({.kind = Statement::Kind::assign,
       .exprs = {target, widens ? value : convert(value, target->type)}});
}

Statements Code::nested(const Action& action) {
  scopes_.emplace_back();
  action();
  Statements statements = std::move(scopes_.back().statements);
  scopes_.pop_back();
  return statements;
}

void Code::scoped(const Action& action) {
  for (Statement& statement : nested(action)) add(std::move(statement));
}

void Code::branch(const Expr& condition, const Action& if_true, const Action& if_false) {
  if (is_constant(condition, 1)) return scoped(if_true);
  if (is_constant(condition, 0)) return if_false ? scoped(if_false) : void();
  Statement statement{
      .kind = Statement::Kind::branch, .exprs = {condition}, .body = nested(if_true)};
  if (if_false) statement.otherwise = nested(if_false);
  add(std::move(statement));
}

void Code::count(std::string hint, const Expr& start, const Expr& end, const Expr& step, int unroll,
                 const std::function<void(const Expr&)>& body) {
  const ir::Interval values{start->interval.least,
                            std::max(start->interval.least, end->interval.most - 1),
                            std::min(start->interval.multiple, step->interval.multiple)};
  const DType type =
      index_type({values.least, std::max(values.most + step->interval.most, start->interval.most)});
  const auto counter =
      std::make_shared<const Variable>(Variable{.hint = std::move(hint), .type = type});
  Statements statements = nested([&] { body(within(use(counter), values)); });
  add({.kind = Statement::Kind::count,
       .variable = counter,
       .exprs = {start->type == DType::i64 ? convert(start, type) : start, end, step},
       .body = std::move(statements),
       .unroll = unroll});
}

void Code::count(std::string hint, std::int64_t end, int unroll,
                 const std::function<void(const Expr&)>& body) {
  if (end == 1) return scoped([&] { body(number(0)); });
  count(std::move(hint), number(0), number(end), number(1), unroll, body);
}

Statements Code::finish() {
  Statements statements = std::move(scopes_.front().statements);
  tidy(statements);
  return statements;
}

}  // namespace heddle::lower
