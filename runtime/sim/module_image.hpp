#pragma once

#include <cstddef>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "heddle/sim/context.hpp"

namespace heddle::sim {

struct SharedVariable {
  std::string symbol;
  std::span<std::byte> memory;
};

/// A shared object of kernels, loaded from its bytes.
class ModuleImage {
 public:
  explicit ModuleImage(const std::string& image);

  Context& context() const { return *context_; }
  /// Throws if the module has no such kernel.
  Entry entry(const std::string& kernel) const;
  /// The `__shared__` variables of all its functions.
  const std::vector<SharedVariable>& shared_variables() const { return shared_variables_; }
  /// The size of those that the kernel declares itself, without the functions that it calls.
  std::size_t shared_bytes_of(const std::string& kernel) const;
  /// The `__constant__` variables, by name.
  const std::map<std::string, std::span<std::byte>>& constants() const { return constants_; }

 private:
  /// A file in memory, and the library loaded from it.
  struct Library {
    Library() = default;
    ~Library();
    Library(const Library&) = delete;
    Library& operator=(const Library&) = delete;

    void open(const std::string& image);

    int file = -1;
    std::string path;
    void* handle = nullptr;
  };

  Library library_;
  Context* context_ = nullptr;
  std::vector<SharedVariable> shared_variables_;
  std::map<std::string, std::span<std::byte>> constants_;
};

}  // namespace heddle::sim
