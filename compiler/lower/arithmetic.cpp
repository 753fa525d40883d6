#include "lower/arithmetic.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <map>
#include <optional>

#include "ir/evaluate.hpp"
#include "ir/facts.hpp"

namespace heddle::lower {
namespace {

using ir::Interval;
using ir::Primitive;
using ir::Wide;

const std::map<Primitive, std::string>& symbols() {
  using enum Primitive;
  static const std::map<Primitive, std::string> kSymbols = {
      {add, "+"},         {sub, "-"},          {mul, "*"},     {div, "/"},
      {mod, "%"},         {bit_and, "&"},      {bit_or, "|"},  {bit_xor, "^"},
      {shift_left, "<<"}, {shift_right, ">>"}, {equal, "=="},  {not_equal, "!="},
      {less, "<"},        {less_equal, "<="},  {greater, ">"}, {greater_equal, ">="}};
  return kSymbols;
}

bool is_number(const Expr& expr) { return expr->kind == Node::Kind::constant; }

Expr binary(std::string symbol, DType type, const Expr& a, const Expr& b) {
  return make(
      {.kind = Node::Kind::binary, .type = type, .text = std::move(symbol), .operands = {a, b}});
}

Expr unary(std::string symbol, const Expr& a) {
  return make(
      {.kind = Node::Kind::unary, .type = a->type, .text = std::move(symbol), .operands = {a}});
}

/// A function of Heddle's whose operands all have one type.
Expr helper(std::string_view name, DType type, Exprs operands, DType result) {
  const bool is_mixed =
      std::ranges::any_of(operands, [&](const Expr& e) { return e->type != type; });
  return call("heddle::" + std::string(name), result, std::move(operands),
              is_mixed ? Exprs{type_argument(type)} : Exprs{});
}

/// The type that C computes two integers in.
DType usual_type(const Expr& a, const Expr& b) {
  return size_of(a->type) >= size_of(b->type) ? a->type : b->type;
}

/// An operator whose exact result lies in `exact`, which fits `type`.
Expr plain(const std::string& symbol, DType type, Expr a, const Expr& b, const Interval& exact) {
  if (type == DType::i64 && usual_type(a, b) == DType::i32) {
    if (exact.fits(DType::i32)) return within(binary(symbol, DType::i32, a, b), exact);
    if (is_number(a)) return within(binary(symbol, type, a, convert(b, type)), exact);
    a = convert(a, type);
  }
  return within(binary(symbol, type, a, b), exact);
}

bool is_small_number(const Expr& expr) {
  return is_number(expr) && expr->interval.fits(DType::i32);
}

/// The constant that an index expression ends by adding, as in `i - 6`.
std::optional<std::int64_t> last_addend(const Expr& expr) {
  if (expr->kind != Node::Kind::binary || (expr->text != "+" && expr->text != "-") ||
      !is_signed_integer(expr->type) || !is_small_number(expr->operands[1]))
    return std::nullopt;
  return (expr->text == "+" ? 1 : -1) * expr->operands[1]->value.integer;
}

Expr add_or_multiply(Primitive primitive, DType type, const Expr& a, const Expr& b) {
  const int neutral = primitive == Primitive::mul ? 1 : 0;
  if (is_constant(b, neutral)) return a;
  if (is_constant(a, neutral) && primitive != Primitive::sub) return b;
  if (primitive == Primitive::mul && (is_constant(a, 0) || is_constant(b, 0)))
    return is_constant(a, 0) ? a : b;
  const bool is_small_negative =
      is_number(b) && b->interval.least < 0 && b->interval.least > -(Wide{1} << 31);
  if (primitive != Primitive::mul && is_small_negative) {
    const Expr size = constant(b->type, {.integer = -b->value.integer});
    return add_or_multiply(primitive == Primitive::add ? Primitive::sub : Primitive::add, type, a,
                           size);
  }
  const Interval exact = primitive == Primitive::mul   ? a->interval * b->interval
                         : primitive == Primitive::add ? a->interval + b->interval
                                                       : a->interval - b->interval;
  const std::optional<std::int64_t> earlier = last_addend(a);
  if (earlier && primitive != Primitive::mul && is_small_number(b) && type == DType::i64 &&
      exact.fits(type)) {
    const std::int64_t later = primitive == Primitive::add ? b->value.integer : -b->value.integer;
    return within(add(a->operands[0], number(*earlier + later)), exact);
  }
  if (exact.fits(type)) return plain(symbols().at(primitive), type, a, b, exact);
  if (!is_signed_integer(type)) return binary(symbols().at(primitive), type, a, b);
  return helper(name_of(primitive), type, {a, b}, type);
}

Expr divide(Primitive primitive, DType type, const Expr& a, const Expr& b) {
  const bool is_quotient = primitive == Primitive::div;
  if (is_constant(b, 1)) return is_quotient ? a : constant(a->type, {});
  const Interval exact = is_quotient ? floor_quotient(a->interval, b->interval)
                                     : floor_remainder(a->interval, b->interval);
  if (a->interval.least >= 0 && b->interval.least > 0)
    return plain(symbols().at(primitive), type, a, b, exact);
  const auto divisor = static_cast<std::uint64_t>(b->interval.least);
  if (is_number(b) && b->interval.least > 0 && std::has_single_bit(divisor) &&
      usual_type(a, b) == a->type) {
    const Expr operand = is_quotient ? number(std::countr_zero(divisor))
                                     : constant(b->type, {.integer = b->value.integer - 1});
    return within(binary(is_quotient ? ">>" : "&", a->type, a, operand), exact);
  }
  const DType computed = exact.fits(usual_type(a, b)) ? usual_type(a, b) : type;
  const Expr result = helper(name_of(primitive), computed, {a, b}, computed);
  return exact.fits(computed) ? within(result, exact) : result;
}

Expr compare(Primitive primitive, const Expr& a, const Expr& b) {
  if (!is_float(a->type)) {
    const Interval gap = a->interval - b->interval;
    const auto outcome = [&](Wide difference) {
      const std::array<Scalar, 3> sign = {
          Scalar{.integer = static_cast<std::int64_t>(std::clamp<Wide>(difference, -1, 1))}};
      return ir::evaluate(primitive, DType::i64, DType::boolean, sign.data()).integer != 0;
    };
    const bool straddles_zero = gap.least < 0 && gap.most > 0;
    if (!straddles_zero && outcome(gap.least) == outcome(gap.most))
      return truth(outcome(gap.least));
  }
  return binary(symbols().at(primitive), DType::boolean, a, b);
}

Expr shift(Primitive primitive, DType type, const Expr& value, const Expr& count) {
  const Expr whole = convert(value, type);
  const bool is_in_range = count->interval.least >= 0 && count->interval.most < 8 * size_of(type);
  if (is_in_range && (primitive == Primitive::shift_right || !is_signed_integer(type))) {
    return binary(symbols().at(primitive), type, whole,
                  is_number(count) ? number(count->value.integer) : count);
  }
  return call(primitive == Primitive::shift_left ? "heddle::shl" : "heddle::shr", type,
              {whole, count});
}

Expr apply_to_bools(Primitive primitive, const Exprs& operands) {
  const Expr& a = operands.front();
  const Expr& b = operands.back();
  switch (primitive) {
    case Primitive::bit_not: return negate(a);
    case Primitive::bit_and: return both(a, b);
    case Primitive::bit_xor: return binary("!=", DType::boolean, a, b);
    default:
      if (is_number(a) || is_number(b)) return is_constant(a, 0) || is_constant(b, 1) ? b : a;
      return binary("||", DType::boolean, a, b);
  }
}

Expr apply_to_integers(Primitive primitive, DType type, const Exprs& operands) {
  const Expr& a = operands.front();
  const Expr& b = operands.back();
  const DType usual = usual_type(a, b);
  switch (primitive) {
    case Primitive::add:
    case Primitive::sub:
    case Primitive::mul: return add_or_multiply(primitive, type, a, b);
    case Primitive::div:
    case Primitive::mod: return divide(primitive, type, a, b);
    case Primitive::shift_left:
    case Primitive::shift_right: return shift(primitive, type, a, b);
    case Primitive::bit_not: return unary("~", a);
    case Primitive::min:
      if (a->interval.most <= b->interval.least) return a;
      return within(helper("min", usual, operands, usual), smaller_of(a->interval, b->interval));
    case Primitive::max:
      if (a->interval.least >= b->interval.most) return a;
      return within(helper("max", usual, operands, usual), larger_of(a->interval, b->interval));
    case Primitive::neg: {
      const Interval exact = Interval::exactly(0) - a->interval;
      return exact.fits(a->type) ? within(unary("-", a), exact)
                                 : helper("neg", type, operands, type);
    }
    case Primitive::abs: return helper("abs", type, operands, type);
    case Primitive::popcount:
    case Primitive::clz: return helper(name_of(primitive), type, operands, DType::i32);
    default: return binary(symbols().at(primitive), usual, a, b);
  }
}

Expr apply_to_floats(Primitive primitive, DType type, const Exprs& operands) {
  // The same value, without the compiler's warning.
  if (primitive == Primitive::div && is_number(operands[1]) && operands[1]->value.real == 0) {
    return binary("*", type, operands[0], constant(type, {.real = 1 / operands[1]->value.real}));
  }
  switch (primitive) {
    case Primitive::add:
    case Primitive::sub:
    case Primitive::mul:
    case Primitive::div: return binary(symbols().at(primitive), type, operands[0], operands[1]);
    case Primitive::neg: return unary("-", operands[0]);
    case Primitive::mod:
    case Primitive::min:
    case Primitive::max:
    case Primitive::rsqrt: return helper(name_of(primitive), type, operands, type);
    case Primitive::isnan: return helper("is_nan", type, operands, DType::boolean);
    case Primitive::isinf: return helper("is_inf", type, operands, DType::boolean);
    default: break;
  }
  const std::string_view name = primitive == Primitive::abs     ? "fabs"
                                : primitive == Primitive::round ? "rint"
                                                                : name_of(primitive);
  return call(std::string(name) + (type == DType::f32 ? "f" : ""), type, operands);
}

}  // namespace

DType index_type(const Interval& interval) {
  return interval.fits(DType::i32) ? DType::i32 : DType::i64;
}

Expr convert(const Expr& value, DType to) {
  const DType from = value->type;
  if (from == to) return value;
  const auto is_half = [](DType type) { return is_float(type) && size_of(type) == 2; };
  if (is_number(value) && !is_half(to)) return constant(to, ir::convert(value->value, from, to));
  if (is_half(from) || is_half(to) || (is_float(from) && is_integer(to))) {
    return call("heddle::convert", to, {value}, {type_argument(to)});
  }
  if (to == DType::boolean) return compare(Primitive::not_equal, value, constant(from, {}));
  const bool is_index_widened = value->kind == Node::Kind::cast && from == DType::i32 &&
                                to == DType::i64 && value->operands[0]->type == DType::u32 &&
                                value->operands[0]->interval.fits(from);
  if (is_index_widened) return convert(value->operands[0], to);
  // The header's cast keeps the arithmetic around it from being narrowed to 16 bits.
  const bool is_guarded =
      is_integer(from) && is_integer(to) && (size_of(from) == 2 || size_of(to) == 2);
  const Expr cast = is_guarded ? call("heddle::convert", to, {value}, {type_argument(to)})
                               : make({.kind = Node::Kind::cast, .type = to, .operands = {value}});
  return !is_float(from) && !is_float(to) && value->interval.fits(to)
             ? within(cast, value->interval)
             : cast;
}

Expr opaque(const Expr& value) {
  if (is_number(value) || !is_integer(value->type)) return value;
  return within(call("heddle::opaque", value->type, {value}), value->interval);
}

Expr apply(Primitive primitive, DType type, const Exprs& operands) {
  if (primitive == Primitive::select) return select(operands[0], operands[1], operands[2]);
  if (is_comparison(primitive)) return compare(primitive, operands[0], operands[1]);
  if (type == DType::boolean) return apply_to_bools(primitive, operands);
  if (is_float(type)) return apply_to_floats(primitive, type, operands);
  if (std::ranges::all_of(operands, is_number)) {
    const std::array<Scalar, 3> numbers = {operands.front()->value, operands.back()->value};
    const DType result = result_type(primitive, type);
    const Scalar value = ir::evaluate(primitive, type, result, numbers.data());
    return result == DType::i64 ? number(value.integer) : constant(result, value);
  }
  return apply_to_integers(primitive, type, operands);
}

Expr approximate(Primitive primitive, const Exprs& operands) {
  using enum Primitive;
  static const std::map<Primitive, std::string> kIntrinsics = {{div, "__fdividef"},
                                                               {exp, "__expf"},
                                                               {log, "__logf"},
                                                               {log2, "__log2f"},
                                                               {log10, "__log10f"},
                                                               {sin, "__sinf"},
                                                               {cos, "__cosf"},
                                                               {tan, "__tanf"},
                                                               {sqrt, "heddle::fast_sqrt"},
                                                               {rsqrt, "heddle::fast_rsqrt"},
                                                               {tanh, "heddle::fast_tanh"}};
  const auto found = kIntrinsics.find(primitive);
  return found == kIntrinsics.end() ? nullptr : call(found->second, DType::f32, operands);
}

Expr resolve_border(ir::Border border, const Expr& index, const Expr& extent) {
  if (is_constant(is_inside(index, extent), 1)) return index;
  const DType type = usual_type(index, extent);
  return within(helper(std::string(name_of(border)) + "_index", type, {index, extent}, type),
                {0, std::max<Wide>(extent->interval.most - 1, 0)});
}

Expr is_inside(const Expr& index, const Expr& extent) {
  const Expr is_above = less_equal(number(0), index);
  const Expr is_below = less(index, extent);
  if (is_number(is_above) || is_number(is_below)) return both(is_above, is_below);
  return helper("inside", usual_type(index, extent), {index, extent}, DType::boolean);
}

Expr add(const Expr& a, const Expr& b) { return apply(Primitive::add, DType::i64, {a, b}); }
Expr sub(const Expr& a, const Expr& b) { return apply(Primitive::sub, DType::i64, {a, b}); }
Expr mul(const Expr& a, const Expr& b) { return apply(Primitive::mul, DType::i64, {a, b}); }
Expr div(const Expr& a, const Expr& b) { return apply(Primitive::div, DType::i64, {a, b}); }
Expr mod(const Expr& a, const Expr& b) { return apply(Primitive::mod, DType::i64, {a, b}); }
Expr equal(const Expr& a, const Expr& b) { return apply(Primitive::equal, DType::i64, {a, b}); }
Expr less(const Expr& a, const Expr& b) { return compare(Primitive::less, a, b); }
Expr smaller(const Expr& a, const Expr& b) { return apply(Primitive::min, DType::i64, {a, b}); }

Expr less_equal(const Expr& a, const Expr& b) {
  return is_number(a) ? compare(Primitive::greater_equal, b, a)
                      : compare(Primitive::less_equal, a, b);
}

Expr offset_in(const Expr& row, const Expr& length, const Expr& column, Wide count) {
  const auto bounded = [&](const Interval& exact) {
    return Interval{0, std::clamp<Wide>(exact.most, 0, count), exact.multiple};
  };
  const bool is_trivial =
      is_number(row) ? is_number(length) || row->interval.most <= 1 : is_constant(length, 1);
  const Expr start =
      is_trivial ? mul(row, length)
                 : plain("*", DType::i64, row, length, bounded(row->interval * length->interval));
  if (is_constant(start, 0) || is_constant(column, 0) || (is_number(start) && is_number(column)))
    return add(start, column);
  return plain("+", DType::i64, start, column, bounded(start->interval + column->interval));
}

Expr address_in(const Expr& pointer, const Expr& offset) {
  return is_constant(offset, 0) ? pointer : unary("&", subscript(pointer, {offset}));
}

Expr both(const Expr& a, const Expr& b) {
  if (b->kind == Node::Kind::binary && b->text == "&&")
    return both(both(a, b->operands[0]), b->operands[1]);
  return both_apart(a, b);
}

Expr both_apart(const Expr& a, const Expr& b) {
  if (is_number(a) || is_number(b)) return is_constant(a, 1) || is_constant(b, 0) ? b : a;
  return binary("&&", DType::boolean, a, b);
}

Expr negate(const Expr& condition) {
  if (is_number(condition)) return truth(is_constant(condition, 0));
  if (condition->kind == Node::Kind::unary) return condition->operands[0];
  for (const auto& [primitive, symbol] : symbols()) {
    const bool is_it = condition->kind == Node::Kind::binary && condition->text == symbol &&
                       is_comparison(primitive);
    if (is_it && !is_float(condition->operands[0]->type)) {
      return binary(symbols().at(ir::opposite_of(primitive)), DType::boolean,
                    condition->operands[0], condition->operands[1]);
    }
  }
  return unary("!", condition);
}

Expr select(const Expr& condition, const Expr& if_true, const Expr& if_false) {
  if (is_number(condition)) return is_constant(condition, 1) ? if_true : if_false;
  const Expr chosen = make({.kind = Node::Kind::select,
                            .type = usual_type(if_true, if_false),
                            .operands = {condition, if_true, if_false}});
  return within(chosen, either_of(if_true->interval, if_false->interval));
}

}  // namespace heddle::lower
