#pragma once

#include <functional>
#include <map>
#include <optional>

#include "ir/walk.hpp"
#include "plan/plan.hpp"

namespace heddle::plan {

/// A form without the indices of short inner loops, which instead add `low` to `high`.
struct Offsets {
  ir::Affine rest;
  std::int64_t low = 0;
  std::int64_t high = 0;
};

/// `is_inner` says which indices to take out. Gives nothing if one has no small, constant length.
std::optional<Offsets> take_out_indices(const ir::Affine& form,
                                        const std::function<bool(const ir::Value*)>& is_inner);

/// The values that every thread of a block, for all its items, can compute alike before it reads
/// any array.
class UniformValues {
 public:
  UniformValues(const ir::Op& kernel, const Mapping& mapping);
  bool contains(const ir::Value* value) const {
    return own_.contains(value) || !is_defined_in(value, body_);
  }

 private:
  const ir::Block& body_;
  ir::ValueSet own_;
};

/// Which subscripts one tile of a kernel can read.
class Footprints {
 public:
  /// With `of_thread`, the tile is a thread's own, else its block's.
  Footprints(const ir::Op& kernel, const Mapping& mapping, bool of_thread);

  /// Nothing if the subscript may be anywhere.
  std::optional<Window> window_of(const ir::Value* subscript) const;
  /// The number of subscripts in a window.
  std::int64_t size_of(const Window& window) const;
  /// The collective reduction whose steps move the window, if any.
  const ir::Op* reduction_of(const Window& window) const;

  /// The index of a staged array's definition takes the values in `window`, or any if it is unset.
  void set_stage_index(const ir::Value* index, std::optional<Window> window) {
    stage_indices_[index] = std::move(window);
  }

 private:
  std::optional<Window> window_of(const Offsets& offsets) const;
  std::optional<Window> window_of_atom(ir::Value* atom) const;
  std::optional<Window> window_of_border(const ir::Op& border) const;
  std::optional<Offsets> offsets_of(const ir::Value* subscript) const;

  const ir::Op& kernel_;
  const Mapping& mapping_;
  UniformValues uniform_;
  std::map<const ir::Value*, std::int64_t> tile_lengths_;
  std::map<const ir::Value*, std::optional<Window>> stage_indices_;
};

}  // namespace heddle::plan
