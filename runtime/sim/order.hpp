#pragma once

#include <cstdint>
#include <random>

namespace heddle::sim {

/// A permutation of `0 .. count` that takes no memory, since a grid may have billions of blocks.
struct Permutation {
  std::uint64_t count;
  std::uint64_t first;
  std::uint64_t step;  ///< Coprime with `count`.

  std::uint64_t after(std::uint64_t index) const {
    return index < count - step ? index + step : index - (count - step);
  }
};

/// The order in which threads and blocks take their turns. A race shows in some orders only.
class Order {
 public:
  enum class Kind : std::uint8_t { forward, reverse, seeded };

  explicit Order(Kind kind, std::uint64_t seed = 0) : kind_(kind), random_(seed) {}

  /// A seeded order gives another one each time. `count` is positive.
  Permutation permute(std::uint64_t count);
  /// A number below `count`, from a sequence that is the same in every run.
  std::uint64_t draw(std::uint64_t count) { return random_() % count; }

 private:
  Kind kind_;
  std::mt19937_64 random_;
};

}  // namespace heddle::sim
