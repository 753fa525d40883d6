#include "interpret/writes.hpp"

#include <array>
#include <utility>

#include "ir/evaluate.hpp"

namespace heddle {
namespace {

using ir::WriteMode;

Scalar combine(WriteMode mode, DType type, Scalar old, Scalar value) {
  if (mode == WriteMode::update || mode == WriteMode::assign) return value;
  const std::array<Scalar, 3> operands = {old, value};
  return ir::evaluate(primitive_of(mode), type, type, operands.data());
}

}  // namespace

Writes::Writes(WriteMode mode, std::vector<SharedArray> targets, bool are_deferred)
    : mode_(mode), targets_(std::move(targets)), are_deferred_(are_deferred) {}

void Writes::add(const Write& write) {
  if (are_deferred_) {
    deferred_.push_back(write);
  } else {
    apply(write);
  }
}

std::vector<SharedArray> Writes::finish() {
  for (const Write& write : deferred_) apply(write);
  return std::move(targets_);
}

void Writes::apply(const Write& write) {
  SharedArray& array = targets_[write.target];
  if (array.use_count() > 1) array = std::make_shared<HostArray>(*array);
  const DType type = array->type();
  const Scalar old = array->get(write.offset);
  if (mode_ == WriteMode::add && is_float(type) && size_of(type) == 2) {
    float& total = half_totals_.try_emplace(write.offset, old.real).first->second;
    total += static_cast<float>(write.value.real);
    array->set(write.offset, {.real = total});
  } else {
    array->set(write.offset, combine(mode_, type, old, write.value));
  }
}

}  // namespace heddle
