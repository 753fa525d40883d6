// Lowering gives every operation a variable of its own. This takes most of them away again.

#include <algorithm>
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
  if (copy.operands == expr->operands) return expr;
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

class Tidier {
 public:
  void run(Statements& statements) {
    drop_unused(statements);
    fold(statements);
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

  static bool is_temporary(const Statement& statement) {
    return statement.kind == Kind::declare && statement.variable->kind == Variable::Kind::temporary;
  }

  static bool can_repeat(const Statement& statement) {
    return is_temporary(statement) && node_count(statement.exprs[0]) <= kLargestRepeated &&
           is_repeatable(statement.exprs[0]);
  }

  /// Only declarations may stand between a temporary and its user, so that nothing it reads
  /// changes.
  void absorb_temporaries(Statement& user, Statements& earlier) {
    constexpr std::size_t kFarthest = 64;
    const std::size_t first = earlier.size() - std::min(earlier.size(), kFarthest);
    for (std::size_t at = earlier.size(); at-- > first;) {
      if (earlier[at].kind != Kind::declare) return;
      const Statement& candidate = earlier[at];
      if (!is_temporary(candidate) || uses_[candidate.variable.get()] != 1) continue;
      const auto place = std::ranges::find_if(
          user.exprs, [&](const Expr& e) { return mentions(e, candidate.variable.get()); });
      if (place == user.exprs.end() ||
          node_count(*place) + node_count(candidate.exprs[0]) > kLargestExpression)
        continue;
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
    const bool runs_forever = statement.kind == Kind::repeat &&
                              is_constant(statement.exprs[0], 1) && !statement.body.empty();
    if (runs_forever && statement.body[0].kind == Kind::branch &&
        is_lone(statement.body[0].body, Kind::exit) && statement.body[0].otherwise.empty()) {
      statement.exprs[0] = negate(statement.body[0].exprs[0]);
      statement.body.erase(statement.body.begin());
    }
    return statement;
  }

  std::unordered_map<const Variable*, int> uses_;
  std::unordered_map<const Variable*, Expr> repeated_;
};

}  // namespace

void tidy(Statements& statements) { Tidier().run(statements); }

}  // namespace heddle::lower
