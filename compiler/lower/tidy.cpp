// Lowering gives every operation a variable of its own. This takes most of them away again.

#include <algorithm>
#include <bit>
#include <map>
#include <tuple>
#include <unordered_map>

#include "lower/arithmetic.hpp"
#include "lower/kernel_ir.hpp"

namespace heddle::lower {
namespace {

using Kind = Statement::Kind;

/// Beyond this many nodes, an expression reads better in steps.
constexpr int kLargestExpression = 28;
/// An integer this small reads better repeated than named.
constexpr int kLargestRepeated = 5;

int node_count(const Expr& expr) {
  int count = 1;
  for (const Expr& operand : expr->operands) count += node_count(operand);
  return count;
}

bool mentions(const Expr& expr, const Variable* variable) {
  return expr->variable.get() == variable ||
         std::ranges::any_of(expr->operands,
                             [&](const Expr& operand) { return mentions(operand, variable); });
}

bool mentions_block_index(const Expr& expr) {
  return (expr->variable && expr->variable->hint.starts_with("blockIdx.")) ||
         std::ranges::any_of(expr->operands, mentions_block_index);
}

/// The variable that an assignment's target is, or is an element of. Null for anything else.
const Variable* root_of(const Expr& target) {
  return target->kind == Node::Kind::subscript ? root_of(target->operands[0])
                                               : target->variable.get();
}

bool reads_memory(const Expr& expr) {
  const Variable* array = expr->kind == Node::Kind::subscript ? root_of(expr) : nullptr;
  return (array != nullptr && array->kind != Variable::Kind::state) ||
         std::ranges::any_of(expr->operands, reads_memory);
}

/// Whether the variable is used where `&&`, `||` or `?:` may skip it.
bool may_skip(const Expr& expr, const Variable* variable) {
  const bool is_lazy =
      expr->kind == Node::Kind::select ||
      (expr->kind == Node::Kind::binary && (expr->text == "&&" || expr->text == "||"));
  if (is_lazy && !mentions(expr->operands[0], variable)) return mentions(expr, variable);
  return std::ranges::any_of(expr->operands,
                             [&](const Expr& operand) { return may_skip(operand, variable); });
}

/// What some assignments may change.
class Changes {
 public:
  void add(const Statement& assignment) {
    const Variable* target = root_of(assignment.exprs[0]);
    variables_.insert(target);
    reach_memory_ = reach_memory_ || target->kind != Variable::Kind::state;
    for (const Expr& expr : assignment.exprs) add_arguments(expr, false);
  }

  bool may_affect(const Expr& expr) const {
    if (variables_.empty()) return false;
    if (expr->variable && may_change(*expr->variable)) return true;
    return std::ranges::any_of(expr->operands, [&](const Expr& part) { return may_affect(part); });
  }

 private:
  /// A call may take a variable by reference.
  void add_arguments(const Expr& expr, bool is_argument) {
    if (is_argument && expr->variable) variables_.insert(expr->variable.get());
    const bool is_call = expr->kind == Node::Kind::call || expr->kind == Node::Kind::method;
    for (const Expr& operand : expr->operands) add_arguments(operand, is_argument || is_call);
  }

  bool may_change(const Variable& variable) const {
    switch (variable.kind) {
      case Variable::Kind::value:
      case Variable::Kind::temporary:
      case Variable::Kind::constant:
      case Variable::Kind::constant_array:
      case Variable::Kind::builtin: return false;
      case Variable::Kind::state: return variables_.contains(&variable);
      case Variable::Kind::input: return reach_memory_;
      default: return true;
    }
  }

