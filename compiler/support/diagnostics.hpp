#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "support/source.hpp"

namespace heddle {

struct Diagnostic {
  enum class Severity : std::uint8_t { error, warning };

  Location location;
  std::string message;
  std::string fix;  ///< What to write instead; may be empty.
  Severity severity = Severity::error;
  std::string notes;  ///< Whole lines that follow it, about an imported header.
};

/// The message, the source line, a caret and the fix.
std::string render(const Diagnostic& diagnostic);

/// Collects the errors and warnings of one run.
class Diagnostics {
 public:
  void error(Location location, std::string message, std::string fix = {});
  void warning(Location location, std::string message, std::string fix = {});
  /// Keeps one diagnostic a place, since a function is built anew at each of its calls.
  void add(Diagnostic diagnostic);

  int error_count() const { return error_count_; }
  /// True once there are so many errors that looking for more is pointless.
  bool is_full() const;
  /// All of them, in source order.
  std::string text() const;
  void throw_if_errors() const;

 private:
  std::vector<Diagnostic> diagnostics_;
  int error_count_ = 0;
};

/// "did you mean 'x'?" for the candidate nearest to `name`, or nothing if none is near.
std::string suggest(std::string_view name, const std::vector<std::string>& candidates);

/// "1 axis", "2 axes".
std::string count_of(std::size_t count, std::string_view one, std::string_view many = {});

/// Reports a broken invariant of the compiler.
[[noreturn]] void internal_error(std::string_view what);

}  // namespace heddle
