#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "import/code.hpp"

namespace heddle::imports {

/// Runs imported code for the interpreter. The first call compiles it with the host's compiler.
class HostCode {
 public:
  explicit HostCode(Code code);
  ~HostCode();

  /// Any number of threads may call it.
  void call(int wrapper, const Scalar* operands, Scalar* results);

 private:
  class Library;
  /// Each slot holds one operand or result, at its start.
  using Entry = void (*)(Scalar* slots);

  void load();

  Code code_;
  std::mutex loading_;
  std::unique_ptr<Library> library_;
  std::vector<Entry> entries_;
};

}  // namespace heddle::imports
