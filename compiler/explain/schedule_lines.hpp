#pragma once

#include <string>
#include <vector>

#include "plan/plan.hpp"
#include "syntax/ast.hpp"

namespace heddle::explain {

/// One line of a schedule, as text.
struct Line {
  std::string function;
  std::string verb;
  std::string subject;
  std::vector<std::string> options;  ///< Such as "shared" or "block(j: 32)".
};
using Lines = std::vector<Line>;

/// Adds the line, or those of its options that an earlier line on its subject leaves open.
void merge(Lines& lines, const Line& line);
/// Adds the lines of a file that they all win over.
void merge_weaker(Lines& lines, const Lines& weaker);

Lines lines_of(const syntax::File& file);
/// The lines that would ask for what the plan chose, as far as its arrays have labels.
Lines lines_of(const plan::Plan& plan);

/// A block for each function, with that of `entry` last.
std::string to_text(const Lines& lines, const std::string& entry);

}  // namespace heddle::explain
