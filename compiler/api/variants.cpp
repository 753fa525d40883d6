#include "api/variants.hpp"

#include <algorithm>

#include "heddle/error.hpp"
#include "jit/program_state.hpp"

namespace heddle {
namespace {

/// A length gets kernels of its own for this many values, and then the rest share theirs.
constexpr std::size_t kMostFixedValues = 3;
constexpr std::int64_t kLongestShortLength = 4096;

bool is_fixed(const plan::SizeClass& size) { return size.interval.least == size.interval.most; }

bool serves(const plan::SizeClass& size, std::int64_t value) {
  return size.interval.least <= value && value <= size.interval.most;
}

}  // namespace

VariantCache::VariantCache(Program program)
    : program_(std::move(program)),
      parameters_(function().parameters.size()),
      fixed_values_(function().sizes.size()) {
  for (const ir::Op* op : function().body().ops) {
    if (op->kind == ir::OpKind::parameter)
      parameters_[op->number] = plan::placement_of(op->result());
  }
  for (const ir::Value* yield : function().body().yields)
    yields_.push_back(plan::placement_of(yield));
}

const ir::Function& VariantCache::function() const { return program_.state_->function; }

std::size_t VariantCache::count() const {
  const std::shared_lock lock(listing_);
  return variants_.size();
}

std::shared_ptr<const Variant> VariantCache::get(Device& device, const Sizes& sizes,
                                                 bool is_aligned) {
  if (auto variant = find(device, sizes, is_aligned)) return variant;
  const std::scoped_lock turn(compiling_);
  if (auto variant = find(device, sizes, is_aligned)) return variant;

  plan::Specialization narrow = plan::sizes_like(function(), sizes);
  narrow.is_aligned = is_aligned;
  std::shared_ptr<const Variant> variant;
  try {
    variant = compile(device, widen_restless_lengths(narrow));
  } catch (const SourceError&) {
    variant = compile(device, narrow);  // The schedule may need a length to be fixed.
  }
  const std::scoped_lock lock(listing_);
  return variants_.emplace_back(std::move(variant));
}

std::shared_ptr<const Variant> VariantCache::find(const Device& device, const Sizes& sizes,
                                                  bool is_aligned) const {
  const std::shared_lock lock(listing_);
  for (const std::shared_ptr<const Variant>& variant : variants_) {
    if (variant->device == &device && variant->specialization.is_aligned == is_aligned &&
        std::ranges::equal(variant->specialization.sizes, sizes, serves))
      return variant;
  }
  return nullptr;
}

plan::Specialization VariantCache::widen_restless_lengths(plan::Specialization specialization) {
  // Row lengths are the sizes that are fixed however long they are. They stay so.
  const plan::Specialization when_long =
      plan::sizes_like(function(), Sizes(specialization.sizes.size(), kLargestSize));
  for (std::size_t at = 0; at < specialization.sizes.size(); ++at) {
    plan::SizeClass& size = specialization.sizes[at];
    if (!is_fixed(size) || is_fixed(when_long.sizes[at])) continue;
    std::set<std::int64_t>& values = fixed_values_[at];
    if (values.size() < kMostFixedValues) values.insert(size.typical);
    if (values.contains(size.typical)) continue;
    size = {{0, std::max(size.typical, kLongestShortLength)}, kLongestShortLength / 2};
  }
  return specialization;
}

std::shared_ptr<const Variant> VariantCache::compile(
    Device& device, const plan::Specialization& specialization) const {
  auto variant = std::make_shared<Variant>(
      Variant{program_, &device, specialization,
              CompiledProgram(function(), specialization, device.limits())});
  variant->module = variant->compiled.load(device);
  return variant;
}

}  // namespace heddle
