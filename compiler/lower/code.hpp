#pragma once

#include <functional>
#include <unordered_map>

#include "ir/ir.hpp"
#include "lower/arithmetic.hpp"

namespace heddle::lower {

/// Writes statements, and remembers which expression stands for each IR value in each scope.
class Code {
 public:
  using Action = std::function<void()>;

  Code() : scopes_(1) {}

  void bind(const ir::Value* value, const Expr& expr);
  bool is_bound(const ir::Value* value) const;
  Expr operator[](const ir::Value* value) const;
  Exprs operator[](const ir::Values& values) const;
  /// A form's value, where `atom` gives each of its atoms.
  static Expr evaluate(const ir::Affine& form, const std::function<Expr(const ir::Value*)>& atom);

  /// Of the statements that are added from now on.
  Location location;

  void add(Statement statement);
  Expr declare(Variable variable, Exprs initial = {});
  /// Names an integer or float, in the narrowest type that holds it. A constant stays as it is.
  Expr name(std::string hint, const Expr& value, Variable::Kind kind = Variable::Kind::value);
  /// A named `constexpr`, unless it is 1.
  Expr name_constant(std::string hint, std::int64_t value);
  /// Gives a value a variable of its own, and binds it.
  void define(const ir::Value* value, const Expr& expr);
  /// A variable that can hold `like`, or an array of them, and is assigned later.
  Expr declare_state(const ir::Value* like, const Expr& initial = nullptr,
                     std::vector<std::int64_t> extents = {});
  void assign(const Expr& target, const Expr& value);
  void evaluate(const Expr& expr) { add({.kind = Statement::Kind::evaluate, .exprs = {expr}}); }
  void comment(std::string text) {
    add({.kind = Statement::Kind::comment, .text = std::move(text)});
  }

  /// The statements that `action` writes, in a scope of their own.
  Statements nested(const Action& action);
  /// Runs `action` where it is, but forgets what it binds.
  void scoped(const Action& action);
  /// A constant condition leaves no branch.
  void branch(const Expr& condition, const Action& if_true, const Action& if_false = nullptr);

  void count(std::string hint, const Expr& start, const Expr& end, const Expr& step, int unroll,
             const std::function<void(const Expr&)>& body);
  /// From 0. A loop that runs once leaves no loop.
  void count(std::string hint, std::int64_t end, int unroll,
             const std::function<void(const Expr&)>& body);

  /// All that was written, tidied.
  Statements finish();

 private:
  struct Scope {
    Statements statements;
    std::unordered_map<const ir::Value*, Expr> bindings;
  };
  std::vector<Scope> scopes_;
};

/// The name that a value's variable would like.
std::string hint_for(const ir::Value* value);

}  // namespace heddle::lower
