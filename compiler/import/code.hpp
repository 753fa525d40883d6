#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "import/protocol.hpp"

namespace heddle::imports {

/// A function over Heddle's scalars. It returns a lone result, and sets several through references
/// that follow its operands.
struct Wrapper {
  std::string name;  ///< Qualified.
  std::vector<DType> operands;
  std::vector<DType> results;
};

/// The imported code of one entry point.
class Code {
 public:
  /// Gives the wrapper's number. Equal bindings share one.
  int add(const Request& request, const std::string& function, const Binding& binding);

  const std::vector<Wrapper>& wrappers() const { return wrappers_; }
  /// CUDA that defines the wrappers and includes only Heddle's headers. Empty if there are none.
  std::string source() const;
  /// What its `__constant__` variables take, with their padding.
  std::int64_t constant_bytes() const;

 private:
  /// What comes from the headers that one file imports.
  struct Unit {
    std::string name;
    std::vector<std::string> headers;
    std::set<Piece> pieces;
    std::set<std::string> macros;
    std::map<std::string, std::int64_t> constant_bytes;
    std::string wrappers;
  };

  Unit& unit_for(const Request& request);
  std::string unused_name(const std::string& prefix, const std::string& function) const;
  static std::string source_of(const Unit& unit);

  std::vector<Unit> units_;
  std::vector<Wrapper> wrappers_;
  std::vector<std::string> wrapper_texts_;
  bool needs_half_types_ = false;
};

}  // namespace heddle::imports
