#pragma once

#include "ir/walk.hpp"
#include "plan/plan.hpp"

namespace heddle::lower {

/// Finds where a kernel might take an integer `min` or `max` of a negation, which is unsafe for the
/// reason in heddle/device/opaque.cuh.
class UnsafeExtrema {
 public:
  explicit UnsafeExtrema(const plan::Plan& plan);

  /// Whether the CUDA compiler might reduce the value to a negation, or to an extremum of one.
  /// That holds for most: `a - b` and `a * b` are negations for some `a` that unrolling reveals.
  bool may_be_negation(const ir::Value* value) const;
  /// Whether this operand must be opaque, because the operation is an extremum or may become one:
  /// `min`, `max`, a border, or a comparison as in `a > b ? a : b`.
  bool must_hide(const ir::Op& op, const ir::Value* operand) const;

 private:
  void add_counters(const ir::Op& loop);
  bool never_negates(const ir::Op& op) const;

  std::unordered_set<const ir::Block*> kernel_blocks_;
  ir::ValueSet plain_;
  ir::OpSet deciders_;
};

}  // namespace heddle::lower
