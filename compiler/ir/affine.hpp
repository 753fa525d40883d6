#pragma once

#include <optional>
#include <vector>

#include "ir/interval.hpp"

namespace heddle::ir {

struct Value;

/// `constant + sum of coefficient * atom`, in exact arithmetic: the normal form of subscripts.
/// An atom is an integer that is not such a sum itself, or one whose arithmetic may wrap.
struct Affine {
  struct Term {
    Value* atom;
    Wide coefficient;
    bool operator==(const Term&) const = default;
  };

  std::vector<Term> terms;  ///< In the order in which their atoms were defined.
  Wide constant = 0;

  static Affine of_atom(Value* atom) { return {{{atom, 1}}, 0}; }

  bool is_constant() const { return terms.empty(); }
  Wide coefficient_of(const Value* atom) const;
  Affine substitute(const Value* atom, const Affine& replacement) const;
  Interval interval() const;
  /// True while its numbers are small enough that one more operation cannot overflow.
  bool is_tame() const;

  bool operator==(const Affine&) const = default;
};

Affine operator+(const Affine& a, const Affine& b);
Affine operator-(const Affine& a, const Affine& b);
Affine operator+(Affine a, Wide constant);
Affine operator-(Affine a, Wide constant);
Affine operator*(Affine a, Wide factor);

}  // namespace heddle::ir
