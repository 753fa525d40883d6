#include <algorithm>
#include <utility>

#include "sema/checker.hpp"
#include "support/limits.hpp"

namespace heddle::sema {
namespace {

using syntax::Assignment;
using syntax::Statement;

[[noreturn]] void fail_not_assignable(const syntax::Identifier& name, Symbol::Kind kind) {
  const auto fail = [&](std::string_view what, std::string fix) {
    throw Diagnostic{name.location, fmt::format("cannot assign to '{}': it is {}", name.text, what),
                     std::move(fix)};
  };
  if (kind == Symbol::Kind::let) fail("a 'let'", "declare it with 'var'");
  const std::string copy = fmt::format("make a variable from it: 'var own = {};'", name.text);
  if (kind == Symbol::Kind::constant) fail("a constant", copy);
  if (kind == Symbol::Kind::index) fail("an index", copy);
  throw Diagnostic{
      name.location,
      fmt::format("cannot assign to '{}': parameters and sizes are read-only", name.text), copy};
}

/// Checks that the statement's subscripts and operator suit one of its targets.
void check_target_form(const Assignment& assignment, const syntax::Identifier& name,
                       const Types& types) {
  const bool has_subscripts = !assignment.subscripts.empty();
  if (types[0].is_filtered && (has_subscripts || !assignment.op.empty())) {
    throw Diagnostic{name.location,
                     fmt::format("'{}' has the shape [?], so only a filter can set it", name.text),
                     fmt::format("write '{} = [x[i] for i < n if x[i] > 0];'", name.text)};
  }
  if (types.size() > 1 && (assignment.targets.size() > 1 || has_subscripts)) {
    throw Diagnostic{name.location,
                     fmt::format("'{}' is a tuple, so it is assigned whole", name.text),
                     "to assign its members apart, declare them apart: 'var (a, b) = ...;'"};
  }
  if (std::ssize(assignment.subscripts) > types[0].rank) {
    throw Diagnostic{name.location,
                     fmt::format("'{}' is {}, but has {} here", name.text, describe({types[0]}),
                                 count_of(assignment.subscripts.size(), "subscript"))};
  }
}

}  // namespace

void Checker::check_statements(const syntax::Statements& statements) {
  for (const Statement& statement : statements) {
    if (diagnostics_.is_full()) throw AlreadyReported{};
    ++height_;
    attempt([&] { std::visit([&](const auto& node) { check(node, statement); }, statement.node); });
    --height_;
  }
}

void Checker::check_body(const syntax::Statements& statements) {
  const Scope scope(context_);
  check_statements(statements);
}

void Checker::check(const syntax::Let& let, const Statement& /*statement*/) {
  Types types;
  attempt([&] { types = let_types(let); });
  const Symbol::Kind kind = let.is_variable ? Symbol::Kind::var : Symbol::Kind::let;
  for (std::size_t at = 0; at < let.names.size(); ++at) {
    declare(let.names[at], kind, let.names.size() == 1 || types.empty() ? types : Types{types[at]});
  }
}

Types Checker::let_types(const syntax::Let& let) {
  const Scope scope(context_);
  std::vector<const Symbol*> indices;
  for (const syntax::Range& range : let.indices) indices.push_back(check_range(range, indices));

  const Location location = let.value->location;
  const Types& values = check_values(*let.value);
  if (values.size() != let.names.size() && (let.names.size() > 1 || !let.indices.empty())) {
    throw Diagnostic{location, fmt::format("expected {}, found {}",
                                           count_of(let.names.size(), "value"), describe(values))};
  }
  for (const syntax::TypeName& name : let.types) {
    if (name.is_size || name.is_filtered || (!name.shape.empty() && !let.indices.empty())) {
      throw Diagnostic{name.location, "expected an element type, such as 'f32'"};
    }
  }

  Types types = check_type_names(let.types);
  if (types.size() == 1) types.resize(values.size(), Type(types[0]));
  for (std::size_t at = 0; at < values.size(); ++at) {
    if (let.types.empty()) types.push_back(settled({values[at], location}));
    if (at < types.size() && types[at].rank == 0) types[at].rank = values[at].rank;
  }
  if (!let.types.empty()) check_fits(values, location, types, true);
  for (Type& type : types) {
    type.rank += static_cast<int>(let.indices.size());
    if (type.rank > limits::kRank) {
      throw Diagnostic{let.names[0].location,
                       fmt::format("an array has at most {} axes", limits::kRank)};
    }
  }
  return types;
}

void Checker::check(const Assignment& assignment, const Statement& /*statement*/) {
  Types targets = check_targets(assignment);
  const Scope scope(context_);
  std::vector<const Symbol*> bare_indices;
  if (assignment.scatter) {
    check_scatter_head(assignment);
  } else {
    bare_indices = check_target_subscripts(assignment);
  }

  for (Type& target : targets) target.rank -= static_cast<int>(assignment.subscripts.size());
  check_assigned_value(assignment, targets);
  for (const Symbol* index : bare_indices) {
    // An error may have hidden a use.
    if (index->uses > 0 || !context_.global->is_valid) continue;
    diagnostics_.warning(
        index->name.location,
        fmt::format("the new index '{}' ranges over a whole axis, but the right side never uses it",
                    index->name.text),
        fmt::format("if that is meant, give its range: '{} < n'", index->name.text));
  }
}

const Symbol* Checker::find_target(const syntax::Identifier& name, bool has_subscripts) {
  const Symbol* target = find_value(name.text, name.location);
  if (target == nullptr) {
    const std::string nearest = suggest(name.text, visible_values());
    // Declaring it keeps later uses quiet.
    declare(name, Symbol::Kind::var, {});
    throw Diagnostic{name.location, fmt::format("unknown name '{}'", name.text),
                     fmt::format("{}{}define it with 'let {}{} = ...;'", nearest,
                                 nearest.empty() ? "" : " If not, ", name.text,
                                 has_subscripts ? "[i < n]" : "")};
  }
  if (target->types.empty()) throw AlreadyReported{};
  if (target->kind != Symbol::Kind::var && target->kind != Symbol::Kind::result) {
    fail_not_assignable(name, target->kind);
  }
  if (target->block_depth != context_.block_depth) {
    throw Diagnostic{name.location,
                     fmt::format("a block cannot assign to '{}', which is outside it", name.text),
                     "make the new value the block's value, and assign that"};
  }
  return target;
}

Types Checker::check_targets(const Assignment& assignment) {
  Types types;
  std::vector<const Symbol*> seen;
  for (const syntax::Identifier& name : assignment.targets) {
    const Symbol* target = find_target(name, !assignment.subscripts.empty());
    if (std::ranges::find(seen, target) != seen.end()) {
      throw Diagnostic{name.location, fmt::format("'{}' is assigned twice at once", name.text)};
    }
    check_target_form(assignment, name, target->types);
    seen.push_back(target);
    checked_.symbols[name.location.text().data()] = target;
    types.insert(types.end(), target->types.begin(), target->types.end());
  }
  context_.assigned.insert(context_.assigned.end(), seen.begin(), seen.end());
  return types;
}

/// Declares the statement's own indices, and gives those that have no range.
std::vector<const Symbol*> Checker::check_target_subscripts(const Assignment& assignment) {
  if (assignment.border) {
    throw Diagnostic{assignment.border->location, "only a scatter's target can have a border mode"};
  }
  std::vector<const Symbol*> indices;
  std::vector<const Symbol*> bare;
  for (const syntax::TargetSubscript& subscript : assignment.subscripts) {
    if (const auto* range = std::get_if<syntax::Range>(&subscript)) {
      indices.push_back(check_range(*range, indices));
      continue;
    }
    const syntax::Expr& expr = *std::get<syntax::ExprPtr>(subscript);
    const auto* name = expr.as<syntax::Name>();
    if (name != nullptr && find_value(name->text, expr.location) == nullptr) {
      bare.push_back(
          declare({name->text, expr.location}, Symbol::Kind::index, {{.element = DType::i64}}));
      indices.push_back(bare.back());
      checked_.bare_indices.insert(&expr);
      checked_.expressions[&expr].symbol = bare.back();
      continue;
    }
    const int earlier_uses = total_uses(indices);
    const bool was_in_target = std::exchange(context_.in_target_subscript, true);
    attempt([&] { check_subscript(expr, false); });
    context_.in_target_subscript = was_in_target;
    if (total_uses(indices) > earlier_uses) {
      throw Diagnostic{expr.location,
                       "only a scatter's subscripts may use the statement's own indices",
                       kScatterFix};
    }
  }
  return bare;
}

void Checker::check_scatter_head(const Assignment& assignment) {
  if (assignment.subscripts.empty()) {
    throw Diagnostic{assignment.targets[0].location, "a scatter's target needs subscripts",
                     "to combine values into one, use a reduction: 'total = sum(x[i] for i < n);'"};
  }
  if (assignment.op == "*" || assignment.op == "/") {
    throw Diagnostic{assignment.op_location, "a scatter uses =, +=, -=, min= or max="};
  }
  if (assignment.border) check_border(*assignment.border);
  check_clauses(*assignment.scatter);
  for (const syntax::TargetSubscript& subscript : assignment.subscripts) {
    if (const auto* range = std::get_if<syntax::Range>(&subscript)) {
      throw Diagnostic{range->index.location, "a scatter's subscripts are expressions, not ranges",
                       "move the range after 'for'"};
    }
    check_subscript(*std::get<syntax::ExprPtr>(subscript), assignment.border.has_value());
  }
}

/// The type of `target + value`, for `+=` and the like.
Type Checker::check_compound(const Assignment& assignment, const Type& target, const Type& value) {
  const Operation operation = check_operation(
      binary_primitive(assignment.op), assignment.op, assignment.op_location,
      {{target, assignment.targets[0].location}, {value, assignment.value->location}});
  if (!is_float(target.element) && operation.result.element != target.element) {
    const std::string_view computed = name_of(operation.result.element);
    throw Diagnostic{
        assignment.op_location,
        fmt::format("this computes in {}, which does not convert to {} implicitly", computed,
                    name_of(target.element)),
        fmt::format(
            "widen the target, as in 'var t: {} = 0;', or write it out with a cast: 't = {}(...);'",
            computed, name_of(target.element))};
  }
  checked_.compound_types[&assignment].push_back(operation.computed_in);
  return operation.result;
}

void Checker::check_assigned_value(const Assignment& assignment, const Types& targets) {
  const Location location = assignment.value->location;
  Types values =
      assignment.op.empty() ? check_any(*assignment.value) : check_values(*assignment.value);
  const bool adds = assignment.op == "+" || assignment.op == "-";
  if (assignment.scatter && adds && targets[0].element == DType::boolean) {
    throw Diagnostic{assignment.op_location, "cannot add to a bool", "use 'max=' for 'or'"};
  }
  if (!assignment.op.empty() && !assignment.scatter && values.size() == targets.size()) {
    for (std::size_t at = 0; at < targets.size(); ++at)
      values[at] = check_compound(assignment, targets[at], values[at]);
  }
  check_fits(values, location, targets, true);
}

void Checker::check(const syntax::For& loop, const Statement& statement) {
  const std::size_t first = context_.assigned.size();
  {
    const Scope scope(context_);
    check_range(loop.range, {});
    const Symbol* filled = array_filled_by(loop);
    const int earlier_uses = filled != nullptr ? filled->uses : 0;
    ++context_.loop_depth;
    check_body(loop.body);
    --context_.loop_depth;
    if (filled != nullptr && filled->uses == earlier_uses) {
      diagnostics_.warning(loop.range.index.location, "this loop computes one element at a time",
                           fmt::format("drop the loop: '{}[{}] = ...;' computes all at once",
                                       filled->name.text, loop.range.index.text));
    }
  }
  record_assigned(statement, first);
}

/// The `y` of a loop whose whole body is `y[i] = ...;`, for its own index `i`; else null.
const Symbol* Checker::array_filled_by(const syntax::For& loop) {
  const auto* only = loop.body.size() == 1 ? std::get_if<Assignment>(&loop.body[0].node) : nullptr;
  if (only == nullptr || only->scatter || only->targets.size() != 1 || only->subscripts.size() != 1)
    return nullptr;
  const auto* subscript = std::get_if<syntax::ExprPtr>(only->subscripts.data());
  const auto* name = subscript != nullptr ? (*subscript)->as<syntax::Name>() : nullptr;
  const auto target = context_.locals.find(only->targets[0].text);
  const bool fills = name != nullptr && name->text == loop.range.index.text;
  return fills && target != context_.locals.end() ? target->second : nullptr;
}

void Checker::check(const syntax::While& loop, const Statement& statement) {
  const std::size_t first = context_.assigned.size();
  attempt([&] { check_condition(*loop.condition); });
  ++context_.loop_depth;
  check_body(loop.body);
  --context_.loop_depth;
  record_assigned(statement, first);
}

void Checker::check(const syntax::If& branch, const Statement& statement) {
  const std::size_t first = context_.assigned.size();
  attempt([&] { check_condition(*branch.condition); });
  check_body(branch.if_true);
  check_body(branch.if_false);
  record_assigned(statement, first);
}

void Checker::check(const syntax::Break& /*exit*/, const Statement& statement) {
  if (context_.loop_depth == 0) {
    throw Diagnostic{statement.location, "'break' needs a loop around it, in the same block"};
  }
}

void Checker::check(const syntax::Assert& assertion, const Statement& /*statement*/) {
  check_condition(*assertion.condition);
}

/// Notes which of the variables assigned since `first` are still in scope.
void Checker::record_assigned(const Statement& statement, std::size_t first) {
  std::vector<const Symbol*>& outer = checked_.assigned[&statement];
  for (std::size_t at = first; at < context_.assigned.size(); ++at) {
    const Symbol* symbol = context_.assigned[at];
    const auto local = context_.locals.find(symbol->name.text);
    const bool is_in_scope = local != context_.locals.end() && local->second == symbol;
    if (is_in_scope && std::ranges::find(outer, symbol) == outer.end()) outer.push_back(symbol);
  }
}

const Symbol* Checker::check_range(const syntax::Range& range,
                                   const std::vector<const Symbol*>& earlier) {
  const int earlier_uses = total_uses(earlier);
  if (range.start) attempt([&] { check_integer(*range.start, "a bound"); });
  attempt([&] { check_integer(*range.end, "a bound"); });
  if (total_uses(earlier) > earlier_uses) checked_.ragged_ranges.insert(&range);
  return declare(range.index, Symbol::Kind::index, {{.element = DType::i64}});
}

void Checker::check_clauses(const syntax::Clauses& clauses) {
  std::vector<const Symbol*> indices;
  for (const syntax::Range& range : clauses.ranges) indices.push_back(check_range(range, indices));
  if (clauses.condition) attempt([&] { check_condition(*clauses.condition); });
}

}  // namespace heddle::sema
