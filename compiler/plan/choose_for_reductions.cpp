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

bool Chooser::all_commute() const {
  return std::ranges::all_of(collectives_, [](const Op* op) { return commutes(*op); });
}

bool Chooser::are_rectangular() const {
  return std::ranges::all_of(collectives_, [&](const Op* op) {
    const ir::Range& range = op->body->indices[0]->range;
    return !is_defined_in(range.start, *kernel_.body) && !is_defined_in(range.end, *kernel_.body);
  });
}

void Chooser::choose_for_reduction() {
  const Op& reduction = **std::ranges::max_element(
      collectives_, {}, [&](const Op* op) { return estimates_.points(*op->body); });
  const Value* index = reduction.body->indices[0];
  const double terms = estimates_.points(*reduction.body);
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
  if (reduction.uses_tensor_cores) {
    choose_for_tensor_cores();
  } else if (indices_.empty() || any_private(index)) {
    choose_for_rows(reduction, terms);
  } else if (are_rectangular() && any_private(indices_[last()])) {
    choose_for_columns(reduction, terms);
  } else if (shares_all_operands && !has_inner_loops && find_contraction(kernel_)) {
    choose_for_contraction(reduction, terms);
  } else if (shares_all_operands && points_ >= context_.busy_threads() / 8) {
    mapping_.lanes.items = has_inner_loops ? 32 : 128;
    mapping_.axes[last()].items = length(last()) < 1024 ? 1 : has_inner_loops ? 2 : 4;
    choose_for_pairs(terms);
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
  if (all_commute()) {
    lanes.run = run_along(index, *reduction.body);
    const double turns = std::min<double>(kBytesInFlight / static_cast<double>(lanes.run * bytes),
                                          terms / lanes.run / 8);
    lanes.items = lanes.run * cover(turns, 1, lanes.run == 1 ? 8 : 4);
  }
  const bool has_few_rows = points_ * kBlock < context_.busy_threads();
  lanes.threads = cover(terms / lanes.items, 1, has_few_rows ? 2 * kBlock : kBlock);
  if (all_commute() && !has_few_rows && trip_count(index->range)) fit_row(reduction, terms);
  if (are_rectangular()) take_several_rows(lanes.items * bytes);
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
  const double items = 1.5 * std::max(kBytesInFlight / widest, lanes.run);
  const int fewest = cover(terms / lanes.run, 1, std::max(128 / (lanes.run * widest), 8));
  lanes.threads = cover(terms / std::min(items, 48.0), std::min(fewest, kWarp),
                        is_used_again ? context_.target.threads_per_block : kBlock);
  lanes.items = lanes.run * static_cast<int>(std::ceil(terms / lanes.run / lanes.threads));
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
void Chooser::choose_for_pairs(double terms) {
  mapping_.strategy = Strategy::contraction;
  fill_block(128);
  split_to_fill_gpu(terms, 1);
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
  const bool can_split = indices_.size() == 2 && terms >= 1024;
  const bool has_many_tiles = points_ >= 0.7 * 128 * 128 * context_.target.multiprocessors;
  const int side = words == 1 && (has_many_tiles || can_split) ? 8 : words <= 4 ? 4 : 2;
  const bool is_thin = std::min(length(last()), length(last() - 1)) <= kThinAxis;
  const std::size_t shorter = length(last()) < length(last() - 1) ? last() : last() - 1;
  for (const std::size_t axis : {last() - 1, last()}) {
    Spread& spread = mapping_.axes[axis];
    if (is_thin && axis == shorter) {
      spread.items = cover(length(axis), 1, 2 * side);
    } else {
      spread.threads = is_thin ? cover(length(axis), kWarp, 128) : 16;
      spread.items = cover(length(axis) / spread.threads, 1, is_thin ? 2 : side);
    }
    spread.run = run_in_stages(reduction, axis, spread.items);
  }
  mapping_.lanes.items = 16;
  split_to_fill_gpu(terms, 1);
}

/// The hardware's layout of the totals: four threads across take pairs of columns in turn, and
/// eight threads down take rows in turn.
void Chooser::choose_for_tensor_cores() {
  mapping_.strategy = Strategy::tensor_cores;
  const DeviceLimits& target = context_.target;
  const bool has_warpgroups = target.capability == 90;
  const bool is_wide =
      has_warpgroups && length(last()) > 128 && points_ >= 0.7 * 128 * 256 * target.multiprocessors;
  mapping_.axes[last()] = {.threads = 4, .items = is_wide ? 64 : 32, .run = 2};
  mapping_.axes[last() - 1] = {
      .threads = has_warpgroups ? 64 : 32, .items = has_warpgroups ? 2 : 4, .group = 8};
}

/// Splits the terms into parts, each a block's, if the results alone give too few blocks.
void Chooser::split_to_fill_gpu(double terms, int waves) {
  const bool writes_rows =
      std::ranges::any_of(collectives_, [](const Op* op) { return op->results.empty(); });
  if (indices_.size() > 2 || !has_known_ranges(*kernel_.body) || writes_rows) return;
  double blocks = 1;
  for (std::size_t axis = 0; axis < indices_.size(); ++axis)
    blocks *=
        std::max(std::ceil(length(axis) / static_cast<double>(mapping_.axes[axis].tile())), 1.0);
  const double room = resident_grid();
  const double parts = std::floor(
      std::min(room * waves / blocks, terms / static_cast<double>(mapping_.lanes.tile()) / 2));
  if (blocks * 2 <= room && parts >= 4) mapping_.lanes.grid = static_cast<std::int64_t>(parts);
}

}  // namespace heddle::plan
