#pragma once

#include <deque>
#include <map>
#include <set>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "ir/ir.hpp"
#include "sema/module.hpp"
#include "sema/types.hpp"

// What the checker learns about the syntax tree, for the translator.

namespace heddle::sema {

struct Symbol {
  enum class Kind : std::uint8_t { constant, size, parameter, result, let, var, index };

  Kind kind = Kind::let;
  syntax::Identifier name;
  Types types;                               ///< Empty if its definition had an error.
  const syntax::Expr* definition = nullptr;  ///< Of a constant.
  int block_depth = 0;                       ///< How many block expressions enclose its definition.
  int uses = 0;
  const imports::Entity* imported = nullptr;  ///< Of a header's constant, which has no definition.
};

inline int total_uses(const std::vector<const Symbol*>& symbols) {
  int uses = 0;
  for (const Symbol* symbol : symbols) uses += symbol->uses;
  return uses;
}

struct FunctionInfo {
  const syntax::Function* syntax = nullptr;
  std::vector<const Symbol*> sizes;  ///< Those that shapes declare.
  std::vector<const Symbol*> parameters;
  std::vector<const Symbol*> results;    ///< Empty for `fn f() = value;`.
  Types returned;                        ///< Empty if an error left it unknown.
  std::vector<const Symbol*> variables;  ///< All that a schedule can name.
  std::vector<const FunctionInfo*> callees;
  bool is_valid = false;  ///< Neither it nor anything that it uses has an error.
};

/// A header's function, as one call uses it.
struct ImportedCall {
  const imports::Request* request = nullptr;
  std::string name;
  imports::Binding binding;
};

struct ExprInfo {
  Types types;
  const Symbol* symbol = nullptr;          ///< What a name refers to.
  const FunctionInfo* function = nullptr;  ///< The callee, or `reduce`'s combiner.
  DType computed_in = DType::f32;          ///< Of an operator or a built-in.
  const ImportedCall* imported = nullptr;  ///< Of a call, or of the name of `reduce`'s combiner.
};

struct Checked {
  std::unordered_map<const syntax::Expr*, ExprInfo> expressions;
  /// The symbol that each identifier declares or assigns, by the address of its source text.
  std::unordered_map<const void*, const Symbol*> symbols;
  /// The target subscripts that are bare new indices.
  std::unordered_set<const syntax::Expr*> bare_indices;
  /// The ranges whose bounds use an earlier index of the same list.
  std::unordered_set<const syntax::Range*> ragged_ranges;
  /// For `+=` and the like, the type that each member is computed in.
  std::unordered_map<const syntax::Assignment*, std::vector<DType>> compound_types;
  /// For each loop and `if`, the outer variables that it assigns.
  std::unordered_map<const syntax::Statement*, std::vector<const Symbol*>> assigned;

  std::deque<Symbol> all_symbols;
  std::deque<FunctionInfo> all_functions;
  std::deque<ImportedCall> imported_calls;
  std::map<const imports::Entity*, Symbol> imported_constants;
  /// The main file's own functions, and those of them that none of the others uses.
  std::vector<const FunctionInfo*> functions;
  std::vector<const FunctionInfo*> entry_points;

  const Symbol* symbol_of(const syntax::Identifier& name) const {
    return symbols.at(name.location.text().data());
  }
};

/// Resolves names and checks types and ranks, once for each function.
Checked check(const Modules& modules, Diagnostics& diagnostics);

class Schedules;

/// Builds the IR of a valid function, with its calls inlined, and checks its shapes. The IR is
/// only good if that reports no error.
ir::Function translate(const Checked& checked, const Schedules& schedules,
                       const FunctionInfo& entry, Diagnostics& diagnostics);

/// Throws the Diagnostic for passing limits::kInlinedHeight.
[[noreturn]] void fail_too_deep(Location location);

/// `zero` is a border mode too, but maps no index.
std::optional<ir::Border> find_border(std::string_view name);
std::optional<ir::Combiner::Kind> find_reduction(std::string_view name);

}  // namespace heddle::sema
