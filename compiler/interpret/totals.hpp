#pragma once

#include <vector>

#include "ir/ir.hpp"

namespace heddle {

/// One running value of a reduction or scan. A float sum is kept in `f64` with its rounding error
/// beside it, so that the oracle is more exact than any device.
struct Total {
  Scalar value{};
  double lost = 0;

  /// For the built-in kinds of width 1.
  void combine(ir::Combiner::Kind kind, DType type, Scalar term);
  Scalar rounded(DType type) const;
};
using Totals = std::vector<Total>;

/// A term of `argmin` or `argmax`.
struct Contender {
  Scalar value;
  Scalar index;  ///< -1 for none.
};

/// NaN wins, and the lower index among equals.
Contender winner_of(ir::Combiner::Kind kind, DType type, const Contender& a, const Contender& b);

}  // namespace heddle
