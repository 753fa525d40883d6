#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "heddle/signature.hpp"

namespace heddle {

/// Reads the NAME=N texts of `--size`. Throws a usage Error for a wrong name or number.
std::map<std::string, std::int64_t> parse_sizes(const Signature& signature,
                                                const std::vector<std::string>& texts);

/// Collects what is known of a function's sizes, and remembers from where, for the messages.
/// It writes no text until something fails, so the ports, shapes and origins must outlive it.
class SizeSolver {
 public:
  explicit SizeSolver(const Signature& signature);

  /// Throws if the value is out of range or contradicts an earlier one. `origin` completes
  /// "n is 3 ...", as in "from --size".
  void fix(std::size_t size, std::int64_t value, std::string_view origin);
  bool is_fixed(std::size_t size) const { return origins_[size].has_value(); }
  /// Checks the rank, and fixes the sizes that are bare extents of the parameter.
  void learn_from(const Port& parameter, const Shape& shape);

  /// Throws a usage Error if some size is still unknown.
  const Sizes& sizes() const;
  /// Checks every extent, once all sizes are known.
  void check(const Port& parameter, const Shape& shape) const;

 private:
  /// Words, or else a port and its shape.
  struct Origin {
    std::string_view words;
    const Port* port = nullptr;
    const Shape* shape = nullptr;

    std::string describe() const;
  };

  void fix(std::size_t size, std::int64_t value, const Origin& origin);
  std::string describe_sizes_in(const Extent& extent) const;

  const Signature& signature_;
  Sizes values_;
  std::vector<std::optional<Origin>> origins_;
};

}  // namespace heddle
