#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "heddle/signature.hpp"

namespace heddle {

/// Reads the NAME=N texts of `--size`. Throws a usage Error for a wrong name or number.
std::map<std::string, std::int64_t> parse_sizes(const Signature& signature,
                                                const std::vector<std::string>& texts);

/// Collects what is known of a function's sizes, and remembers from where, for the messages.
class SizeSolver {
 public:
  explicit SizeSolver(const Signature& signature);

  /// Throws if the value is out of range or contradicts an earlier one. `origin` completes
  /// "n is 3 ...", as in "from --size".
  void fix(std::size_t size, std::int64_t value, const std::string& origin);
  bool is_fixed(std::size_t size) const { return known_[size].has_value(); }
  /// Checks the rank, and fixes the sizes that are bare extents of the parameter.
  void learn_from(const Port& parameter, const Shape& shape);

  /// Throws a usage Error if some size is still unknown.
  Sizes sizes() const;
  /// Checks every extent, once all sizes are known.
  void check(const Port& parameter, const Shape& shape) const;

 private:
  struct Known {
    std::int64_t value = 0;
    std::string origin;
  };

  std::string describe_sizes_in(const Extent& extent) const;

  const Signature& signature_;
  std::vector<std::optional<Known>> known_;
};

}  // namespace heddle