  std::set<const Variable*> variables_;
  bool reach_memory_ = false;
};

/// Whether it has the same value wherever it is in scope, and costs next to nothing.
bool is_repeatable(const Expr& expr) {
  if (expr->kind == Node::Kind::variable)
    return expr->variable->kind != Variable::Kind::state &&
           expr->variable->kind != Variable::Kind::reference;
  const bool is_cheap =
      expr->kind == Node::Kind::constant || expr->kind == Node::Kind::cast ||
      (expr->kind == Node::Kind::binary && expr->text != "/" && expr->text != "%");
  return is_cheap && !is_float(expr->type) && std::ranges::all_of(expr->operands, is_repeatable);
}

Expr replace(const Expr& expr, const std::unordered_map<const Variable*, Expr>& values) {
  if (const auto found = values.find(expr->variable.get()); found != values.end())
    return found->second;
  Node copy = *expr;
  for (Expr& operand : copy.operands) operand = replace(operand, values);
  for (Expr& argument : copy.template_arguments) argument = replace(argument, values);
  if (copy.operands == expr->operands && copy.template_arguments == expr->template_arguments)
    return expr;
  if (copy.kind == Node::Kind::unary && copy.text == "!") return negate(copy.operands[0]);
  return std::make_shared<const Node>(std::move(copy));
}

bool is_removable(const Statement& statement) {
  return (statement.kind == Kind::declare && statement.variable->kind != Variable::Kind::object) ||
         statement.kind == Kind::lambda;
}

bool is_lone(const Statements& statements, Kind kind) {
  return statements.size() == 1 && statements[0].kind == kind;
}

bool is_plain_if(const Statement& statement) {
  return statement.kind == Kind::branch && statement.otherwise.empty();
}

/// The numbers that a statement names, if it declares a `constexpr` or a table of constants.
Exprs constants_declared_by(const Statement& statement) {
  if (statement.kind != Kind::declare || statement.exprs.size() != 1) return {};
  const Variable::Kind kind = statement.variable->kind;
  const bool is_table =
      kind == Variable::Kind::value && statement.exprs[0]->kind == Node::Kind::list;
  if (!is_table && kind != Variable::Kind::constant) return {};
  const Exprs& items = is_table ? statement.exprs[0]->operands : statement.exprs;
  const auto is_number = [](const Expr& item) { return item->kind == Node::Kind::constant; };
  return std::ranges::all_of(items, is_number) ? items : Exprs{};
}

class Tidier {
 public:
  void run(Statements& statements) {
    drop_unused(statements);
    fold(statements);
    statements.insert(statements.begin(), hoisted_.begin(), hoisted_.end());
  }

 private:
  void count_uses(const Expr& expr) {
    if (expr->variable) ++uses_[expr->variable.get()];
    for (const Exprs* children : {&expr->operands, &expr->template_arguments}) {
      for (const Expr& child : *children) count_uses(child);
    }
  }

  /// Goes backwards, so that a declaration's uses are all counted when it is reached.
  void drop_unused(Statements& statements) {
    Statements kept;
    for (auto at = statements.rbegin(); at != statements.rend(); ++at) {
      if (is_removable(*at) && uses_[at->variable.get()] == 0) continue;
      drop_unused(at->otherwise);
      drop_unused(at->body);
      const bool is_idle = at->body.empty() && at->otherwise.empty();
      if (is_idle &&
          (at->kind == Kind::branch || at->kind == Kind::count || at->kind == Kind::scope))
        continue;
      for (const Expr& expr : at->exprs) count_uses(expr);
      kept.push_back(std::move(*at));
    }
    statements.assign(std::make_move_iterator(kept.rbegin()), std::make_move_iterator(kept.rend()));
  }

  void fold(Statements& statements) {
    Statements folded;
    for (Statement& statement : statements) {
      if (hoist_constant(statement)) continue;
      for (Expr& expr : statement.exprs) expr = replace(expr, repeated_);
      if (statement.kind != Kind::count && statement.kind != Kind::repeat)
        absorb_temporaries(statement, folded);
      if (can_repeat(statement)) {
        repeated_[statement.variable.get()] = statement.exprs[0];
        // What it is made of now has as many uses as it had.
        if (uses_[statement.variable.get()] > 1) count_uses(statement.exprs[0]);
        continue;
      }
      fold(statement.body);
      fold(statement.otherwise);
      if (!turn_into_select(statement, folded)) folded.push_back(simplified(std::move(statement)));
    }
    statements = std::move(folded);
  }

  /// Constants go to the top, where those of one name and value become one.
  bool hoist_constant(const Statement& statement) {
    std::vector<std::int64_t> bits;
    for (const Expr& item : constants_declared_by(statement)) {
      bits.push_back(is_float(item->type) ? std::bit_cast<std::int64_t>(item->value.real)
                                          : item->value.integer);
    }
    if (bits.empty()) return false;
    const VariablePtr& variable = statement.variable;
    const auto [first, is_new] =
        constants_.try_emplace({variable->hint, variable->type, std::move(bits)}, variable);
    if (is_new) {
      hoisted_.push_back(statement);
    } else {
      repeated_[variable.get()] = use(first->second);
    }
    return true;
  }

  static bool is_temporary(const Statement& statement) {
    return statement.kind == Kind::declare && statement.variable->kind == Variable::Kind::temporary;
  }

