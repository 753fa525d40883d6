#include "plan/bins.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "plan/requests.hpp"
#include "plan/scans.hpp"

namespace heddle::plan {
namespace {

using ir::Op;
using ir::Value;

/// The kernel's axis, if a subscript is its index shifted by what the host knows.
std::optional<std::size_t> axis_followed_by(const Value* subscript, const Op& kernel) {
  const auto is_from_host = [&](const ir::Affine::Term& term) {
    return !is_defined_in(term.atom, *kernel.body);
  };
  for (std::size_t axis = 0; axis < kernel.body->indices.size(); ++axis) {
    const ir::Affine shift = subscript->form - ir::Affine::of_atom(kernel.body->indices[axis]);
    if (std::ranges::all_of(shift.terms, is_from_host)) return axis;
  }
  return std::nullopt;
}

/// The axes of the target that can follow the tile.
BinChoice find_followers(const Op& kernel, const KernelAccesses& accesses) {
  BinChoice choice{BinAxes(kernel.result()->shape.size())};
  if (std::ranges::count_if(accesses.all(), &Access::is_write) != 1) return choice;
  const ir::Values subscripts =
      std::ranges::find_if(accesses.all(), &Access::is_write)->op->subscripts();
  for (std::size_t at = 0; at < subscripts.size(); ++at) {
    const std::optional<std::size_t> axis = axis_followed_by(subscripts[at], kernel);
    if (axis && !choice.follows(*axis)) choice.axes[at] = axis;
  }
  return choice;
}

/// The extents of the target that a block holds all of.
ir::Values whole_extents(const Op& kernel, const BinAxes& axes) {
  ir::Values extents;
  for (std::size_t at = 0; at < axes.size(); ++at) {
    if (!axes[at]) extents.push_back(kernel.result()->shape[at]);
  }
  return extents;
}

/// The product of the extents' least or greatest values.
double bound_of(const ir::Values& extents, ir::Wide ir::Interval::* bound) {
  double product = 1;
  for (const Value* extent : extents)
    product *= static_cast<double>(std::max<ir::Wide>(extent->interval.*bound, 0));
  return product;
}

void count_work(BinChoice& choice, const Op& kernel, Estimates& estimates) {
  // An extent that may be anything is taken to be short, since a long one only turns the bins off.
  constexpr double kTypicalBins = 256;
  for (const Value* extent : whole_extents(kernel, choice.axes)) {
    const double likely = std::max(static_cast<double>(extent->interval.least), kTypicalBins);
    choice.bins *= std::min(estimates.of(extent).value_or(likely), likely);
  }
  for (std::size_t axis = 0; axis < kernel.body->indices.size(); ++axis) {
    if (!choice.follows(axis))
      choice.updates *= estimates.length(kernel.body->indices[axis]->range);
  }
}

/// Whether the target grows with the number of updates, as in `y[order[i]] += x[i]`.
bool grows_with_updates(const Op& kernel, const BinAxes& axes) {
  return std::ranges::any_of(whole_extents(kernel, axes), [&](const Value* extent) {
    return !extent->constant && std::ranges::any_of(kernel.body->indices, [&](const Value* index) {
      return (index->range.end->form - extent->form).is_constant();
    });
  });
}

/// Each block clears and merges its bins, which must be little beside its share of the updates.
bool pays(const BinChoice& choice, const Op& kernel, Estimates& estimates,
          const DeviceLimits& target) {
  constexpr double kFewestUpdates = 32;
  return choice.bins * size_of(kernel.result()->type) <= kMostBinBytes &&
         choice.updates >= std::max(2 * choice.bins, kFewestUpdates) &&
         estimates.points(*kernel.body) >= choice.bins * target.multiprocessors &&
         !grows_with_updates(kernel, choice.axes);
}

/// 64-bit atomics on shared memory are slow, so a block counts in 32 bits if it cannot overflow.
DType bin_type(const Kernel& kernel, const KernelAccesses& accesses) {
  const Op& op = *kernel.op;
  const DType type = op.result()->type;
  if (type != DType::i64 || op.mode != ir::WriteMode::add) return type;
  double most = 1;
  for (std::size_t axis = 0; axis < kernel.mapping.axes.size(); ++axis) {
    if (is_followed(kernel.mapping.bin_axes, axis)) continue;
    const Spread& spread = kernel.mapping.axes[axis];
    const auto length = static_cast<double>(longest(op.body->indices[axis]->range));
    const std::int64_t blocks = spread.grid > 0 ? spread.grid : kLargestGridYZ;
    most *= length / static_cast<double>(blocks) + static_cast<double>(spread.tile());
  }
  const auto write = std::ranges::find_if(accesses.all(), &Access::is_write);
  if (write == accesses.all().end() ||
      contains(op, [](const Op& inner) { return inner.kind == ir::OpKind::loop; }))
    return type;
  const ir::Interval& step = write->op->operands[0]->interval;
  return most * static_cast<double>(std::max(step.most, -step.least)) < 2e9 ? DType::i32 : type;
}

/// Whether the least box that the launch can need takes more room than bins should.
bool is_too_large(const Kernel& kernel, DType type) {
  const BinAxes& axes = kernel.mapping.bin_axes;
  const double bins =
      std::max(bound_of(whole_extents(*kernel.op, axes), &ir::Interval::least), 1.0);
  return bins * static_cast<double>(followed_points(axes, kernel.mapping)) * size_of(type) >
         kMostBinBytes;
}

/// Following a tile gains nothing along an axis that is no longer. And where bins must be had for a
/// tile that is too large, a symbolic target may still turn out small.
void settle_axes(Kernel& kernel, bool is_asked_for) {
  const Value* target = kernel.op->result();
  BinAxes& axes = kernel.mapping.bin_axes;
  for (std::size_t at = 0; at < axes.size(); ++at) {
    const std::optional<std::size_t> axis = axes[at];
    if (axis && target->shape[at]->interval.most <= kernel.mapping.axes[*axis].tile())
      axes[at].reset();
  }
  if (is_asked_for && !ir::constant_count(target->shape) && is_too_large(kernel, target->type) &&
      followed_points(axes, kernel.mapping) > 1)
    std::ranges::fill(axes, std::nullopt);
}

/// Bins that the schedule asks for are never turned off.
Requirement require_room(const ir::Directive& line, const ir::Values& extents, std::int64_t room,
                         bool follows_tile) {
  const std::string end = fmt::format(
      " elements{}, but a block has room for {} bins; fix the size, or place it 'global'",
      follows_tile ? " in each of its histograms" : "", room);
  return {extents, room, {line.location, {fmt::format("'{}' has ", line.subject), end}}};
}

}  // namespace

bool is_followed(const BinAxes& axes, std::size_t kernel_axis) {
  return std::ranges::count(axes, std::optional(kernel_axis)) > 0;
}

std::optional<BinChoice> choose_bins(const Op& kernel, const Mapping& mapping,
                                     const KernelAccesses& accesses, Estimates& estimates,
                                     const Context& context) {
  if (kernel.mode < ir::WriteMode::add || kernel.results.empty() || kernel.body->indices.empty())
    return std::nullopt;
  const Value* target = kernel.result();
  const Placement placement = placement_of(target);
  const bool is_asked_for = placement.has(ir::Space::shared);
  if (!is_asked_for && !placement.leaves_reads_open()) return std::nullopt;

  BinChoice whole{BinAxes(target->shape.size())};
  BinChoice by_tile =
      mapping.collectives.empty() && !scan_axis(kernel) ? find_followers(kernel, accesses) : whole;
  count_work(whole, kernel, estimates);
  count_work(by_tile, kernel, estimates);
  const bool whole_fits =
      bound_of(target->shape, &ir::Interval::most) * size_of(target->type) <= kMostBinBytes;
  if (whole_fits) whole.bins = estimates.elements(target);
  if (whole_fits && (is_asked_for || pays(whole, kernel, estimates, context.target))) return whole;
  if (!is_asked_for && !pays(by_tile, kernel, estimates, context.target)) return std::nullopt;
  // Bins that must hold a symbolic extent leave all their room to it.
  if (is_asked_for && !ir::constant_count(whole_extents(kernel, by_tile.axes)))
    by_tile.bins = static_cast<double>(kMostBinBytes) / size_of(target->type);
  return by_tile;
}

std::int64_t followed_points(const BinAxes& axes, const Mapping& mapping) {
  std::int64_t points = 1;
  for (const std::optional<std::size_t>& axis : axes)
    points *= axis ? mapping.axes[*axis].tile() : 1;
  return points;
}

void plan_bins(Kernel& kernel, const KernelAccesses& accesses) {
  Mapping& mapping = kernel.mapping;
  if (mapping.strategy != Strategy::private_bins || mapping.step == Mapping::Step::parts) return;
  const Placement placement = placement_of(kernel.op->result());
  const bool is_asked_for = placement.has(ir::Space::shared);
  settle_axes(kernel, is_asked_for);
  const DType type = bin_type(kernel, accesses);
  if (!is_asked_for && is_too_large(kernel, type)) {
    mapping.strategy = Strategy::scatter;
    mapping.bin_axes.clear();
    return;
  }

  const ir::Values extents = whole_extents(*kernel.op, mapping.bin_axes);
  const bool follows_tile = extents.size() < mapping.bin_axes.size();
  const std::int64_t points = followed_points(mapping.bin_axes, mapping);
  const std::int64_t room = kMostBinBytes / size_of(type) / points;
  constexpr double kPastAnyLimit = 1e9;
  const auto most =
      static_cast<std::int64_t>(std::min(bound_of(extents, &ir::Interval::most), kPastAnyLimit));
  const std::int64_t held = ir::constant_count(extents) ? most : std::min(most, room);
  const bool may_overflow = held < most;
  if (may_overflow && is_asked_for)
    kernel.requirements.push_back(require_room(*placement.directive, extents, held, follows_tile));
  kernel.bins = {type, std::max<std::int64_t>(held * points, 1), follows_tile,
                 may_overflow && !is_asked_for,
                 is_asked_for ? placement.reason() : "many updates go to few elements"};
}

}  // namespace heddle::plan
