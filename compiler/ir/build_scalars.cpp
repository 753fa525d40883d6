// The builder's scalar operations, with their folding and range analysis.

#include <algorithm>
#include <array>
#include <bit>

#include "ir/builder.hpp"
#include "ir/evaluate.hpp"

namespace heddle::ir {
namespace {

bool is_constant(const Value* value) { return value->constant.has_value(); }

/// The range of the exact result, which may not fit `type`.
Interval interval_of(Primitive primitive, const Values& operands, DType type) {
  const Interval& a = operands.front()->interval;
  const Interval& b = operands.back()->interval;
  const int width = 8 * size_of(operands.front()->type);
  switch (primitive) {
    case Primitive::add: return a + b;
    case Primitive::sub: return a - b;
    case Primitive::mul: return a * b;
    case Primitive::div: return floor_quotient(a, b);
    case Primitive::mod: return floor_remainder(a, b);
    case Primitive::neg: return Interval::exactly(0) - a;
    case Primitive::abs: return {0, std::max(a.most, -a.least)};
    case Primitive::min: return smaller_of(a, b);
    case Primitive::max: return larger_of(a, b);
    case Primitive::select: return either_of(operands[1]->interval, b);
    case Primitive::popcount:
    case Primitive::clz: return {0, width};
    case Primitive::cast: return operands[0]->is_integral() ? a : Interval::of(type);
    case Primitive::bit_and:
      if (a.least >= 0) return {0, b.least >= 0 ? std::min(a.most, b.most) : a.most};
      return b.least >= 0 ? Interval{0, b.most} : Interval::of(type);
    case Primitive::shift_right:
      if (!b.is_constant()) return either_of({a.least, a.most}, {0, 0});
      return floor_quotient(a, Interval::exactly(Wide{1} << (b.least & (width - 1))));
    default: return Interval::of(type);
  }
}

std::optional<Affine> form_of(Primitive primitive, const Values& operands) {
  constexpr Wide kLargestFactor = Wide{1} << 30;
  const auto is_factor = [&](const Affine& form) {
    return form.is_constant() && std::max(form.constant, -form.constant) <= kLargestFactor;
  };
  if (!operands[0]->is_integral()) return std::nullopt;
  const Affine& a = operands.front()->form;
  const Affine& b = operands.back()->form;
  switch (primitive) {
    case Primitive::add: return a + b;
    case Primitive::sub: return a - b;
    case Primitive::neg: return a * -1;
    case Primitive::cast: return a;
    case Primitive::mul:
      if (is_factor(a)) return b * a.constant;
      if (is_factor(b)) return a * b.constant;
      return std::nullopt;
    default: return std::nullopt;
  }
}

}  // namespace

Value* Builder::constant(DType type, Scalar value) {
  Value*& interned = constants_[{type, std::bit_cast<std::int64_t>(value)}];
  if (interned != nullptr) return interned;
  interned = function_.new_value(type);
  interned->constant = value;
  if (!is_float(type)) {
    interned->interval = Interval::exactly(to_wide(type, value));
    interned->form = {{}, to_wide(type, value)};
    interned->is_size_expression = true;
  }
  return interned;
}

Value* Builder::integer(std::int64_t value, DType type) {
  return constant(type, convert({.integer = value}, DType::i64, type));
}

Value* Builder::apply(Primitive operation, Values operands) {
  const DType type = result_type(operation, operands[operation == Primitive::select ? 1 : 0]->type);
  return primitive(operation, std::move(operands), type);
}

Value* Builder::cast(Value* value, DType type) {
  if (value->type == type) return value;
  // Undo a widening, such as that of a storage type which is only passed along.
  if (value->op != nullptr && value->op->is(Primitive::cast)) {
    Value* source = value->op->operands[0];
    const bool was_exact = is_float(source->type) == is_float(value->type) &&
                           size_of(source->type) < size_of(value->type);
    if (was_exact && source->type == type) return source;
  }
  return primitive(Primitive::cast, {value}, type);
}

Value* Builder::primitive(Primitive primitive, Values operands, DType type) {
  Op op{.kind = OpKind::primitive, .operands = std::move(operands), .primitive = primitive};
  if (type == DType::f32) op.math = math;
  if (std::ranges::all_of(op.operands, is_constant)) {
    std::array<Scalar, 3> numbers{};
    std::ranges::transform(op.operands, numbers.begin(), [](Value* v) { return *v->constant; });
    return constant(type, evaluate(primitive, operand_type(op), type, numbers.data()));
  }
  if (Value* simpler = simplify(primitive, op.operands)) return simpler;
  if (!is_integer(type)) return find_or_append(std::move(op), type, Interval::of(DType::boolean));

  const Interval interval = interval_of(primitive, op.operands, type);
  if (!interval.fits(type)) return find_or_append(std::move(op), type, Interval::of(type));
  if (interval.is_constant()) return integer(static_cast<std::int64_t>(interval.least), type);

  const std::optional<Affine> form = form_of(primitive, op.operands);
  if (!form || !form->is_tame()) return find_or_append(std::move(op), type, interval);
  if (form->is_constant()) return integer(static_cast<std::int64_t>(form->constant), type);
  Value* atom = form->terms[0].atom;
  if (*form == atom->form && atom->type == type) return atom;
  return find_or_append(std::move(op), type, interval, &*form);
}

Value* Builder::simplify(Primitive primitive, const Values& operands) {
  Value* a = operands.front();
  Value* b = operands.back();
  if (primitive == Primitive::select || a->type == DType::boolean) {
    return simplify_logic(primitive, operands);
  }
  if (!a->is_integral()) return nullptr;
  if (is_comparison(primitive)) {
    const std::optional<bool> outcome = facts_.decide(primitive, a->form, b->form);
    return outcome ? boolean(*outcome) : nullptr;
  }
  if (is_extremum(primitive)) {
    const bool wants_less = primitive == Primitive::min;
    if (facts_.proves_nonnegative(b->form - a->form)) return wants_less ? a : b;
    if (facts_.proves_nonnegative(a->form - b->form)) return wants_less ? b : a;
  }
  if (primitive == Primitive::mul && a->is(1)) return b;
  if (primitive == Primitive::add && b->is(0)) return a;
  return (primitive == Primitive::div || primitive == Primitive::mul) && b->is(1) ? a : nullptr;
}

Value* Builder::simplify_logic(Primitive primitive, const Values& operands) {
  Value* a = operands.front();
  Value* b = operands.back();
  if (primitive == Primitive::select) {
    Value* if_true = operands[1];
    if (is_constant(a) || if_true == b) return a->is(0) ? b : if_true;
    if (b->type != DType::boolean) return nullptr;
    if (b->is(0)) return both(a, if_true);
    return if_true->is(1) ? apply(Primitive::bit_or, {a, b}) : nullptr;
  }
  if (primitive == Primitive::bit_and || primitive == Primitive::bit_or) {
    const int neutral = primitive == Primitive::bit_and ? 1 : 0;
    if (is_constant(a)) return a->is(neutral) ? b : a;
    if (is_constant(b) || a == b) return b->is(neutral) ? a : b;
  }
  const bool undoes_not =
      primitive == Primitive::bit_not && a->op != nullptr && a->op->is(primitive);
  return undoes_not ? a->op->operands[0] : nullptr;
}

Value* Builder::length_of(const Range& range) {
  // Subtracting last keeps a backward range between the ends of i64 from wrapping.
  const bool may_wrap = !(range.end->interval - range.start->interval).fits(DType::i64);
  return max(sub(may_wrap ? max(range.end, range.start) : range.end, range.start), integer(0));
}

Value* Builder::pick(Value* index, const Values& choices) {
  if (const auto position = index->as_integer()) {
    return choices[std::clamp<std::int64_t>(*position, 0, std::ssize(choices) - 1)];
  }
  if (std::ranges::count(choices, choices[0]) == std::ssize(choices)) return choices[0];
  Op op{.kind = OpKind::pick, .operands = {index}};
  Interval interval = choices[0]->interval;
  for (Value* choice : choices) {
    op.operands.push_back(choice);
    interval = either_of(interval, choice->interval);
  }
  return find_or_append(std::move(op), choices[0]->type, interval);
}

Value* Builder::border(Border mode, Value* index, Value* extent) {
  if (is_constant(index) && is_constant(extent)) {
    return integer(resolve_border(mode, *index->as_integer(), *extent->as_integer()));
  }
  if (facts_.proves_nonnegative(index->form) &&
      facts_.proves_nonnegative(extent->form - index->form - 1)) {
    return index;
  }
  const Interval interval{0, std::max<Wide>(extent->interval.most - 1, 0)};
  if (interval.is_constant()) return integer(0);
  return find_or_append({.kind = OpKind::border, .operands = {index, extent}, .border = mode},
                        DType::i64, interval);
}

Value* Builder::inside(Value* index, Value* extent, int site) {
  const auto is_above = facts_.decide(Primitive::greater_equal, index->form, {});
  const auto is_below = facts_.decide(Primitive::less, index->form, extent->form);
  if (is_above == true && is_below == true) return boolean(true);
  if (site == 0 && (is_above == false || is_below == false)) return boolean(false);
  return find_or_append({.kind = OpKind::inside, .operands = {index, extent}, .site = site},
                        DType::boolean, Interval::of(DType::boolean));
}

Value* Builder::read(Value* array, const Values& subscripts, Value* guard) {
  if (guard != nullptr && guard->is(0)) return zero(array->type);
  Op op{.kind = OpKind::read, .operands = {array}};
  op.operands.insert(op.operands.end(), subscripts.begin(), subscripts.end());
  op.guard = guard != nullptr && guard->is(1) ? nullptr : guard;
  return find_or_append(std::move(op), array->type, Interval::of(array->type));
}

Value* Builder::sample(Value* array, Value* exact, const Values& positions, std::string border) {
  Op op{.kind = OpKind::sample, .operands = {array, exact}, .label = std::move(border)};
  op.operands.insert(op.operands.end(), positions.begin(), positions.end());
  return add_result(append(std::move(op)), exact->type);
}

Value* Builder::find(const Key& key) const {
  for (auto scope = scopes_.rbegin(); scope != scopes_.rend(); ++scope) {
    if (const auto found = scope->known.find(key); found != scope->known.end())
      return found->second;
  }
  return nullptr;
}

/// Two integers with one affine form are one value, however they were spelt.
Value* Builder::find_or_append(Op op, DType type, const Interval& interval, const Affine* form) {
  Key key = {static_cast<int>(type)};
  if (form != nullptr) {
    key.insert(key.end(), {-1, form->constant});
    for (const auto& [atom, coefficient] : form->terms)
      key.insert(key.end(), {atom->id, coefficient});
  } else {
    key.insert(key.end(), {static_cast<int>(op.kind), static_cast<int>(op.primitive),
                           static_cast<int>(op.border), op.site != 0 || op.math.is_fast ? 1 : 0,
                           op.math.is_tf32 ? 1 : 0, op.guard != nullptr ? op.guard->id : -1});
    for (const Value* operand : op.operands) key.push_back(operand->id);
  }
  if (Value* earlier = find(key)) return earlier;

  // Size expressions go to the top of the function, so that any shape can use them.
  const bool is_size_expression = !is_float(type) && op.site == 0 &&
                                  std::ranges::all_of(op.operands, &Value::is_size_expression);
  Scope& scope = is_size_expression ? scopes_.front() : scopes_.back();
  Value* value = add_result(append(std::move(op), scope), type);
  value->is_size_expression = is_size_expression;
  value->interval = interval;
  if (form != nullptr) value->form = *form;
  return scope.known[key] = value;
}

}  // namespace heddle::ir