  bool can_repeat(const Statement& statement) {
    if (!is_temporary(statement)) return false;
    const Expr& value = statement.exprs[0];
    const bool is_shared_tile_origin = value->kind == Node::Kind::binary &&
                                       uses_[statement.variable.get()] > 1 &&
                                       mentions_block_index(value);
    return !is_shared_tile_origin && node_count(value) <= kLargestRepeated && is_repeatable(value);
  }

  /// As `x_2` is in `x = x_2;`, where its name says nothing.
  static bool is_named_after_target(const Statement& declaration, const Statement& user) {
    const Variable& variable = *declaration.variable;
    if (user.kind != Kind::assign || user.exprs[1]->variable.get() != &variable) return false;
    const Variable* target = root_of(user.exprs[0]);
    return target != nullptr && target->hint == variable.hint &&
           variable.kind == Variable::Kind::value && variable.extents.empty() &&
           declaration.exprs[0]->type == variable.type;
  }

  /// Between a temporary and its user may stand only declarations, and assignments to what it does
  /// not read.
  void absorb_temporaries(Statement& user, Statements& earlier) {
    constexpr std::size_t kFarthest = 64;
    const std::size_t first = earlier.size() - std::min(earlier.size(), kFarthest);
    Changes changes;
    for (std::size_t at = earlier.size(); at-- > first;) {
      const Statement& candidate = earlier[at];
      if (candidate.kind == Kind::assign && root_of(candidate.exprs[0]) != nullptr) {
        changes.add(candidate);
        continue;
      }
      if (candidate.kind != Kind::declare) return;
      if (!is_temporary(candidate) && !is_named_after_target(candidate, user)) continue;
      if (uses_[candidate.variable.get()] != 1) continue;
      const auto place = std::ranges::find_if(
          user.exprs, [&](const Expr& e) { return mentions(e, candidate.variable.get()); });
      if (place == user.exprs.end() || changes.may_affect(candidate.exprs[0]) ||
          node_count(*place) + node_count(candidate.exprs[0]) > kLargestExpression)
        continue;
      // The CUDA compiler can neither share nor widen a load that has a condition.
      if (reads_memory(candidate.exprs[0]) && may_skip(*place, candidate.variable.get())) continue;
      *place = replace(*place, {{candidate.variable.get(), candidate.exprs[0]}});
      earlier.erase(earlier.begin() + static_cast<std::ptrdiff_t>(at));
    }
  }

  /// `T v; if (c) v = a; else v = b;` becomes `T v = c ? a : b;`.
  static bool turn_into_select(const Statement& branch, Statements& earlier) {
    if (branch.kind != Kind::branch || !is_lone(branch.body, Kind::assign) ||
        !is_lone(branch.otherwise, Kind::assign))
      return false;
    const VariablePtr& variable = branch.body[0].exprs[0]->variable;
    if (!variable || variable != branch.otherwise[0].exprs[0]->variable || earlier.empty())
      return false;
    Statement& declaration = earlier.back();
    if (declaration.kind != Kind::declare || declaration.variable != variable ||
        !declaration.exprs.empty())
      return false;
    declaration.exprs = {
        select(branch.exprs[0], branch.body[0].exprs[1], branch.otherwise[0].exprs[1])};
    return true;
  }

  static Statement simplified(Statement statement) {
    if (statement.kind == Kind::branch && statement.body.empty()) {
      statement.exprs[0] = negate(statement.exprs[0]);
      std::swap(statement.body, statement.otherwise);
    }
    if (is_plain_if(statement) && statement.body.size() == 1 && is_plain_if(statement.body[0])) {
      const Expr condition = both(statement.exprs[0], statement.body[0].exprs[0]);
      if (node_count(condition) <= kLargestExpression) {
        statement.exprs[0] = condition;
        statement.body = Statements(std::move(statement.body[0].body));
      }
    }
    const bool runs_forever = statement.kind == Kind::repeat &&
                              is_constant(statement.exprs[0], 1) && !statement.body.empty();
    if (runs_forever && is_plain_if(statement.body[0]) &&
        is_lone(statement.body[0].body, Kind::exit)) {
      statement.exprs[0] = negate(statement.body[0].exprs[0]);
      statement.body.erase(statement.body.begin());
    }
    return statement;
  }

  std::unordered_map<const Variable*, int> uses_;
  std::unordered_map<const Variable*, Expr> repeated_;
  std::map<std::tuple<std::string, DType, std::vector<std::int64_t>>, VariablePtr> constants_;
  Statements hoisted_;
};

}  // namespace

void tidy(Statements& statements) { Tidier().run(statements); }

}  // namespace heddle::lower
