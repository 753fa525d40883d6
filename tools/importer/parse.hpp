// Runs Clang, as it would compile device code.
#pragma once

#include <functional>
#include <set>
#include <string>
#include <vector>

#include "import/protocol.hpp"

namespace clang {
class ASTContext;
class Preprocessor;
}  // namespace clang

namespace heddle::imports {

struct Parsed {
  clang::ASTContext& ast;
  clang::Preprocessor& preprocessor;
};
/// Called only if there was no error.
using Consumer = std::function<void(const Parsed&)>;

struct Outcome {
  std::vector<Remark> errors;  ///< With their notes.
  int failed_header = 0;
  std::set<std::string> absent_files;  ///< Looked for in vain.
  std::set<std::string> found_files;   ///< Read or not, as after `__has_include`.
};

/// Parses the request's headers, and leaves them precompiled in its folder.
Outcome parse_headers(const Request& request, const Consumer& consume);
/// Parses `text` as if it followed those headers.
Outcome parse_after_headers(const Request& request, const std::string& text,
                            const Consumer& consume);
/// Parses `text` after only what CUDA predeclares, and the stand-ins.
Outcome parse_without_headers(const Request& request, const std::string& text,
                              const Consumer& consume);

}  // namespace heddle::imports
