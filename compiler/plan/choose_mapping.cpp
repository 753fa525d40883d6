// How kernels without collective reductions are spread over threads.

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "plan/chooser.hpp"
#include "plan/contraction.hpp"
#include "plan/resources.hpp"
#include "plan/scans.hpp"

namespace heddle::plan {

using ir::Op;
using ir::Value;

int cover(double count, int least, int most) {
  const auto wanted =
      static_cast<unsigned>(std::clamp(std::ceil(count), 1.0, static_cast<double>(most)));
  return std::clamp(static_cast<int>(std::bit_ceil(wanted)), least, most);
}

int turns_to_cover(double terms, const Spread& spread) {
  return std::max(static_cast<int>(std::ceil(terms / spread.run / spread.threads)), 1);
}

Chooser::Chooser(const Op& kernel, const std::vector<const Op*>& collectives, Estimates& estimates,
                 const Context& context)
    : kernel_(kernel),
      indices_(kernel.body->indices),
      collectives_(collectives),
      estimates_(estimates),
      context_(context),
      accesses_(kernel),
      points_(estimates.points(*kernel.body)) {
  mapping_.axes.resize(indices_.size());
  mapping_.collectives = collectives;
}

Mapping Chooser::choose() {
  const std::optional<BinChoice> bins =
      choose_bins(kernel_, mapping_, accesses_, estimates_, context_);
  if (bins) mapping_.bin_axes = bins->axes;
  if (const std::optional<std::size_t> scanned = scan_axis(kernel_)) {
    scanned == last() ? choose_for_row_scan() : choose_for_column_scan(*scanned);
  } else if (!collectives_.empty()) {
    choose_for_reduction();
  } else if (indices_.empty()) {
    mapping_.strategy = Strategy::single_thread;
  } else if (const auto permutation = find_permutation(kernel_, estimates_)) {
    choose_for_transpose(*permutation);
  } else if (!has_long_loop() && accesses_.reads_neighbourhood()) {
    choose_for_stencil();
  } else {
    choose_for_map();
  }
  if (fold_of(kernel_) != nullptr) split_fold();
  if (bins) choose_for_bins(*bins);
  return mapping_;
}

double Chooser::tiles_along(std::size_t axis) {
  return std::max(std::ceil(length(axis) / static_cast<double>(mapping_.axes[axis].tile())), 1.0);
}

/// The blocks that the whole GPU holds at once.
double Chooser::resident_grid() const {
  return static_cast<double>(resident_blocks({&kernel_, mapping_}, context_.target)) *
         context_.target.multiprocessors;
}

/// The accesses that follow an index through a large array, rather than gathering or scattering.
std::vector<Access> Chooser::streams_along(const Value* index) {
  std::vector<Access> streams;
  std::ranges::copy_if(accesses_.all(), std::back_inserter(streams), [&](const Access& access) {
    return accesses_.is_contiguous(access, index) && placement_of(access.array).leaves_reads_open();
  });
  return streams;
}

/// As many consecutive values as make the widest element's access 16 bytes, if every stream can.
int Chooser::run_along(const Value* index, const ir::Block& body) {
  const std::vector<Access> streams = streams_along(index);
  int widest = 1;
  for (const Access& access : streams) widest = std::max(widest, size_of(access.array->type));
  for (int run = kWidestAccess / widest; run > 1 && !streams.empty(); run /= 2) {
    const auto can_move = [&](const Access& access) {
      const bool is_direct = access.op->parent == &body || access.op->parent == kernel_.body;
      return is_direct && accesses_.can_move_as_run(access, index, run);
    };
    if (std::ranges::all_of(streams, can_move)) return run;
  }
  return 1;
}

int Chooser::bytes_per_point(const Value* index) {
  int bytes = 0;
  for (const Access& access : accesses_.all()) {
    if (!access.is_write() && accesses_.varies(access, index)) bytes += size_of(access.array->type);
  }
  return std::max(bytes, 1);
}

bool Chooser::has_long_loop() const {
  return contains(*kernel_.body, [](const Op& op) {
    return op.kind == ir::OpKind::loop || (op.kind == ir::OpKind::reduce && is_long(op));
  });
}

/// Gives the threads that the later axes leave to the earlier ones.
void Chooser::fill_block(int threads) {
  for (std::size_t axis = indices_.size(); axis-- > 0;) {
    Spread& spread = mapping_.axes[axis];
    if (mapping_.lanes.threads > 1 && mapping_.thread_dimensions().size() == kGridDimensions)
      return;
    const int room = std::max(threads / static_cast<int>(mapping_.threads()), 1);
    const bool is_third_dimension =
        axis + 3 <= indices_.size() + (mapping_.lanes.threads > 1 ? 1 : 0);
    if (spread.threads == 1 && axis != scan_axis(kernel_))
      spread.threads = cover(length(axis) / spread.items, 1,
                             is_third_dimension ? std::min(room, kLargestBlockZ) : room);
  }
}

/// Halves the items until there are enough threads to fill the GPU.
void Chooser::keep_busy(Spread& spread) {
  const auto threads = [&] {
    double count = points_ * mapping_.lanes.threads;
    for (const Spread& axis : mapping_.axes) count /= axis.items;
    return count;
  };
  while (spread.items > spread.run && threads() < context_.busy_threads()) spread.items /= 2;
}

void Chooser::choose_for_map() {
  Spread& row = mapping_.axes[last()];
  const Value* index = indices_[last()];
  mapping_.strategy = kernel_.mode == ir::WriteMode::update ? Strategy::map : Strategy::scatter;

  if (const auto channels = trip_count(index->range);
      indices_.size() > 1 && channels && *channels <= kMostChannels) {
    row.items = row.run = static_cast<int>(std::max<std::int64_t>(*channels, 1));
  } else if (!has_long_loop()) {
    row.run = run_along(index, *kernel_.body);
    const bool gathers = std::ranges::any_of(accesses_.all(), [&](const Access& access) {
      const bool goes_to_bins = access.is_write() && !mapping_.bin_axes.empty();
      return !goes_to_bins && access.address.size() > 1 && accesses_.varies(access, index) &&
             !accesses_.is_contiguous(access, index);
    });
    if (gathers && indices_.size() > 1) return choose_for_gather();
    const int turns =
        cover(kWidestAccess / static_cast<double>(row.run * bytes_per_point(index)), 1, 4);
    row.items = row.run * std::min(row.run == 1 ? std::max(turns, 4) : turns,
                                   cover(length(last()) / kWarp / row.run, 1, 4));
    keep_busy(row);
  }
  fill_block(kBlock);
}

/// Square tiles keep nearby points near, whichever way their reads run.
void Chooser::choose_for_gather() {
  mapping_.strategy = Strategy::gather;
  mapping_.axes[last()] = {.threads = cover(length(last()), 1, kWarp / 2)};
  mapping_.axes[last() - 1].items = cover(length(last() - 1) / 16, 1, 4);
  keep_busy(mapping_.axes[last() - 1]);
  fill_block(kBlock);
}

/// A thread takes a column, so that one row's reads serve the rows around it from registers.
void Chooser::choose_for_stencil() {
  mapping_.strategy = Strategy::stencil;
  Spread& row = mapping_.axes[last()];
  if (indices_.size() == 1) {
    row.items = 4;
    keep_busy(row);
    return fill_block(kBlock);
  }
  const std::size_t down = column_axis(indices_.size(), indices_[last()]->range.end);
  const bool has_channels = down + 1 < last();
  row.threads = has_channels ? static_cast<int>(std::max(length(last()), 1.0))
                             : cover(length(last()), 1, 128);
  if (has_channels) mapping_.axes[last() - 1].threads = cover(length(last() - 1), 1, 64);
  Spread& column = mapping_.axes[down];
  constexpr double kFewReads = 32;
  // A column should be several times as tall as the halo that it also has to read.
  const bool is_heavy = std::ranges::any_of(accesses_.all(), [&](const Access& access) {
    return accesses_.reads_per_point(access.array) > kFewReads;
  });
  column.items = cover(length(down), 1,
                       accesses_.rows_of_halo() >= kTallHalo ? 32
                       : is_heavy                            ? 8
                                                             : 16);
  keep_busy(column);
  column.run = column.items;
  fill_block(128);
}

/// Few blocks share a box of bins, and each takes many tiles.
void Chooser::choose_for_bins(const BinChoice& bins) {
  constexpr double kWaves = 4;
  constexpr double kUpdatesForABin = 8;
  mapping_.strategy = Strategy::private_bins;
  Spread& row = mapping_.axes[last()];
  if (are_rectangular() && !bins.follows(last())) row.items = std::max(row.items, row.run * 2);
  fit_tile_to_bins(bins);

  double boxes = 1;
  for (std::size_t axis = 0; axis < indices_.size(); ++axis)
    boxes *= bins.follows(axis) ? tiles_along(axis) : 1;
  Kernel trial{&kernel_, mapping_};
  plan_bins(trial, accesses_);
  trial.shared_bytes = shared_bytes_of(trial);
  double sharers = std::max(resident_blocks(trial, context_.target), 1) *
                   static_cast<double>(context_.target.multiprocessors);
  if (boxes > 1) {
    const double worthwhile = divide_among(bins.updates, bins.bins) / kUpdatesForABin;
    sharers = std::min(std::floor(sharers * (boxes * kWaves > sharers ? kWaves : 1) / boxes),
                       std::floor(worthwhile));
  }
  auto left = static_cast<std::int64_t>(std::max(sharers, 1.0));
  for (std::size_t axis = indices_.size(); axis-- > 0;) {
    if (bins.follows(axis)) continue;
    Spread& spread = mapping_.axes[axis];
    spread.grid = static_cast<std::int64_t>(std::min(tiles_along(axis), static_cast<double>(left)));
    left /= spread.grid;
  }
}

/// Shrinks the tile along the indices that the bins follow until they fit, and gives the threads
/// that this frees to the other indices.
void Chooser::fit_tile_to_bins(const BinChoice& bins) {
  const double bytes = bins.bins * size_of(kernel_.result()->type);
  const auto is_too_large = [&] {
    return static_cast<double>(followed_points(bins.axes, mapping_)) * bytes > kMostBinBytes;
  };
  const std::int64_t threads = mapping_.threads();
  for (std::size_t axis = 0; axis < indices_.size(); ++axis) {
    Spread& spread = mapping_.axes[axis];
    while (bins.follows(axis) && spread.tile() > 1 && is_too_large()) {
      (spread.items > 1 ? spread.items : spread.threads) /= 2;
      spread.run = std::gcd(spread.run, spread.items);
    }
  }
  for (std::size_t axis = indices_.size(); axis-- > 0;) {
    if (bins.follows(axis)) continue;
    Spread& spread = mapping_.axes[axis];
    const int most = axis + kGridDimensions == indices_.size() ? kLargestBlockZ : kBlock;
    while (2 * mapping_.threads() <= threads && 2 * spread.threads <= most &&
           static_cast<double>(spread.tile()) < length(axis))
      spread.threads *= 2;
    // The last axis has few items then, so this one keeps several loads in flight.
    if (axis + 1 == last() && bins.follows(last())) spread.items = std::max(spread.items, 4);
  }
}

Mapping choose_mapping(const Op& kernel, const std::vector<const Op*>& collectives,
                       Estimates& estimates, const Context& context) {
  return Chooser(kernel, collectives, estimates, context).choose();
}

}  // namespace heddle::plan
