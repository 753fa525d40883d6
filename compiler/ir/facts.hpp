#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "ir/ir.hpp"

namespace heddle::ir {

/// Inequalities that hold at one place in a function, and proofs from them. A proof eliminates the
/// newest atom by one of its bounds, again and again, and gives up after a fixed effort.
class Facts {
 public:
  void assume_nonnegative(const Affine& form);
  /// Takes from a condition the integer comparisons that it implies.
  void assume(const Value* condition, bool holds);

  std::size_t count() const { return nonnegative_.size(); }
  void keep_first(std::size_t count) { nonnegative_.resize(count); }

  bool proves_nonnegative(const Affine& form);
  bool proves_equal(const Affine& a, const Affine& b);
  /// The outcome of an integer comparison, if it is certain.
  std::optional<bool> decide(Primitive comparison, const Affine& a, const Affine& b);

 private:
  void assume_implied(const Value* condition, bool holds);
  void assume_comparison(Primitive comparison, const Affine& a, const Affine& b);
  bool prove(const Affine& goal);
  bool prove_by_cases(const Affine& goal, const Value* atom);
  std::vector<Affine> bounds_of(Value* atom);

  std::vector<Affine> nonnegative_;
  int effort_left_ = 0;
};

/// The comparison that is true of two integers where this one is false.
Primitive opposite_of(Primitive comparison);

}  // namespace heddle::ir
