#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "import/overloads.hpp"
#include "sema/checked.hpp"

namespace heddle::sema {

/// An error is thrown as a Diagnostic, and reported where checking can resume. A name whose
/// definition failed then throws AlreadyReported, so that one mistake gives one error.
class Checker {
 public:
  Checker(const Modules& modules, Diagnostics& diagnostics);
  Checked run();

 private:
  struct AlreadyReported {};

  static constexpr const char* kScatterFix =
      "for computed positions, write a scatter: 'y[2 * i] = x[i] for i < n;'";

  /// A function or constant, checked when it is first needed.
  struct Global {
    enum class State : std::uint8_t { unchecked, checking, checked };

    const Module* module = nullptr;
    Symbol* constant = nullptr;
    FunctionInfo* function = nullptr;
    State state = State::unchecked;
    bool is_valid = true;
    bool is_used = false;
  };
  using Namespace = std::map<std::string, Global*, std::less<>>;
  struct ModuleScope {
    Namespace constants;
    Namespace functions;
  };

  /// The function or constant that is being checked.
  struct Context {
    Global* global = nullptr;
    std::map<std::string, Symbol*, std::less<>> locals;
    std::vector<Symbol*> declared;  ///< The locals, oldest first.
    std::vector<const Symbol*> assigned;
    std::set<std::string> unknown_names;  ///< Each is reported once.
    int block_depth = 0;
    int loop_depth = 0;  ///< Within the innermost block expression.
    bool in_parameter_shape = false;
    bool in_target_subscript = false;
  };

  /// Ends the locals that were declared during its life.
  class Scope {
   public:
    explicit Scope(Context& context) : context_(context), outer_count_(context.declared.size()) {}
    ~Scope();

   private:
    Context& context_;
    std::size_t outer_count_;
  };

  // check_declarations.cpp
  void collect_globals(const Module& module);
  void add_global(Namespace& names, const syntax::Identifier& name, Global& global);
  void check_global(Global& global);
  void use_global(Global& global, Location location);
  void check_function(FunctionInfo& function);
  void declare_sizes(FunctionInfo& function);
  Types check_parameter(const syntax::Parameter& parameter, bool is_result);
  void check_default(const syntax::Expr& value, DType type);
  Types check_type_names(const syntax::TypeNames& names);
  void check_results(FunctionInfo& function);
  bool attempt(const std::function<void()>& action);
  Symbol* declare(const syntax::Identifier& name, Symbol::Kind kind, Types types);
  Symbol* find_value(std::string_view name, Location location);
  Global* find_function(std::string_view name);
  std::vector<std::string> visible_values() const;
  [[noreturn]] void fail_unknown_value(const std::string& name, Location location);
  const ModuleScope& module_scope() const { return module_scopes_.at(context_.global->module); }

  // check_statements.cpp
  void check_statements(const syntax::Statements& statements);
  void check_body(const syntax::Statements& statements);
  void check(const syntax::Let& let, const syntax::Statement& statement);
  void check(const syntax::Assignment& assignment, const syntax::Statement& statement);
  void check(const syntax::For& loop, const syntax::Statement& statement);
  void check(const syntax::While& loop, const syntax::Statement& statement);
  void check(const syntax::If& branch, const syntax::Statement& statement);
  void check(const syntax::Break& exit, const syntax::Statement& statement);
  void check(const syntax::Assert& assertion, const syntax::Statement& statement);
  Types let_types(const syntax::Let& let);
  const Symbol* find_target(const syntax::Identifier& name, bool has_subscripts);
  Types check_targets(const syntax::Assignment& assignment);
  std::vector<const Symbol*> check_target_subscripts(const syntax::Assignment& assignment);
  void check_scatter_head(const syntax::Assignment& assignment);
  Type check_compound(const syntax::Assignment& assignment, const Type& target, const Type& value);
  void check_assigned_value(const syntax::Assignment& assignment, const Types& targets);
  const Symbol* array_filled_by(const syntax::For& loop);
  void record_assigned(const syntax::Statement& statement, std::size_t first);
  const Symbol* check_range(const syntax::Range& range, const std::vector<const Symbol*>& earlier);
  void check_clauses(const syntax::Clauses& clauses);

