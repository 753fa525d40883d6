#pragma once

#include <stdexcept>
#include <string>

namespace heddle {

/// Every failure in Heddle. `what()` is the text that the command line prints.
class Error : public std::runtime_error {
 public:
  /// The values are the command line's exit statuses.
  enum class Kind {
    program = 1,  ///< A fault in the program, its schedule or its input.
    usage = 2,    ///< A wrong option or call.
    device = 3,   ///< A failure of the device, the toolkit or Heddle itself.
  };

  Error(Kind kind, const std::string& message) : std::runtime_error(message), kind_(kind) {}

  Kind kind() const { return kind_; }

 private:
  Kind kind_;
};

/// A compiler diagnostic or a run-time fault. Its text is complete, and starts with
/// "FILE:LINE:COL: error:".
class SourceError : public Error {
 public:
  explicit SourceError(const std::string& diagnostics) : Error(Kind::program, diagnostics) {}
};

}  // namespace heddle
