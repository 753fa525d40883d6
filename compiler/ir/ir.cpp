#include "ir/ir.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "heddle/signature.hpp"
#include "support/diagnostics.hpp"

namespace heddle::ir {

std::optional<std::int64_t> Value::as_integer() const {
  if (!constant || is_float(type)) return std::nullopt;
  return constant->integer;
}

Values Op::subscripts() const { return {operands.begin() + 1, operands.end()}; }

std::vector<Block*> Op::blocks() const {
  std::vector<Block*> all;
  if (body != nullptr) all.push_back(body);
  if (otherwise != nullptr) all.push_back(otherwise);
  for (const Combiner& combiner : combiners) {
    if (combiner.body != nullptr) all.push_back(combiner.body);
  }
  return all;
}

std::string Site::describe(std::int64_t first, std::int64_t second) const {
  std::string message = parts[0];
  if (parts.size() > 1) message += std::to_string(first) + parts[1];
  if (parts.size() > 2) message += std::to_string(second) + parts[2];
  return render({location, message});
}

Function::Function(Interface interface)
    : Interface(std::move(interface)), nodes_(std::make_unique<Nodes>()) {
  new_block();
}

Value* Function::new_value(DType type) {
  Value* value = &nodes_->values.emplace_back(Value{.id = value_count(), .type = type});
  if (!is_float(type)) {
    value->interval = Interval::of(type);
    value->form = Affine::of_atom(value);
  }
  return value;
}

Op* Function::new_op(Op op) { return &nodes_->ops.emplace_back(std::move(op)); }

Block* Function::new_block() { return &nodes_->blocks.emplace_back(); }

std::vector<Range> ranges_of(const Block& block) {
  std::vector<Range> ranges;
  for (const Value* index : block.indices) ranges.push_back(index->range);
  return ranges;
}

DType operand_type(const Op& op) { return op.operands[op.is(Primitive::select) ? 1 : 0]->type; }

std::optional<std::int64_t> trip_count(const Range& range) {
  const Affine length = range.end->form - range.start->form;
  if (!length.is_constant()) return std::nullopt;
  return static_cast<std::int64_t>(std::clamp<Wide>(length.constant, 0, kLargestSize));
}

std::optional<std::int64_t> constant_count(const Values& shape) {
  Wide count = 1;
  for (const Value* extent : shape) {
    if (!extent->constant) return std::nullopt;
    count = std::clamp<Wide>(count * extent->constant->integer, 0, kLargestSize);
  }
  return static_cast<std::int64_t>(count);
}

std::optional<std::int64_t> trip_count(const Block& block) {
  Wide count = 1;
  for (const Value* index : block.indices) {
    const std::optional<std::int64_t> length = trip_count(index->range);
    if (!length) return std::nullopt;
    count = std::min<Wide>(count * *length, kLargestSize);
  }
  return static_cast<std::int64_t>(count);
}

bool commutes(const Op& reduction) {
  return std::ranges::count(reduction.combiners, Combiner::Kind::custom, &Combiner::kind) == 0;
}

bool is_extremum(const Op& op) { return op.kind == OpKind::primitive && is_extremum(op.primitive); }

bool is_ordering(const Op& op) {
  return op.kind == OpKind::primitive && is_comparison(op.primitive) && !op.is(Primitive::equal) &&
         !op.is(Primitive::not_equal);
}

Primitive primitive_of(WriteMode mode) {
  if (mode == WriteMode::add) return Primitive::add;
  return mode == WriteMode::min ? Primitive::min : Primitive::max;
}

Primitive primitive_of(Combiner::Kind kind) {
  constexpr std::array kPrimitives = {Primitive::add, Primitive::mul,    Primitive::min,
                                      Primitive::max, Primitive::bit_or, Primitive::bit_and};
  return kPrimitives.at(static_cast<std::size_t>(kind));
}

std::string_view name_of(Combiner::Kind kind) {
  constexpr std::array<std::string_view, 9> kNames = {"sum", "prod",   "min",    "max",   "any",
                                                      "all", "argmin", "argmax", "reduce"};
  return kNames[static_cast<std::size_t>(kind)];
}

std::string_view name_of(WriteMode mode) {
  constexpr std::array<std::string_view, 5> kNames = {"update", "assign", "add", "min", "max"};
  return kNames[static_cast<std::size_t>(mode)];
}

}  // namespace heddle::ir
