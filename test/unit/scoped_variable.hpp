#pragma once

#include <cstdlib>
#include <optional>
#include <string>

namespace heddle {

/// Sets an environment variable for a scope. A null value unsets it.
class ScopedVariable {
 public:
  ScopedVariable(const char* name, const char* value) : name_(name) {
    if (const char* before = std::getenv(name)) before_ = before;
    set(value);
  }
  ~ScopedVariable() { set(before_ ? before_->c_str() : nullptr); }

  ScopedVariable(const ScopedVariable&) = delete;
  ScopedVariable& operator=(const ScopedVariable&) = delete;

 private:
  void set(const char* value) const {
    if (value == nullptr) {
      unsetenv(name_);
    } else {
      setenv(name_, value, /*replace=*/1);
    }
  }

  const char* name_;
  std::optional<std::string> before_;
};

}  // namespace heddle
