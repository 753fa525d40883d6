// How kernels with running totals are spread over threads.

#include <algorithm>

#include "plan/chooser.hpp"
#include "plan/scans.hpp"

namespace heddle::plan {

/// Large tiles look back seldom, but each item takes registers.
int Chooser::scan_items() {
  constexpr double kWords = 64;
  return has_long_loop() ? 2 : cover(kWords / scan_words(kernel_) / 1.5, 2, 64);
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
  const int turns_of_a_warp = std::max(std::min(most / 2, 16) / row.run, 1);

  const bool has_enough_rows = divide_among(points_, terms) * kWarp >= 2 * context_.busy_threads();
  const bool is_short = terms <= static_cast<double>(kWarp) * turns_of_a_warp * row.run;
  if (is_short || has_enough_rows) {
    row.threads = cover(terms / row.run, 1, kWarp);
    row.items = row.run * std::min(turns_to_cover(terms, row), turns_of_a_warp);
    row.grid = 1;
    take_several_rows(row.items * bytes_per_point(indices_[last()]));
    return fill_block(kBlock);
  }
  // Without runs, each item also takes its own address and shuffles. A filter's votes are cheaper.
  const int turns = writes_in_place ? std::min(most / row.run, 32) : most * 5 / 4;
  row.threads =
      most > 32 && row.run > 1 && points_ > 128 * context_.busy_threads() ? kBlock / 2 : kBlock;
  // A single tile needs no records, and so no kernel that clears them.
  const auto most_terms = static_cast<double>(longest(indices_[last()]->range));
  const bool is_one_tile = most_terms <= row.threads * row.run * turns;
  const double tile =
      is_one_tile ? most_terms : std::min(terms, points_ / context_.target.multiprocessors);
  row.items = row.run * cover(tile / row.threads / row.run, 1, turns);
}

void Chooser::choose_for_column_scan(std::size_t axis) {
  mapping_.strategy = Strategy::scan;
  Spread& column = mapping_.axes[axis];
  const double columns = divide_among(points_, length(axis));
  const int most = std::clamp(scan_items() / 2, 1, 16);
  if (columns >= context_.busy_threads() / 2 || length(axis) <= most) {
    const int items = cover(length(axis), 1, most);
    mapping_.axes[last()].threads = cover(length(last()), 1, kBlock);
    column = {.items = items, .run = items, .grid = 1};
    if (axis > 0)
      mapping_.axes[0].threads =
          cover(length(0), 1, std::min(kBlock / static_cast<int>(mapping_.threads()), 64));
    return;
  }
  const int across = mapping_.axes[last()].threads =
      cover(length(last()), 1, length(last()) > 4 * kWarp ? 4 * kWarp : kWarp);
  column.items = 2 * most;
  column.threads = cover(length(axis) / column.items, 1, std::max(kBlock / across, 4));
  if (axis + 2 < indices_.size()) column.threads = std::min(column.threads, 64);
  // Where a row is shorter than a sector, a warp must take neighbouring rows.
  column.run = across >= 8 ? column.items : 1;
}

}  // namespace heddle::plan
