#include "sema/types.hpp"

#include <algorithm>
#include <cmath>
#include <map>

namespace heddle::sema {
namespace {

using ir::Interval;
using ir::Primitive;
using Flexibility = Type::Flexibility;

/// A piece of source, short enough to stand in a message.
std::string quote(Location location) {
  constexpr std::size_t kLongest = 40;
  const std::string_view text = location.text();
  return text.size() > kLongest || text.find('\n') != std::string_view::npos ? "..."
                                                                             : std::string(text);
}

bool widens(DType from, DType to) {
  if (!is_float(to)) return !is_float(from) && Interval::of(from).fits(to);
  return !(from == DType::f64 && to == DType::f32);
}

/// Whether the literals in a flexible value are all in the range of `type`.
bool literals_fit(const Type& value, DType type) {
  if (value.flexibility == Flexibility::real)
    return std::isfinite(round_to(type, value.largest_real));
  const Interval& range = value.integers;
  if (is_float(type)) {
    return std::isfinite(round_to(type, static_cast<double>(std::max(range.most, -range.least))));
  }
  return range.fits(type) || (value.is_complement && (Interval::exactly(-1) - range).fits(type));
}

/// Whether a flexible value is the same in the storage type as in a wider one.
bool is_exact_in(const Type& value, DType type) {
  if (!is_float(type))
    return is_integer(type) && !is_float(value.element) && value.integers.fits(type);
  return value.literal && round_to(type, value.literal->as_real()) == value.literal->as_real();
}

Type flexible_integer(const Interval& range) {
  return {.element = range.fits(DType::i32) ? DType::i32 : DType::i64,
          .flexibility = Flexibility::integer,
          .integers = range};
}

DType common_integer(const std::vector<Typed>& operands) {
  for (const DType candidate : {DType::i32, DType::u32, DType::i64, DType::u64}) {
    const auto holds = [&](const Typed& operand) {
      return operand.type.is_flexible() || widens(operand.type.element, candidate);
    };
    if (std::ranges::all_of(operands, holds)) return candidate;
  }
  const auto is_signed = [](const Typed& operand) {
    return !operand.type.is_flexible() && is_signed_integer(operand.type.element);
  };
  const Typed& culprit = *std::ranges::find_if(operands, is_signed);
  throw Diagnostic{
      culprit.location,
      fmt::format("no integer type holds both u64 and {}", name_of(culprit.type.element)),
      fmt::format("cast one side, as in 'u64({})'", quote(culprit.location))};
}

/// The type in which the operands meet: a flexible real if no operand is a typed float.
Type common_type(const std::vector<Typed>& operands, bool needs_float) {
  Type common = Type::flexible_real(0);
  bool has_real = needs_float;
  bool has_typed_integer = false;
  for (const auto& [type, location] : operands) {
    has_real = has_real || is_float(type.element);
    has_typed_integer = has_typed_integer || !type.is_flexible();
    common.largest_real = std::max(common.largest_real, type.largest_real);
    if (type.is_flexible() || !is_float(type.element)) continue;
    common.flexibility = Flexibility::fixed;
    if (type.element == DType::f64) common.element = DType::f64;
  }
  if (!has_real && has_typed_integer) common = {.element = common_integer(operands)};
  if (!has_real && !has_typed_integer) {
    Interval range = operands[0].type.integers;
    for (const Typed& operand : operands) range = either_of(range, operand.type.integers);
    common = flexible_integer(range);
  }

  const DType widest = is_float(common.element) ? DType::f64 : DType::i64;
  for (const Typed& operand : operands) {
    if (common.flexibility != Flexibility::integer) {
      check_conversion(operand, common.is_flexible() ? widest : common.element);
    }
    common.is_quotient = common.is_quotient || operand.type.is_quotient;
  }
  if (!common.is_flexible()) common.largest_real = 0;
  common.rank = common_rank(operands);
  return common;
}

/// The storage type or `bool` that all operands have, or that their literals take unchanged.
std::optional<DType> shared_storage_type(const std::vector<Typed>& operands) {
  const auto typed =
      std::ranges::find_if(operands, [](const Typed& o) { return !o.type.is_flexible(); });
  if (typed == operands.end()) return std::nullopt;
  const DType type = typed->type.element;
  const auto has_it = [&](const Typed& o) {
    return o.type.is_flexible() ? is_exact_in(o.type, type) : o.type.element == type;
  };
  return std::ranges::all_of(operands, has_it) ? std::optional(type) : std::nullopt;
}

bool needs_integers(Primitive primitive) {
  return (primitive >= Primitive::bit_and && primitive <= Primitive::shift_right) ||
         primitive == Primitive::popcount || primitive == Primitive::clz;
}

Type folded(Primitive primitive, Location location, const std::vector<Typed>& operands) {
  std::vector<Literal> literals;
  bool is_quotient = primitive == Primitive::div;
  bool is_complement = primitive == Primitive::bit_not;
  for (const Typed& operand : operands) {
    literals.push_back(*operand.type.literal);
    is_quotient = is_quotient || operand.type.is_quotient;
    is_complement = is_complement || (operand.type.is_complement && needs_integers(primitive));
  }
  Type result = Type::of(fold(primitive, literals, location));
  result.is_quotient = is_quotient && !result.literal->is_real;
  result.is_complement = is_complement;
  return result;
}

void check_integers(std::string_view name, const std::vector<Typed>& operands) {
  for (const auto& [type, location] : operands) {
    if (!is_float(type.element)) continue;
    throw Diagnostic{
        location, fmt::format("'{}' needs integers, but this is {}", name, name_of(type.element)),
        name == "^" ? "for a power, write 'pow(x, y)'" : ""};
  }
}

Operation check_shift(const Typed& value, const Typed& count) {
  const DType count_type = promoted(settled(count).element);
  const DType type = value.type.is_flexible() ? count_type : promoted(value.type.element);
  check_conversion(value, type);
  return {
      {.element = type, .rank = common_rank({value, count}), .is_quotient = value.type.is_quotient},
      type};
}

}  // namespace

Type Type::of(const Literal& literal) {
  Type type =
      literal.is_real ? flexible_real(0) : flexible_integer(Interval::exactly(literal.integer));
  if (literal.is_real && std::isfinite(literal.real)) type.largest_real = std::abs(literal.real);
  type.literal = literal;
  return type;
}

Type Type::flexible_real(int rank) {
  return {.element = DType::f32, .rank = rank, .flexibility = Flexibility::real};
}

Type Type::with_rank(int new_rank) const {
  Type changed = *this;
  changed.rank = new_rank;
  changed.literal.reset();
  return changed;
}

DType promoted(DType type) {
  if (size_of(type) >= 4) return type;
  return is_float(type) ? DType::f32 : DType::i32;
}

std::string describe(const Types& types) {
  if (types.size() != 1) {
    std::string members;
    for (const Type& type : types) members += (members.empty() ? "" : ", ") + describe({type});
    return fmt::format("a tuple ({})", members);
  }
  const Type& type = types[0];
  if (type.rank == 0) return std::string(name_of(type.element));
  return fmt::format("an array of {} with {}", name_of(type.element),
                     count_of(type.rank, "axis", "axes"));
}

Type settled(const Typed& value) {
  check_conversion(value, value.type.element);
  return {.element = value.type.element,
          .rank = value.type.rank,
          .is_filtered = value.type.is_filtered};
}

void check_conversion(const Typed& value, DType destination) {
  const auto& [type, location] = value;
  const std::string_view name = name_of(destination);
  if (type.is_quotient && is_float(destination)) {
    throw Diagnostic{
        location, "an integer quotient, which rounds down, would become a float here",
        fmt::format("to keep the fraction, divide by a float, as in 'i / 2.0'; to round "
                    "down, write '{}({})'",
                    name, quote(location))};
  }
  if (destination == DType::boolean && type.element != DType::boolean) {
    throw Diagnostic{location, fmt::format("expected bool, found {}", name_of(type.element)),
                     fmt::format("compare it: '{} != 0'", quote(location))};
  }
  const bool converts = type.is_flexible() ? is_float(destination) || !is_float(type.element)
                                           : widens(type.element, destination);
  if (!converts) {
    throw Diagnostic{
        location, fmt::format("{} does not convert to {} implicitly", name_of(type.element), name),
        fmt::format("write '{}({})'", name, quote(location))};
  }
  if (type.is_flexible() && !literals_fit(type, destination)) {
    throw Diagnostic{location, fmt::format("a literal here does not fit in {}", name),
                     "give it a type that holds it with a cast, or widen the other side"};
  }
}

int common_rank(const std::vector<Typed>& operands) {
  int rank = 0;
  for (const auto& [type, location] : operands) {
    if (rank != 0 && type.rank != 0 && type.rank != rank) {
      throw Diagnostic{location,
                       fmt::format("this has {}, but the other operand has {}",
                                   count_of(type.rank, "axis", "axes"), rank),
                       "only scalars broadcast; use indices, as in 'y[i, j] = a[i, j] + b[j];'"};
    }
    rank = std::max(rank, type.rank);
  }
  return rank;
}

Type either_type(const std::vector<Typed>& choices) {
  Type type = common_type(choices, false);
  type.element = shared_storage_type(choices).value_or(type.element);
  return type;
}

Operation check_operation(Primitive primitive, std::string_view name, Location location,
                          const std::vector<Typed>& operands) {
  if (needs_integers(primitive)) check_integers(name, operands);
  const bool are_literals =
      std::ranges::all_of(operands, [](const Typed& o) { return o.type.literal.has_value(); });
  const bool keeps_type = ir::result_type(primitive, DType::f64) == DType::f64;
  if (ir::is_shift(primitive) && !are_literals) return check_shift(operands[0], operands[1]);

  Type common = common_type(operands, ir::needs_floats(primitive));
  if (are_literals && keeps_type) return {folded(primitive, location, operands), common.element};
  if (are_literals && is_float(common.element)) common = {.element = DType::f64};
  if (!keeps_type || common.flexibility == Flexibility::integer) {
    const bool is_quotient = common.is_quotient;
    common = settled({common, location});
    common.is_quotient = is_quotient;
  }

  const DType computed_in = common.element;
  const bool is_logic = primitive >= Primitive::bit_and && primitive <= Primitive::bit_xor;
  if (is_logic && shared_storage_type(operands) == DType::boolean) {
    return {{.element = DType::boolean, .rank = common.rank}, DType::boolean};
  }
  if (!keeps_type) {
    return {{.element = ir::result_type(primitive, computed_in), .rank = common.rank}, computed_in};
  }
  if (is_extremum(primitive)) {
    common.element = shared_storage_type(operands).value_or(computed_in);
  }
  if (primitive == Primitive::div && !is_float(computed_in)) common.is_quotient = true;
  return {common, computed_in};
}

Primitive binary_primitive(std::string_view spelling) {
  using enum Primitive;
  static const std::map<std::string_view, Primitive> kOperators = {
      {"+", add},         {"-", sub},          {"*", mul},     {"/", div},
      {"%", mod},         {"&", bit_and},      {"|", bit_or},  {"^", bit_xor},
      {"<<", shift_left}, {">>", shift_right}, {"==", equal},  {"!=", not_equal},
      {"<", less},        {"<=", less_equal},  {">", greater}, {">=", greater_equal},
      {"&&", bit_and},    {"||", bit_or},      {"min", min},   {"max", max}};
  return kOperators.at(spelling);
}

}  // namespace heddle::sema
