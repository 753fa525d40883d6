#pragma once

#include <set>
#include <string>
#include <utility>

#include "emit/names.hpp"
#include "lower/kernel_ir.hpp"

namespace heddle::emit {

/// Spells Kernel IR as CUDA C++.
class Printer {
 public:
  Names names;
  /// Whether each line of a statement says which line of the source it is from.
  bool has_line_info = false;

  /// Adds a line at the current indentation, broken if it is too long.
  void line(const std::string& text);
  /// Any text, made harmless.
  void comment(std::string_view text);
  /// `head(parameters) { body }`.
  void function(const std::string& head, const std::vector<lower::VariablePtr>& parameters,
                const lower::Statements& body, bool is_kernel);
  /// Declares the variable, and gives its type, name and extents.
  std::string declaration(const lower::Variable& variable);

  /// The text so far, which it then forgets.
  std::string take() { return std::exchange(text_, {}); }
  /// The functions that the text calls.
  const std::set<std::string>& calls() const { return calls_; }

 private:
  void print(const lower::Statements& statements);
  void print(const lower::Statement& statement);
  void print_block(const std::string& head, const lower::Statements& body,
                   const std::string& tail = "}");
  void print_declare(const lower::Statement& statement);
  void print_assign(const lower::Statement& statement);
  void print_count(const lower::Statement& statement);
  void print_branch(const lower::Statement& statement, const std::string& prefix = "");
  std::string spell(const lower::Expr& expr, int weakest = 0);
  std::string spell_list(const lower::Exprs& exprs, std::size_t first = 0);
  std::string spell_call(const lower::Node& node);
  std::string spell_binary(const lower::Node& node);

  std::string text_;
  std::string indent_;
  Location location_;
  std::set<std::string> calls_;
  bool restricts_pointers_ = false;
};

}  // namespace heddle::emit
