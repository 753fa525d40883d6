#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "lower/kernel_ir.hpp"

namespace heddle::emit {

/// A user's name, changed only if C++, CUDA or a header's macros could take it for something else.
std::string safe_name(const std::string& name);

/// Gives each variable a name that hides no other in scope.
class Names {
 public:
  Names() : scopes_(1) {}

  const std::string& declare(const lower::Variable& variable);
  const std::string& of(const lower::Variable& variable) const;

  void open_scope() { scopes_.emplace_back(); }
  void close_scope();

 private:
  struct Declared {
    std::string name;
    std::string base;
    int taken_before = 0;
  };

  std::map<const lower::Variable*, std::string> names_;
  std::set<std::string> in_scope_;
  /// How many of `base`, `base_2` and so on are known to be in scope, so no search starts over.
  std::map<std::string, int> taken_;
  std::vector<std::vector<Declared>> scopes_;
};

}  // namespace heddle::emit
