// How kernels with running totals are spread over threads.

#include <algorithm>
#include <cmath>

#include "plan/chooser.hpp"
#include "plan/scans.hpp"

namespace heddle::plan {

/// Large tiles look back seldom, but each item takes registers.
int Chooser::scan_items() {
  constexpr double kWords = 32;
  const bool keeps_a_value = std::ranges::any_of(kernel_.body->ops, [](const ir::Op* op) {
    return op->kind == ir::OpKind::branch && op->results.empty();
  });
  const auto words = static_cast<double>(record_words(kernel_) + (keeps_a_value ? 1 : 0));
  return has_long_loop() ? 2 : cover(kWords / words, 2, 32);
}

void Chooser::choose_for_row_scan() {
  mapping_.strategy = Strategy::scan;
  Spread& row = mapping_.axes[last()];
  const double terms = length(last());
  // A filter's writes are next to each other only if neighbouring threads take neighbouring points.
  const bool writes_in_place = std::ranges::all_of(accesses_.all(), [&](const Access& access) {
    return !access.is_write() || accesses_.is_contiguous(access, indices_[last()]);
  });
  row.run = writes_in_place ? run_along(indices_[last()], *kernel_.body) : 1;
  const int most = std::max(scan_items(), row.run);
  const int turns_of_a_warp = std::max(most / 2 / row.run, 1);

  const bool has_enough_rows = points_ / terms * kWarp >= 2 * context_.busy_threads();
  const bool is_short = terms <= static_cast<double>(kWarp) * turns_of_a_warp * row.run;
  if (is_short || has_enough_rows) {
    row.threads = cover(terms / row.run, 1, kWarp);
    const int turns = static_cast<int>(std::ceil(terms / row.run / row.threads));
    row.items = row.run * std::clamp(turns, 1, turns_of_a_warp);
    row.grid = 1;
    take_several_rows(row.items * bytes_per_point(indices_[last()]));
    return fill_block(kBlock);
  }
  row.threads = kBlock;
  row.items = row.run * cover(terms / row.threads / row.run, 1, most / row.run);
  // A single tile needs no records, and so no kernel that clears them.
  if (longest(indices_[last()]->range) > row.tile()) keep_busy(row);
}

void Chooser::choose_for_column_scan(std::size_t axis) {
  mapping_.strategy = Strategy::scan;
  Spread& column = mapping_.axes[axis];
  const double columns = points_ / length(axis);
  const int most = std::max(scan_items() / 2, 1);
  if (columns >= context_.busy_threads() / 2 || length(axis) <= most) {
    const int items = cover(length(axis), 1, most);
    mapping_.axes[last()].threads = cover(length(last()), 1, kBlock);
    column = {.items = items, .run = items, .grid = 1};
    if (axis > 0)
      mapping_.axes[0].threads =
          cover(length(0), 1, std::min(kBlock / static_cast<int>(mapping_.threads()), 64));
    return;
  }
  const int across = mapping_.axes[last()].threads = cover(length(last()), 1, kWarp);
  column.items = 2 * most;
  column.threads = cover(length(axis) / column.items, 1, kBlock / across);
  if (axis + 2 < indices_.size()) column.threads = std::min(column.threads, 64);
  // Where a row is shorter than a sector, a warp must take neighbouring rows.
  column.run = across >= 8 ? column.items : 1;
}

}  // namespace heddle::plan
