#include "interpret/totals.hpp"

#include <array>
#include <cmath>

#include "ir/evaluate.hpp"

namespace heddle {
namespace {

using Kind = ir::Combiner::Kind;

bool beats(Kind kind, DType type, Scalar a, Scalar b) {
  if (is_float(type) && std::isnan(a.real)) return !std::isnan(b.real);
  const std::array<Scalar, 3> operands = {a, b};
  const auto better = kind == Kind::argmin ? ir::Primitive::less : ir::Primitive::greater;
  return ir::evaluate(better, type, DType::boolean, operands.data()).integer != 0;
}

}  // namespace

void Total::combine(Kind kind, DType type, Scalar term) {
  if (kind != Kind::sum || !is_float(type)) {
    const std::array<Scalar, 3> operands = {value, term};
    value = ir::evaluate(primitive_of(kind), type, type, operands.data());
    return;
  }
  const double sum = value.real + term.real;
  if (std::isfinite(sum)) {
    lost += std::abs(value.real) >= std::abs(term.real) ? value.real - sum + term.real
                                                        : term.real - sum + value.real;
  }
  value.real = sum;
}

Scalar Total::rounded(DType type) const {
  if (!is_float(type)) return value;
  return {.real = round_to(type, lost == 0 ? value.real : value.real + lost)};
}

Contender winner_of(Kind kind, DType type, const Contender& a, const Contender& b) {
  if (beats(kind, type, a.value, b.value)) return a;
  if (beats(kind, type, b.value, a.value)) return b;
  // As unsigned, "none" comes last.
  return static_cast<std::uint64_t>(b.index.integer) < static_cast<std::uint64_t>(a.index.integer)
             ? b
             : a;
}

}  // namespace heddle
