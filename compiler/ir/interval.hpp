#pragma once

#include <cstdint>

#include "heddle/dtype.hpp"

namespace heddle::ir {

/// Holds every value of every integer type, and their sums.
using Wide = __int128;

/// What is known of an integer wherever it is used.
struct Interval {
  Wide least = 0;
  Wide most = 0;
  /// A power of two that divides it.
  std::int64_t multiple = 1;

  static Interval of(DType type);
  static Interval exactly(Wide value);

  bool fits(DType type) const;
  bool is_constant() const { return least == most; }
};

// Exact arithmetic: a result that does not fit its type means that the operation may wrap.
Interval operator+(const Interval& a, const Interval& b);
Interval operator-(const Interval& a, const Interval& b);
Interval operator*(const Interval& a, const Interval& b);
Interval floor_quotient(const Interval& a, const Interval& b);
Interval floor_remainder(const Interval& a, const Interval& b);
Interval smaller_of(const Interval& a, const Interval& b);
Interval larger_of(const Interval& a, const Interval& b);
Interval either_of(const Interval& a, const Interval& b);

/// Rounds down; a zero divisor gives 0.
Wide floor_divide(Wide a, Wide b);
/// Has the divisor's sign; a zero divisor gives 0.
Wide floor_modulo(Wide a, Wide b);

/// The number that an integer scalar stands for.
Wide to_wide(DType type, Scalar value);

}  // namespace heddle::ir
