#include "plan/sizes.hpp"

#include <algorithm>
#include <bit>

#include "heddle/signature.hpp"
#include "ir/evaluate.hpp"
#include "ir/walk.hpp"

namespace heddle::plan {
namespace {

constexpr double kTypicalParameter = 1024;
constexpr double kTypicalRaggedLength = 32;

struct SizeUse {
  int highest_rank = 0;  ///< Of the arrays that have it, counting only symbolic axes.
  bool is_row_length = false;
};

std::vector<SizeUse> size_uses(const ir::Function& function) {
  std::vector<SizeUse> uses(function.sizes.size());
  ir::walk(function.body(), [&](const ir::Op& op) {
    for (const ir::Value* array : op.results) {
      const auto symbolic_axes = static_cast<int>(std::ranges::count_if(
          array->shape, [](const ir::Value* extent) { return !extent->constant; }));
      for (int axis = 0; axis < array->rank(); ++axis) {
        for (const ir::Op* source : ir::slice({array->shape[axis]}, function.body())) {
          if (source->kind != ir::OpKind::size) continue;
          SizeUse& use = uses[source->number];
          use.highest_rank = std::max(use.highest_rank, symbolic_axes);
          use.is_row_length = use.is_row_length || axis > 0;
        }
      }
    }
  });
  return uses;
}

}  // namespace

Specialization any_sizes(const ir::Function& function) {
  Specialization specialization;
  for (const SizeUse& use : size_uses(function)) {
    constexpr int kTypicalBits = 24;
    const std::int64_t typical = std::int64_t{1} << (kTypicalBits / std::max(use.highest_rank, 1));
    specialization.sizes.push_back({{0, kLargestSize}, typical});
  }
  return specialization;
}

Specialization sizes_like(const ir::Function& function, const std::vector<std::int64_t>& sizes) {
  return SizeClassifier(function).classify(sizes);
}

SizeClassifier::SizeClassifier(const ir::Function& function) {
  for (const SizeUse& use : size_uses(function)) histories_.push_back({use.is_row_length});
}

Specialization SizeClassifier::classify(const std::vector<std::int64_t>& sizes) {
  Specialization specialization{.is_aligned = true};
  for (std::size_t at = 0; at < sizes.size(); ++at)
    specialization.sizes.push_back(histories_[at].classify(sizes[at]));
  return specialization;
}

SizeClass SizeClassifier::History::classify(std::int64_t size) {
  constexpr std::int64_t kLongestShort = 4096;
  constexpr std::size_t kMostFixedValues = 3;
  if (is_row_length) return SizeClass::exactly(size);
  if (size <= kLongestShort) {
    if (fixed_values.size() < kMostFixedValues) fixed_values.insert(size);
    if (fixed_values.contains(size)) return SizeClass::exactly(size);
    return {{0, kLongestShort}, kLongestShort / 2};
  }
  const int bits = static_cast<int>(std::bit_width(static_cast<std::uint64_t>(size - 1)) + 1) & ~1;
  const std::int64_t most = std::int64_t{1} << bits;
  return {{most / 4 + 1, most}, most / 2};
}

std::optional<double> Estimates::of(const ir::Value* value) {
  if (const auto found = known_.find(value); found != known_.end()) return found->second;
  return known_[value] = compute(value);
}

std::optional<double> Estimates::compute(const ir::Value* value) {
  if (!value->is_integral()) return std::nullopt;
  if (value->constant) return static_cast<double>(value->interval.least);
  if (value->is_index()) {
    const std::optional<double> start = of(value->range.start);
    return start ? std::optional(*start + length(value->range) / 2) : std::nullopt;
  }
  const ir::Op* op = value->op;
  if (op == nullptr) return std::nullopt;
  if (op->kind == ir::OpKind::size) return specialization_.sizes[op->number].typical;
  if (op->kind == ir::OpKind::parameter) {
    const std::optional<Scalar>& usual = function_.parameters[op->number].default_value;
    return usual ? static_cast<double>(usual->integer) : kTypicalParameter;
  }
  if (op->kind != ir::OpKind::primitive) return std::nullopt;
  std::vector<Scalar> operands;
  for (const ir::Value* operand : op->operands) {
    const std::optional<double> estimate = of(operand);
    if (!estimate) return std::nullopt;
    operands.push_back(ir::convert({.real = *estimate}, DType::f64, operand->type));
  }
  return static_cast<double>(ir::evaluate(*op, operands).integer);
}

double Estimates::length(const ir::Range& range) {
  const ir::Affine difference = range.end->form - range.start->form;
  auto total = static_cast<double>(difference.constant);
  for (const auto& [atom, coefficient] : difference.terms) {
    const std::optional<double> estimate = of(atom);
    if (!estimate) return kTypicalRaggedLength;
    total += *estimate * static_cast<double>(coefficient);
  }
  return std::max(total, 0.0);
}

double Estimates::points(const ir::Block& block) {
  double count = 1;
  for (const ir::Value* index : block.indices) count *= length(index->range);
  return count;
}

double Estimates::elements(const ir::Value* array) {
  double count = 1;
  for (const ir::Value* extent : array->shape)
    count *= std::max(of(extent).value_or(kTypicalParameter), 0.0);
  return count;
}

bool is_whole_extent(const ir::Value* index) {
  return index->range.start->is(0) && index->range.end->is_size_expression;
}

bool is_ragged_length(const ir::Value* index) {
  constexpr std::int64_t kElementsInASector = 8;
  return trip_count(index->range).value_or(0) % kElementsInASector != 0;
}

ir::Wide longest(const ir::Range& range) {
  const ir::Wide by_form = (range.end->form - range.start->form).interval().most;
  return std::max<ir::Wide>(
      std::min(by_form, range.end->interval.most - range.start->interval.least), 0);
}

}  // namespace heddle::plan