  // check_expressions.cpp
  const Types& check_any(const syntax::Expr& expr);
  const Types& check_values(const syntax::Expr& expr);
  Typed check_value(const syntax::Expr& expr);
  Typed check_scalar(const syntax::Expr& expr);
  void check_condition(const syntax::Expr& expr);
  void check_integer(const syntax::Expr& expr, std::string_view role);
  void check_subscript(const syntax::Expr& expr, bool has_border);
  void check_fits(const Types& values, Location location, const Types& destinations, bool fills);
  Typed check_array(const syntax::Expr& expr);
  static void check_border(const syntax::Identifier& mode);
  Types operation_type(const syntax::Expr& expr, ir::Primitive primitive, std::string_view name,
                       const std::vector<Typed>& operands);
  static Types type_of(const syntax::IntegerLiteral& literal, const syntax::Expr& expr);
  static Types type_of(const syntax::RealLiteral& literal, const syntax::Expr& expr);
  static Types type_of(const syntax::BoolLiteral& literal, const syntax::Expr& expr);
  static Types type_of(const syntax::StringLiteral& literal, const syntax::Expr& expr);
  Types type_of(const syntax::Bordered& bordered, const syntax::Expr& expr);
  Types type_of(const syntax::Name& name, const syntax::Expr& expr);
  Types type_of(const syntax::Unary& unary, const syntax::Expr& expr);
  Types type_of(const syntax::Binary& binary, const syntax::Expr& expr);
  Types type_of(const syntax::Conditional& conditional, const syntax::Expr& expr);
  Types type_of(const syntax::Cast& cast, const syntax::Expr& expr);
  Types type_of(const syntax::Subscript& subscript, const syntax::Expr& expr);
  Types type_of(const syntax::Tuple& tuple, const syntax::Expr& expr);
  Types type_of(const syntax::ArrayLiteral& literal, const syntax::Expr& expr);
  Types type_of(const syntax::Filter& filter, const syntax::Expr& expr);
  Types type_of(const syntax::BlockExpr& block, const syntax::Expr& expr);

  // check_calls.cpp
  Types type_of(const syntax::Call& call, const syntax::Expr& expr);
  const FunctionInfo& use_function(Global& global, Location location);
  Types check_function_call(const syntax::Call& call, const syntax::Expr& expr, Global& callee);
  Types check_builtin(const syntax::Call& call, const syntax::Expr& expr, ir::Primitive primitive);
  Types check_extremum(const syntax::Call& call, const syntax::Expr& expr);
  Types check_print(const syntax::Call& call);
  Types check_sample(const syntax::Call& call);
  Types check_terms(const syntax::Call& call);
  Types check_reduction(const syntax::Call& call, ir::Combiner::Kind kind);
  Types check_custom_reduction(const syntax::Call& call, const syntax::Expr& expr);
  void hint_at_histogram(const syntax::Call& call);
  [[noreturn]] void fail_unknown_function(const syntax::Identifier& name);

  // check_imports.cpp
  const imports::Entity* find_imported(std::string_view name) const;
  bool is_imported_function(std::string_view name) const;
  bool is_imported_constant(std::string_view name) const;
  Symbol* imported_constant(const syntax::Identifier& name);
  /// Throws if the headers have this name, which the caller could not use.
  void refuse_imported_name(const std::string& name, Location location) const;
  std::string suggest_imported(const std::string& name, bool is_function) const;
  const ImportedCall& bind_imported(const syntax::Identifier& name,
                                    const std::vector<imports::Argument>& arguments);
  Types apply_imported(const syntax::Call& call, const syntax::Expr& expr);
  Types check_imported_call(const syntax::Call& call, const syntax::Expr& expr);
  std::optional<Types> check_namesake_of_builtin(const syntax::Call& call,
                                                 const syntax::Expr& expr);
  Types check_imported_reduction(const syntax::Call& call);

  const Modules& modules_;
  Diagnostics& diagnostics_;
  Checked checked_;
  std::deque<Global> globals_;
  std::map<const Module*, ModuleScope> module_scopes_;
  Context context_;
  /// Arguments that were checked before it was known who takes them.
  std::set<const syntax::Expr*> checked_early_;
  int height_ = 0;
};

}  // namespace heddle::sema
