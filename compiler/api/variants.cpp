#include "api/variants.hpp"

#include <algorithm>

#include "heddle/error.hpp"
#include "jit/independent_rows.hpp"
#include "jit/program_state.hpp"

namespace heddle {
namespace {

bool serves(const plan::SizeClass& size, std::int64_t value) {
  return size.interval.least <= value && value <= size.interval.most;
}

}  // namespace

VariantCache::VariantCache(Program program, const JitOptions& options)
    : program_(std::move(program)),
      line_info_(options.line_info),
      replays_loops_(options.replay_loops),
      independent_rows_(find_independent_rows(function())),
      parameters_(function().parameters.size()),
      classifier_(function()) {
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

  std::shared_ptr<const Variant> variant;
  try {
    variant = compile(device, classifier_.classify(sizes), is_aligned);
  } catch (const SourceError&) {
    // The schedule may need a length to be fixed.
    variant = compile(device, plan::sizes_like(function(), sizes), is_aligned);
  }
  const std::scoped_lock lock(listing_);
  return variants_.emplace_back(std::move(variant));
}

std::shared_ptr<const Variant> VariantCache::find(const Device& device, const Sizes& sizes,
                                                  bool is_aligned) const {
  const std::shared_lock lock(listing_);
  for (const std::shared_ptr<const Variant>& variant : variants_) {
    if (&variant->executable.device() == &device &&
        variant->specialization.is_aligned == is_aligned &&
        std::ranges::equal(variant->specialization.sizes, sizes, serves))
      return variant;
  }
  return nullptr;
}

std::shared_ptr<const Variant> VariantCache::compile(Device& device,
                                                     plan::Specialization specialization,
                                                     bool is_aligned) const {
  specialization.is_aligned = is_aligned;
  CompiledProgram compiled(function(), specialization, device.limits(), line_info_);
  return std::make_shared<Variant>(program_, std::move(specialization), std::move(compiled),
                                   device);
}

}  // namespace heddle
