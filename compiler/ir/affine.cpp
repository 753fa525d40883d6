#include "ir/affine.hpp"

#include <algorithm>
#include <utility>

#include "ir/ir.hpp"

namespace heddle::ir {

Wide Affine::coefficient_of(const Value* atom) const {
  const auto found = std::ranges::find(terms, atom, &Term::atom);
  return found == terms.end() ? 0 : found->coefficient;
}

Affine Affine::substitute(const Value* atom, const Affine& replacement) const {
  Affine rest = *this;
  std::erase_if(rest.terms, [&](const Term& term) { return term.atom == atom; });
  return rest + replacement * coefficient_of(atom);
}

Interval Affine::interval() const {
  Interval sum = Interval::exactly(constant);
  for (const Term& term : terms)
    sum = sum + term.atom->interval * Interval::exactly(term.coefficient);
  return sum;
}

bool Affine::is_tame() const {
  constexpr std::size_t kMostTerms = 12;
  constexpr Wide kLargestCoefficient = Wide{1} << 30;
  constexpr Wide kLargestConstant = Wide{1} << 90;
  const auto is_small = [&](const Term& term) {
    return std::max(term.coefficient, -term.coefficient) <= kLargestCoefficient;
  };
  return terms.size() <= kMostTerms && std::max(constant, -constant) <= kLargestConstant &&
         std::ranges::all_of(terms, is_small);
}

Affine operator+(const Affine& a, const Affine& b) {
  Affine sum = a + b.constant;
  for (const Affine::Term& term : b.terms) {
    const auto place = std::ranges::lower_bound(sum.terms, term.atom->id, {},
                                                [](const Affine::Term& t) { return t.atom->id; });
    if (place != sum.terms.end() && place->atom == term.atom) {
      place->coefficient += term.coefficient;
    } else {
      sum.terms.insert(place, term);
    }
  }
  std::erase_if(sum.terms, [](const Affine::Term& term) { return term.coefficient == 0; });
  return sum;
}

Affine operator-(const Affine& a, const Affine& b) { return a + b * -1; }

Affine operator+(Affine a, Wide constant) {
  a.constant += constant;
  return a;
}

Affine operator-(Affine a, Wide constant) { return std::move(a) + -constant; }

Affine operator*(Affine a, Wide factor) {
  if (factor == 0) return {};
  for (Affine::Term& term : a.terms) term.coefficient *= factor;
  a.constant *= factor;
  return a;
}

}  // namespace heddle::ir
