#include "plan/footprint.hpp"

#include <algorithm>
#include <utility>

#include "ir/facts.hpp"
#include "ir/walk.hpp"

namespace heddle::plan {
namespace {

using ir::Op;
using ir::Value;
using ir::Wide;

constexpr Wide kFarthestOffset = Wide{1} << 24;

bool is_near(Wide offset) { return std::max(offset, -offset) <= kFarthestOffset; }

/// Adds `coefficient` times the span from `low` to `high`; gives false if that grows too far.
template <class Span>
bool add_span(Span& span, Wide coefficient, Wide low, Wide high) {
  const Wide new_low = span.low + std::min(coefficient * low, coefficient * high);
  const Wide new_high = span.high + std::max(coefficient * low, coefficient * high);
  span.low = static_cast<std::int64_t>(new_low);
  span.high = static_cast<std::int64_t>(new_high);
  return is_near(new_low) && is_near(new_high);
}

}  // namespace

std::optional<Offsets> take_out_indices(const ir::Affine& form,
                                        const std::function<bool(const Value*)>& is_inner) {
  Offsets offsets{form};
  while (offsets.rest.is_tame()) {
    const auto& terms = offsets.rest.terms;
    const auto inner = std::find_if(terms.rbegin(), terms.rend(), [&](const auto& term) {
      return term.atom->is_index() && is_inner(term.atom);
    });
    if (inner == terms.rend()) {
      const Wide constant = std::exchange(offsets.rest.constant, 0);
      return add_span(offsets, 1, constant, constant) ? std::optional(offsets) : std::nullopt;
    }
    const auto [index, coefficient] = *inner;
    const std::optional<std::int64_t> length = trip_count(index->range);
    if (!length || !add_span(offsets, coefficient, 0, std::max<std::int64_t>(*length - 1, 0)))
      break;
    offsets.rest = offsets.rest.substitute(index, index->range.start->form);
  }
  return std::nullopt;
}

UniformValues::UniformValues(const Op& kernel, const Mapping& mapping) : body_(*kernel.body) {
  for (std::size_t axis = 0; axis < mapping.axes.size(); ++axis) {
    if (mapping.axes[axis].tile() == 1) own_.insert(body_.indices[axis]);
  }
  const auto is_uniform = [&](const Value* value) { return contains(value); };
  for (const Op* op : body_.ops) {
    if (op->kind == ir::OpKind::primitive && std::ranges::all_of(op->operands, is_uniform))
      own_.insert(op->result());
  }
}

Footprints::Footprints(const Op& kernel, const Mapping& mapping, bool of_thread)
    : kernel_(kernel), mapping_(mapping), uniform_(kernel, mapping) {
  const auto length_of = [&](const Spread& spread) {
    return of_thread ? spread.span() : spread.tile();
  };
  for (std::size_t axis = 0; axis < mapping.axes.size(); ++axis) {
    tile_lengths_[kernel.body->indices[axis]] = length_of(mapping.axes[axis]);
  }
  for (const Op* reduction : mapping.collectives) {
    const Value* index = reduction->body->indices[0];
    // A block's threads wait for each other at each step, so they must all take as many.
    const bool goes_in_steps = (commutes(*reduction) || mapping.lanes.threads == 1) &&
                               uniform_.contains(index->range.start) &&
                               uniform_.contains(index->range.end);
    if (goes_in_steps) tile_lengths_[index] = length_of(mapping.lanes);
  }
}

std::optional<Offsets> Footprints::offsets_of(const Value* subscript) const {
  return take_out_indices(subscript->form, [&](const Value* index) {
    return is_defined_in(index, *kernel_.body) && !tile_lengths_.contains(index) &&
           !stage_indices_.contains(index);
  });
}

std::optional<Window> Footprints::window_of(const Value* subscript) const {
  const std::optional<Offsets> offsets = offsets_of(subscript);
  return offsets ? window_of(*offsets) : std::nullopt;
}

std::optional<Window> Footprints::window_of(const Offsets& offsets) const {
  Window window{.low = offsets.low, .high = offsets.high};
  for (const auto& [atom, coefficient] : offsets.rest.terms) {
    const std::optional<Window> part = window_of_atom(atom);
    if (!part || !add_span(window, coefficient, part->low, part->high)) return std::nullopt;
    window.base = window.base + part->base * coefficient;
    if (!window.base.is_tame()) return std::nullopt;
  }
  return window;
}

std::optional<Window> Footprints::window_of_atom(Value* atom) const {
  if (const auto stage = stage_indices_.find(atom); stage != stage_indices_.end())
    return stage->second;
  if (tile_lengths_.contains(atom) || uniform_.contains(atom))
    return Window{ir::Affine::of_atom(atom)};
  if (atom->op != nullptr && atom->op->kind == ir::OpKind::border)
    return window_of_border(*atom->op);
  return std::nullopt;
}

/// Clamping moves an index towards any point inside the axis, and folding takes it no farther
/// from one than it was.
std::optional<Window> Footprints::window_of_border(const Op& border) const {
  std::optional<Offsets> offsets = offsets_of(border.operands[0]);
  if (!offsets || border.border == ir::Border::wrap) return std::nullopt;
  ir::Facts facts;
  const ir::Affine& pivot = offsets->rest;
  for (const Value* index : kernel_.body->indices)
    facts.assume_nonnegative(index->range.end->form - index->range.start->form - 1);
  if (!facts.proves_nonnegative(pivot) ||
      !facts.proves_nonnegative(border.operands[1]->form - pivot - 1))
    return std::nullopt;
  const std::int64_t reach = std::max({offsets->high, -offsets->low, std::int64_t{0}});
  const bool clamps = border.border == ir::Border::clamp;
  offsets->low = clamps ? std::min<std::int64_t>(offsets->low, 0) : -reach;
  offsets->high = clamps ? std::max<std::int64_t>(offsets->high, 0) : reach;
  return window_of(*offsets);
}

std::int64_t Footprints::size_of(const Window& window) const {
  Wide size = window.high - window.low + 1;
  for (const auto& [atom, coefficient] : window.base.terms) {
    const auto tile = tile_lengths_.find(atom);
    if (tile != tile_lengths_.end())
      size += std::max(coefficient, -coefficient) * (tile->second - 1);
  }
  return static_cast<std::int64_t>(std::min(size, Wide{1} << 40));
}

const Op* Footprints::reduction_of(const Window& window) const {
  for (const Op* reduction : mapping_.collectives) {
    if (window.base.coefficient_of(reduction->body->indices[0]) != 0) return reduction;
  }
  return nullptr;
}

}  // namespace heddle::plan
