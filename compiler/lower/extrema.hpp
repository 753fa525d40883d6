#pragma once

#include "ir/walk.hpp"
#include "plan/plan.hpp"

namespace heddle::lower {

/// Finds where a kernel might take an integer `min` or `max` of a negation, or compare the result
/// of one. Both are unsafe, for the reasons in heddle/device/opaque.cuh.
class UnsafeExtrema {
 public:
  explicit UnsafeExtrema(const plan::Plan& plan);

  /// Whether the CUDA compiler might reduce the value to a negation, or to an extremum of one.
  /// That holds for most: `a - b` and `a * b` are negations for some `a` that unrolling reveals.
  bool may_be_negation(const ir::Value* value) const;
  /// Whether this operand must be opaque: a possible negation in an extremum, a border or a
  /// comparison that may become one, as in `a > b ? a : b`.
  bool must_hide(const ir::Op& op, const ir::Value* operand) const;
  /// Whether the value must be opaque from its definition on, should it be an extremum.
  bool is_exposed(const ir::Value* value) const { return exposed_.contains(value); }

 private:
  void add_counters(const ir::Op& loop);
  bool never_negates(const ir::Op& op) const;
  /// True of any array of a kernel's own.
  bool may_be_in_registers(const ir::Value* array) const {
    return kernel_blocks_.contains(array->block);
  }

  std::unordered_set<const ir::Block*> kernel_blocks_;
  ir::ValueSet plain_;
  ir::ValueSet exposed_;
  ir::OpSet deciders_;
};

}  // namespace heddle::lower
