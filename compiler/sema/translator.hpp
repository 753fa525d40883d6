#pragma once

#include <functional>
#include <map>
#include <optional>
#include <span>
#include <unordered_map>
#include <vector>

#include "import/code.hpp"
#include "sema/arrays.hpp"
#include "sema/checked.hpp"
#include "sema/schedules.hpp"

namespace heddle::sema {

/// Turns one checked entry point into IR. Variables become single-assignment values, and calls
/// are inlined, so that every shape is in terms of the entry point's sizes.
class Translator {
 public:
  Translator(const Checked& checked, const Schedules& schedules, const FunctionInfo& entry,
             Diagnostics& diagnostics);
  ir::Function run();

 private:
  using DTypes = std::vector<DType>;
  using Symbols = std::vector<const Symbol*>;
  using Ranges = std::span<const syntax::Range* const>;

  struct Binding {
    Operands operands;
    bool is_defined = true;  ///< False for a result until every path has assigned it.
  };
  /// The bindings of some variables, at one point of the control flow.
  struct State {
    std::vector<Binding> bindings;
    bool is_reachable = true;
  };
  struct Loop {
    Symbols carried;
    std::vector<State> exits;
  };
  /// A schedule's line, and the rest of the way to what it names.
  struct Order {
    std::span<const std::string> path;
    const ir::Directive* directive;

    bool names(const std::string& variable) const {
      return path.size() == 1 && path[0] == variable;
    }
  };
  /// One inlined call.
  struct Frame {
    std::string prefix;  ///< How the entry point's schedule reaches its variables, such as "box3.".
    int depth = 0;
    std::vector<Order> orders;
    std::unordered_map<const Symbol*, Binding> bindings;
    std::vector<Loop> loops;
    bool is_reachable = true;
  };

  /// Restores which indices are open, and what is certain to run, at the end of a nested piece of
  /// code.
  class Nest {
   public:
    explicit Nest(Translator& translator, bool is_conditional = false);
    ~Nest();

   private:
    Translator& translator_;
    std::size_t open_count_;
    std::optional<ir::Values> certain_;
    ir::Value* is_chosen_;
  };

  // translate_functions.cpp
  void bind_entry_sizes();
  void bind_entry_parameter(const syntax::Parameter& parameter, const Symbol* symbol);
  ir::Values entry_results(const Operands& results);
  Operands call(const FunctionInfo& function, std::vector<Operands> arguments,
                const std::vector<Location>& locations);
  void bind_sizes(const FunctionInfo& function, const std::vector<Operands>& arguments,
                  const std::vector<Location>& locations);
  void bind_argument(const FunctionInfo& function, std::size_t at, Operands members,
                     Location location);
  Operands run_body(const FunctionInfo& function);
  void declare_result(const syntax::Parameter& result, const Symbol* symbol);
  ir::Values shape_of(const syntax::TypeName& type);
  void bind(const Symbol* symbol, Operands operands);
  const Operands& read_variable(const Symbol* symbol, Location location);

  // translate_schedules.cpp
  Frame enter(const FunctionInfo& function);
  bool is_scheduled(const std::string& name) const;
  void refuse_orders_on_constant(const std::string& name);
  void attach_schedule(const std::string& name, const Operands& operands);

  // translate_control.cpp
  void translate(const syntax::Statements& statements);
  void translate(const syntax::For& loop, const syntax::Statement& statement);
  void translate(const syntax::While& loop, const syntax::Statement& statement);
  void translate(const syntax::If& branch, const syntax::Statement& statement);
  void translate(const syntax::Break& exit, const syntax::Statement& statement);
  void translate(const syntax::Assert& assertion, const syntax::Statement& statement);
  void translate_loop(const syntax::Statement& statement, const std::function<bool()>& body);
  void leave_loop();
  State state_of(const Symbols& symbols);
  void restore(const Symbols& symbols, const State& state);
  void rebind(const Symbols& symbols, const ir::Values& values);
  void merge_definedness(const Symbols& symbols, const std::vector<State>& paths);
  void match_capacities(std::span<ir::Block* const> arms);

  // translate_assignments.cpp
  struct Region;
  void translate(const syntax::Let& let, const syntax::Statement& statement);
  void translate(const syntax::Assignment& assignment, const syntax::Statement& statement);
  Operands define_elements(const syntax::Let& let, const DTypes& types,
                           std::optional<std::size_t> only);
  Operands assign_whole(const syntax::Assignment& assignment, const Operands& old);
  Operands assign_elements(const syntax::Assignment& assignment, const Operands& old,
                           std::size_t first, std::size_t count);
  Region region_of(const syntax::Assignment& assignment, const Operands& old, std::size_t member);
  Position locate(const Region& region);
  ir::Value* new_element(const syntax::Assignment& assignment, const Operand& target,
                         const Operand& value, const Position& position,
                         const ir::Values& trailing);
  Operands scatter(const syntax::Assignment& assignment, const Operands& old, std::size_t member);
  Operands assigned_values(const syntax::Assignment& assignment, const Operands& old);
  ir::Values add_trailing_indices(const Operand& target, std::size_t first_axis);
  void write_where(const Position& position, const ir::Values& trailing,
                   const ir::Values& elements);
  void define(const Symbols& symbols, const Operands& operands, int first_new_id);
  void for_each_point(Ranges ranges, const std::function<void()>& body);

