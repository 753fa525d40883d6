// How kernels with collective reductions are spread over threads.

#include <algorithm>
#include <cmath>
#include <numeric>

#include "plan/chooser.hpp"
#include "plan/contraction.hpp"
#include "plan/resources.hpp"

namespace heddle::plan {

using ir::Op;
using ir::Value;

namespace {

bool depends_on_parameter(const Value* value) {
  return value->is_size_expression && value->op != nullptr &&
         (value->op->kind == ir::OpKind::parameter ||
          std::ranges::any_of(value->op->operands, depends_on_parameter));
}

}  // namespace

bool can_split(const Op& kernel, const Mapping& mapping) {
  const bool has_room = mapping.axes.size() < kGridDimensions ||
                        (mapping.axes[0].tile() == 1 && mapping.axes[0].grid == 0);
  return has_room && has_known_ranges(*kernel.body);
}

bool Chooser::all_commute() const {
  return std::ranges::all_of(collectives_, [](const Op* op) { return commutes(*op); });
}

bool Chooser::are_rectangular() const {
  return std::ranges::all_of(collectives_, [&](const Op* op) {
    const ir::Range& range = op->body->indices[0]->range;
    return !is_defined_in(range.start, *kernel_.body) && !is_defined_in(range.end, *kernel_.body);
  });
}

/// Ranges that are read from an array most likely divide what they index among the points.
double Chooser::count_terms(const Op& reduction) {
  const Value* index = reduction.body->indices[0];
  if (!estimates_.of(index->range.start) && !estimates_.of(index->range.end)) {
    for (const Access& access : streams_along(index)) {
      if (access.array->rank() == 1 && !access.is_write())
        return std::clamp(divide_among(estimates_.elements(access.array), points_), 4.0, 0x1p20);
    }
  }
  // Likewise, a parameter that bounds a subscript most likely takes in much of its axis.
  if (depends_on_parameter(index->range.end)) {
    for (const Access& access : accesses_.all()) {
      const auto term = std::ranges::find(access.address, index, &AddressTerm::subscript);
      if (term != access.address.end())
        return estimates_.of(access.array->shape[term->last_axis]).value_or(1);
    }
  }
  return estimates_.points(*reduction.body);
}

/// The axis along which a reduction's terms slide, as in `x[i + k]`, if all large operands do so.
std::optional<std::size_t> Chooser::sliding_axis(const Value* index) {
  std::optional<std::size_t> found;
  for (const Access& access : accesses_.all()) {
    if (access.is_write() || !accesses_.varies(access, index) || !accesses_.is_private(access))
      continue;
    const auto axis = std::ranges::find_if(indices_, [&](const Value* own) {
      return std::ranges::any_of(access.address, [&](const AddressTerm& term) {
        return slides(term.subscript, index, own);
      });
    });
    if (axis == indices_.end()) return std::nullopt;
    found = axis - indices_.begin();
  }
  return found;
}

/// A thread takes a run of results along the axis, so that each element that it reads from the
/// stage serves several. Along the last axis, an odd run avoids bank conflicts.
void Chooser::choose_for_window(const Op& reduction, std::size_t axis) {
  constexpr double kTermsInAStep = 64;
  mapping_.strategy = Strategy::contraction;
  double inner_terms = 2;
  for (const Op* op : reduction.body->ops) {
    if (op->kind == ir::OpKind::reduce)
      inner_terms = std::max(inner_terms, estimates_.points(*op->body));
  }
  mapping_.lanes.items = cover(kTermsInAStep / inner_terms, 1, 32);
  const bool has_many_points = points_ >= 4 * context_.busy_threads();
  Spread& spread = mapping_.axes[axis];
  spread.items = spread.run = (has_many_points ? 8 : 4) - (axis == last() ? 1 : 0);
  if (axis != last()) mapping_.axes[last()].threads = cover(length(last()), 1, 2 * kWarp);
  fill_block(axis == last() ? kBlock / 2 : kBlock);
}

void Chooser::choose_for_reduction() {
  const Op& reduction = **std::ranges::max_element(
      collectives_, {}, [&](const Op* op) { return estimates_.points(*op->body); });
  const Value* index = reduction.body->indices[0];
  const double terms = count_terms(reduction);
  const auto any_private = [&](const Value* along) {
    return std::ranges::any_of(accesses_.all(), [&](const Access& access) {
      return !access.is_write() && accesses_.varies(access, index) &&
             accesses_.is_private(access) &&
             (along == nullptr || accesses_.is_contiguous(access, along));
    });
  };
  const bool shares_all_operands = are_rectangular() && !any_private(nullptr);
  const bool has_inner_loops = contains(*reduction.body, [](const Op& inner) {
    return inner.body != nullptr && inner.kind != ir::OpKind::branch;
  });
  const std::optional<std::size_t> window_axis = sliding_axis(index);
  if (reduction.uses_tensor_cores) {
    choose_for_tensor_cores();
  } else if (window_axis && are_rectangular() && points_ >= context_.busy_threads() / 2) {
    choose_for_window(reduction, *window_axis);
  } else if (indices_.empty() || any_private(index)) {
    choose_for_rows(reduction, terms);
  } else if (are_rectangular() && any_private(indices_[last()])) {
    choose_for_columns(reduction, terms);
  } else if (shares_all_operands && !has_inner_loops && find_contraction(kernel_)) {
    choose_for_contraction(reduction, terms);
  } else if (shares_all_operands && points_ >= context_.busy_threads() / 8) {
    choose_for_pairs(reduction, terms, has_inner_loops);
  } else if (points_ < context_.busy_threads()) {
    choose_for_rows(reduction, terms);
  } else {
    mapping_.strategy = Strategy::thread_reduction;
    fill_block(kBlock);
  }
}

/// Neighbouring threads take neighbouring terms.
void Chooser::choose_for_rows(const Op& reduction, double terms) {
  const Value* index = reduction.body->indices[0];
  Spread& lanes = mapping_.lanes;
  mapping_.lanes_first = true;
  mapping_.strategy = indices_.empty() ? Strategy::full_reduction : Strategy::row_reduction;
  const int bytes = bytes_per_point(index);
  if (!are_rectangular()) {
    // Rows of all lengths keep the most threads busy with one term each.
    lanes.threads = cover(
        terms, 2, points_ * kWarp < context_.busy_threads() || terms > 8 * kBlock ? kBlock : kWarp);
    lanes.items = all_commute() ? cover(terms / lanes.threads / 2, 1, 4) : 1;
    fill_block(2 * kBlock);
    return split_to_fill_gpu(terms, 8);
  }
  const bool has_long_terms = contains(
      *reduction.body, [](const Op& op) { return op.kind == ir::OpKind::loop || is_long(op); });
  if (all_commute() && !has_long_terms) {
    lanes.run = run_along(index, *reduction.body);
    const double turns = std::min<double>(kBytesInFlight / static_cast<double>(lanes.run * bytes),
                                          terms / lanes.run / 8);
    lanes.items = lanes.run * cover(turns, 1, lanes.run == 1 ? 8 : 4);
  }
  const bool has_few_rows = points_ * kBlock < context_.busy_threads();
  lanes.threads = cover(terms / lanes.items, 1, has_few_rows ? 2 * kBlock : kBlock);
  if (all_commute() && !has_long_terms && !has_few_rows && trip_count(index->range))
    fit_row(reduction, terms);
  take_several_rows(lanes.items * bytes);
  fill_block(kBlock);
  split_to_fill_gpu(terms, 8);
}

/// Covers a row of known length in one step, which leaves no slow tail and lets threads keep it.
void Chooser::fit_row(const Op& reduction, double terms) {
  constexpr double kLongestSingleUse = 8192;
  Spread& lanes = mapping_.lanes;
  int widest = 1;
  for (const Access& access : streams_along(reduction.body->indices[0]))
    widest = std::max(widest, size_of(access.array->type));
  const bool is_used_again = collectives_.size() > 1;
  if (is_used_again ? terms * widest > context_.target.shared_per_block : terms > kLongestSingleUse)
    return;
  // A row that is a little longer than a power of two gets more items, not twice the threads.
  const double items =
      1.5 * std::max(kBytesInFlight / (is_used_again ? std::max(widest, 4) : widest), lanes.run);
  const int fewest = cover(terms / lanes.run, 1, std::max(128 / (lanes.run * widest), 8));
  // Half the largest block has registers for more of a row than all of it.
  constexpr double kLongestRowInRegisters = 2 * kBlock * 100;
  const int most = !is_used_again                    ? kBlock
                   : terms <= kLongestRowInRegisters ? 2 * kBlock
                                                     : context_.target.threads_per_block;
  lanes.threads = cover(terms / std::min(items, 48.0), std::min(fewest, kWarp), most);
  lanes.items = lanes.run * turns_to_cover(terms, lanes);
}

/// Where a thread's part of one row is too little to keep memory busy.
void Chooser::take_several_rows(double bytes_of_one) {
  const std::size_t rows = indices_.size() - (mapping_.strategy == Strategy::scan ? 1 : 0);
  if (rows == 0 || mapping_.threads() > kWarp) return;
  Spread& spread = mapping_.axes[rows - 1];
  spread.items = cover(std::min(kBytesInFlight / bytes_of_one / 1.5, length(rows - 1) / 8), 1, 8);
  keep_busy(spread);
}

/// Neighbouring threads take neighbouring results, and further rows of threads share the terms.
void Chooser::choose_for_columns(const Op& reduction, double terms) {
  Spread& row = mapping_.axes[last()];
  mapping_.strategy = Strategy::column_reduction;
  row.items = row.run = length(last()) >= kWarp ? run_along(indices_[last()], *reduction.body) : 1;
  const double bytes = row.run * bytes_per_point(reduction.body->indices[0]);
  mapping_.lanes.items =
      all_commute() ? cover(std::min(kBytesInFlight / bytes, terms / 2), 4, 16) : 1;
  if (points_ / row.items >= context_.busy_threads()) return fill_block(kBlock);
  row.threads = cover(length(last()) / row.items, 1, kWarp);
  mapping_.lanes.threads = cover(terms / mapping_.lanes.items, 1, 2 * kBlock / row.threads);
  split_to_fill_gpu(terms, 1);
}

/// All results go through the same terms, which a block stages for them.
void Chooser::choose_for_pairs(const Op& reduction, double terms, bool has_inner_loops) {
  constexpr double kStagedBytes = 16 << 10;
  mapping_.strategy = Strategy::contraction;
  double bytes = 1;
  for (const Access& access : accesses_.all()) {
    if (access.is_write() || !accesses_.varies(access, reduction.body->indices[0])) continue;
    const double elements_of_a_term = divide_among(estimates_.elements(access.array), terms);
    bytes += size_of(access.array->type) * std::max(elements_of_a_term, 1.0);
  }
  const int threads = !has_inner_loops && length(last()) >= 128 * kBlock ? 2 * kBlock : kBlock;
  // Short steps let the parts be nearly equal.
  mapping_.lanes.items = cover(std::min(kStagedBytes / bytes, terms), 8, kBlock);
  mapping_.axes[last()].items = length(last()) < 1024 ? 1 : has_inner_loops ? 2 : 4;
  fill_block(threads);
  split_to_fill_gpu(terms, 4);
}

/// A thread reads four neighbouring elements of a stage at once, if those lie along this axis.
int Chooser::run_in_stages(const Op& reduction, std::size_t axis, int items) {
  const bool is_along_rows = std::ranges::all_of(accesses_.all(), [&](const Access& access) {
    return !is_within(*access.op, reduction) || !accesses_.varies(access, indices_[axis]) ||
           accesses_.is_contiguous(access, indices_[axis]);
  });
  return is_along_rows ? std::gcd(items, 4) : 1;
}

/// Each operand is shared by many results, so a thread takes a patch of them and reuses what it
/// reads.
void Chooser::choose_for_contraction(const Op& reduction, double terms) {
  mapping_.strategy = Strategy::contraction;
  int words = 0;
  for (const Op* op : collectives_) words += words_of(op->results);
  const bool folds = fold_of(kernel_) != nullptr;
  const double tiles =
      std::max(points_ / (128 * 128), folds ? divide_among(points_, length(last())) / 64 : 0);
  const bool may_split = terms >= 1024 && !folds;
  const bool has_many_tiles = tiles >= 0.7 * context_.target.multiprocessors;
  const int side = words == 1 && (has_many_tiles || may_split) ? 8 : words <= 4 ? 4 : 2;
  Spread& rows = mapping_.axes[last() - 1];
  Spread& columns = mapping_.axes[last()];
  const auto spread = [&](std::size_t axis, int threads, int most_items) {
    const int items = cover(length(axis) / threads, 1, most_items);
    return Spread{.threads = threads, .items = items, .run = run_in_stages(reduction, axis, items)};
  };
  if (length(last()) <= kThinAxis && length(last()) < length(last() - 1)) {
    columns = spread(last(), 1, 2 * side);
    rows = spread(last() - 1, cover(length(last() - 1), kWarp, 2 * kWarp), 1);
    mapping_.lanes.items = cover(terms, 32, 64);
  } else if (length(last() - 1) <= kThinAxis) {
    rows = spread(last() - 1, 1, 2 * side);
    columns = spread(last(), cover(length(last()), kWarp, 128), side / 2);
    mapping_.lanes.items = 8;
    // The parts have many rows each, so that joining them is no small job.
    return split_to_fill_gpu(terms, 0.5);
  } else {
    rows = spread(last() - 1, 16, side);
    columns = spread(last(), 16, side);
    // Reading along the terms, computing a stage or folding takes more registers, which only a
    // smaller block has.
    const bool reads_along_terms =
        rows.run == 1 || columns.run == 1 || contains(kernel_, is_stage_definition);
    if ((reads_along_terms || folds) && side == 8) rows = spread(last() - 1, 8, side);
    mapping_.lanes.items = reads_along_terms || terms < 256 || collectives_.size() > 1 ? 16 : 32;
  }
  split_to_fill_gpu(terms, 1);
}

/// The hardware's layout of the totals: four threads across take pairs of columns in turn, and
/// eight threads down take rows in turn.
void Chooser::choose_for_tensor_cores() {
  mapping_.strategy = Strategy::tensor_cores;
  const DeviceLimits& target = context_.target;
  const bool has_warpgroups = target.capability == 90;
  const bool is_wide = has_warpgroups && !divides_columns(kernel_) && length(last()) > 128 &&
                       points_ >= 0.7 * 128 * 256 * target.multiprocessors;
  mapping_.axes[last()] = {.threads = 4, .items = is_wide ? 64 : 32, .run = 2};
  mapping_.axes[last() - 1] = {
      .threads = has_warpgroups ? 64 : 32, .items = has_warpgroups ? 2 : 4, .group = 8};
}

/// A block folds all the columns of its rows, unless the rows alone give too few blocks.
void Chooser::split_fold() {
  Spread& columns = mapping_.axes[last()];
  double blocks = 1;
  for (std::size_t axis = 0; axis < last(); ++axis) blocks *= tiles_along(axis);
  const double room =
      mapping_.strategy == Strategy::tensor_cores
          ? std::min(resident_grid(), 1.0 * kMostProductBlocks * context_.target.multiprocessors)
          : resident_grid();
  columns.grid = 1;
  if (blocks >= room || !can_split(kernel_, mapping_)) return;
  // The blocks go in waves, and a wave takes as long as a part: its tiles, and about one to finish.
  const auto time_with = [&](double parts) {
    return std::ceil(blocks * parts / room) * (std::ceil(tiles_along(last()) / parts) + 1);
  };
  for (int parts = 2; parts <= std::min(tiles_along(last()), 4 * room / blocks); ++parts) {
    if (time_with(parts) < time_with(static_cast<double>(columns.grid))) columns.grid = parts;
  }
}

/// Splits the terms into parts, each a block's, if the results alone give too few blocks.
void Chooser::split_to_fill_gpu(double terms, double waves) {
  const bool writes_rows =
      std::ranges::any_of(collectives_, [](const Op* op) { return op->results.empty(); });
  if (!can_split(kernel_, mapping_) || writes_rows || fold_of(kernel_) != nullptr) return;
  double blocks = 1;
  for (std::size_t axis = 0; axis < indices_.size(); ++axis) blocks *= tiles_along(axis);
  const double room = resident_grid();
  const double most_parts = terms / static_cast<double>(mapping_.lanes.tile()) / 2;
  // Where arithmetic sets the pace, a last wave that is partly empty takes as long as a full one.
  const bool needs_whole_waves = mapping_.strategy == Strategy::contraction;
  while (needs_whole_waves && waves > 1 && room * waves / blocks > most_parts) waves /= 2;
  const double parts = std::floor(std::min(room * waves / blocks, most_parts));
  if (blocks * 2 <= room && parts >= 4) mapping_.lanes.grid = static_cast<std::int64_t>(parts);
}

}  // namespace heddle::plan
