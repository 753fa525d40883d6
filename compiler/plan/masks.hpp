// A mask is the condition of `sum(... for k < n if k <= i)`: where it fails, a term is the identity
// and does nothing. Its comparisons tell a tile which steps it can skip, and which need no test.
#pragma once

#include <vector>

#include "ir/ir.hpp"

namespace heddle::plan {

/// A comparison that a term must pass in order to count.
struct TermLimit {
  const ir::Op* test = nullptr;
  /// Not negative just where the test holds. The reduction's index has the coefficient 1 or -1.
  ir::Affine room;
};

/// Of a reduction with one index.
std::vector<TermLimit> term_limits(const ir::Op& reduction);

/// Whether a form can take offsets of the size of an array and still not wrap.
bool is_far_from_wrapping(const ir::Affine& form);

}  // namespace heddle::plan