  // translate_expressions.cpp
  Operands values_as(const syntax::Expr& expr, const DTypes& types);
  Operand value_as(const syntax::Expr& expr, DType type) { return values_as(expr, {type})[0]; }
  Operand value_of(const syntax::Expr& expr) { return value_as(expr, info(expr).types[0].element); }
  ir::Value* condition_of(const syntax::Expr& expr) { return value_as(expr, DType::boolean).value; }
  ir::Value* integer_of(const syntax::Expr& expr);
  Operands operation(const syntax::Expr& expr, DType type,
                     const std::vector<const syntax::Expr*>& operands,
                     const Arrays::Elementwise& compute);
  Operands apply(const syntax::Expr& expr, DType type, ir::Primitive primitive,
                 const std::vector<const syntax::Expr*>& operands);
  ir::Values branch(ir::Value* condition, const ir::Builder::Arm& if_true,
                    const ir::Builder::Arm& if_false);
  Operands constant_as(const Symbol& constant, const DTypes& types);
  Operands side_as(const syntax::Expr& side, const DTypes& types, const Operand& condition,
                   bool holds);
  template <class Node>
  Operands evaluate(const Node& node, const syntax::Expr& expr, const DTypes& types);
  Operands evaluate(const syntax::BoolLiteral& literal, const syntax::Expr& expr,
                    const DTypes& types);
  Operands evaluate(const syntax::Name& name, const syntax::Expr& expr, const DTypes& types);
  Operands evaluate(const syntax::Unary& unary, const syntax::Expr& expr, const DTypes& types);
  Operands evaluate(const syntax::Binary& binary, const syntax::Expr& expr, const DTypes& types);
  Operands evaluate(const syntax::Conditional& conditional, const syntax::Expr& expr,
                    const DTypes& types);
  Operands evaluate(const syntax::Cast& cast, const syntax::Expr& expr, const DTypes& types);
  Operands evaluate(const syntax::Subscript& subscript, const syntax::Expr& expr,
                    const DTypes& types);
  Operands evaluate(const syntax::Tuple& tuple, const syntax::Expr& expr, const DTypes& types);
  Operands evaluate(const syntax::ArrayLiteral& literal, const syntax::Expr& expr,
                    const DTypes& types);
  Operands evaluate(const syntax::BlockExpr& block, const syntax::Expr& expr, const DTypes& types);
  Operands evaluate(const syntax::Call& call, const syntax::Expr& expr, const DTypes& types);
  Operands call_function(const syntax::Call& call, const FunctionInfo& function);
  Operand print(const syntax::Call& call);
  Operand sample(const syntax::Call& call, DType type);

  // translate_imports.cpp
  Operands imported_constant(const Symbol& constant, const DTypes& types);
  ir::Values call_imported(const ImportedCall& callee, const ir::Values& operands);
  Operands call_imported(const syntax::Call& call, const ImportedCall& callee);
  void attach_imported_code();

  // translate_reductions.cpp
  struct Reduction;
  Operands evaluate(const syntax::Filter& filter, const syntax::Expr& expr, const DTypes& types);
  Operands reduce(const syntax::Call& call, const syntax::Expr& expr, const DTypes& types);
  Reduction describe_reduction(const syntax::Call& call, const syntax::Expr& expr,
                               const DTypes& types);
  ir::Values reduce_ranges(const Reduction& reduction, Ranges ranges);
  ir::Values reduce_array(const Reduction& reduction);
  ir::Values finish_reduction(const Reduction& reduction, ir::Block* body);
  ir::Range range_of(const syntax::Range& range);
  ir::Value* add_index(const Symbol* symbol, ir::Range range);
  Ranges open_block(Ranges ranges);

  const ExprInfo& info(const syntax::Expr& expr) const { return checked_.expressions.at(&expr); }

  const Checked& checked_;
  const Schedules& schedules_;
  const FunctionInfo& entry_;
  Diagnostics& diagnostics_;
  ir::Function function_;
  ir::Builder build_;
  Arrays arrays_;
  Frame frame_;
  ir::Values open_indices_;
  std::map<std::pair<const Symbol*, DTypes>, Operands> folded_constants_;
  imports::Code imported_code_;
  int height_ = 0;
};

std::vector<DType> elements_of(const Types& types);
ir::Values values_of(const Operands& operands);
Operands operands_of(const ir::Values& values);
std::vector<const syntax::Range*> pointers_to(const std::vector<syntax::Range>& ranges);

}  // namespace heddle::sema
