// The heuristics that spread a kernel over threads. They read how it touches memory, never what
// the program is called or what it is for.

#include <algorithm>
#include <bit>
#include <cmath>

#include "plan/access.hpp"
#include "plan/mapping.hpp"
#include "plan/occupancy.hpp"

namespace heddle::plan {
namespace {

using ir::Op;
using ir::Value;

constexpr int kWarp = 32;
constexpr int kBlock = 256;

constexpr double kFewReads = 32;
/// Bytes that a thread should have in flight to hide the latency of device memory.
constexpr int kBytesInFlight = 64;

/// The least power of two that covers `count`, within limits.
int cover(double count, int least, int most) {
  const auto wanted =
      static_cast<unsigned>(std::clamp(std::ceil(count), 1.0, static_cast<double>(most)));
  return std::clamp(static_cast<int>(std::bit_ceil(wanted)), least, most);
}

class Chooser {
 public:
  Chooser(const Op& kernel, const std::vector<const Op*>& collectives, Estimates& estimates,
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

  Mapping choose() {
    if (!collectives_.empty()) {
      choose_for_reduction();
    } else if (indices_.empty()) {
      mapping_.strategy = Strategy::single_thread;
    } else if (const std::optional<std::size_t> axis = transposed_axis()) {
      choose_for_transpose(*axis);
    } else if (reads_neighbourhood()) {
      choose_for_stencil();
    } else {
      choose_for_map();
    }
    if (private_bin_count(kernel_, estimates_, context_) > 0) choose_for_bins();
    return mapping_;
  }

 private:
  double length(std::size_t axis) { return estimates_.length(indices_[axis]->range); }
  std::size_t last() const { return indices_.size() - 1; }

  /// The accesses that follow an index through a large array, rather than gathering or scattering.
  std::vector<Access> streams_along(const Value* index) {
    std::vector<Access> streams;
    std::ranges::copy_if(accesses_.all(), std::back_inserter(streams), [&](const Access& access) {
      return accesses_.is_contiguous(access, index) &&
             placement_of(access.array).leaves_reads_open();
    });
    return streams;
  }

  /// As many consecutive values as make the widest element's access 16 bytes, if every stream can.
  int run_along(const Value* index, const ir::Block& body) {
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

  int bytes_per_point(const Value* index) {
    int bytes = 0;
    for (const Access& access : accesses_.all()) {
      if (!access.is_write() && accesses_.varies(access, index))
        bytes += size_of(access.array->type);
    }
    return std::max(bytes, 1);
  }

  bool has_long_loop() const {
    return contains(*kernel_.body, [](const Op& op) {
      return op.kind == ir::OpKind::loop || (op.kind == ir::OpKind::reduce && is_long(op));
    });
  }

  /// Gives the threads that the later axes leave to the earlier ones.
  void fill_block(int threads) {
    for (std::size_t axis = indices_.size(); axis-- > 0;) {
      Spread& spread = mapping_.axes[axis];
      const int room = std::max(threads / static_cast<int>(mapping_.threads()), 1);
      const bool is_third_dimension =
          axis + 3 <= indices_.size() + (mapping_.lanes.threads > 1 ? 1 : 0);
      if (spread.threads == 1)
        spread.threads =
            cover(length(axis) / spread.items, 1, is_third_dimension ? std::min(room, 64) : room);
    }
  }

  /// Halves the items until there are enough threads to fill the GPU.
  void keep_busy(Spread& spread) {
    const auto threads = [&] {
      double count = points_ * mapping_.lanes.threads;
      for (const Spread& axis : mapping_.axes) count /= axis.items;
      return count;
    };
    while (spread.items > spread.run && threads() < context_.busy_threads()) spread.items /= 2;
  }

  void choose_for_map() {
    Spread& row = mapping_.axes[last()];
    const Value* index = indices_[last()];
    mapping_.strategy = kernel_.mode == ir::WriteMode::update ? Strategy::map : Strategy::scatter;
    constexpr std::int64_t kMostChannels = 4;
    if (const auto channels = trip_count(index->range);
        indices_.size() > 1 && channels && *channels <= kMostChannels) {
      row.items = row.run = static_cast<int>(std::max<std::int64_t>(*channels, 1));
    } else if (!has_long_loop()) {
      row.run = run_along(index, *kernel_.body);
      const bool gathers = std::ranges::any_of(accesses_.all(), [&](const Access& access) {
        return access.address.size() > 1 && accesses_.varies(access, index) &&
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
  void choose_for_gather() {
    mapping_.strategy = Strategy::gather;
    mapping_.axes[last()] = {.threads = cover(length(last()), 1, kWarp / 2)};
    mapping_.axes[last() - 1].items = cover(length(last() - 1) / 16, 1, 4);
    keep_busy(mapping_.axes[last() - 1]);
    fill_block(kBlock);
  }

  /// An axis other than the last along which a large array is contiguous, and the last is not.
  std::optional<std::size_t> transposed_axis() {
    for (std::size_t axis = 0; axis < last(); ++axis) {
      const auto is_transposed = [&](const Access& access) {
        return !access.is_write() && accesses_.varies(access, indices_[last()]) &&
               accesses_.is_contiguous(access, indices_[axis]);
      };
      if (length(axis) >= 8 && length(last()) >= 8 &&
          std::ranges::any_of(accesses_.all(), is_transposed))
        return axis;
    }
    return std::nullopt;
  }

  void choose_for_transpose(std::size_t axis) {
    mapping_.strategy = Strategy::transpose;
    Spread& row = mapping_.axes[last()];
    row = {.threads = cover(length(last()), 1, kWarp), .items = length(last()) >= 64 ? 2 : 1};
    const int column_threads = cover(length(axis), 1, std::min(kBlock / row.threads, 64));
    mapping_.axes[axis] = {.threads = column_threads,
                           .items = cover(length(axis) / column_threads, 1, 8)};
    keep_busy(mapping_.axes[axis]);
  }

  /// Whether each element of some array is read by several neighbouring points.
  bool reads_neighbourhood() {
    return !has_long_loop() && std::ranges::any_of(accesses_.all(), [&](const Access& access) {
      return accesses_.is_contiguous(access, indices_[last()]) && accesses_.is_private(access) &&
             accesses_.reads_per_point(access.array) >= 3;
    });
  }

  /// A thread takes a column, so that one row's reads serve the rows around it from registers.
  void choose_for_stencil() {
    mapping_.strategy = Strategy::stencil;
    Spread& row = mapping_.axes[last()];
    if (indices_.size() == 1) {
      row.items = 4;
      keep_busy(row);
      return fill_block(kBlock);
    }
    row.threads = cover(length(last()), 1, 128);
    Spread& column = mapping_.axes[last() - 1];
    // A column should be several times as tall as the halo that it also has to read.
    const bool is_heavy = std::ranges::any_of(accesses_.all(), [&](const Access& access) {
      return accesses_.reads_per_point(access.array) > kFewReads;
    });
    column.items = cover(length(last() - 1), 1,
                         accesses_.rows_of_halo() >= kTallHalo ? 32
                         : is_heavy                            ? 8
                                                               : 16);
    keep_busy(column);
    column.run = column.items;
    fill_block(128);
  }

  void choose_for_bins() {
    mapping_.strategy = Strategy::private_bins;
    Spread& row = mapping_.axes[last()];
    row.items = std::max(row.items, row.run * 2);
    const int blocks = occupancy(context_.target, static_cast<int>(mapping_.threads()), 0, 0)
                           .blocks_per_multiprocessor;
    std::int64_t left = std::int64_t{blocks} * context_.target.multiprocessors;
    for (std::size_t axis = indices_.size(); axis-- > 0;) {
      Spread& spread = mapping_.axes[axis];
      spread.grid = std::clamp(static_cast<std::int64_t>(std::ceil(length(axis) / spread.tile())),
                               std::int64_t{1}, left);
      left /= spread.grid;
    }
  }

  void choose_for_reduction() {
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
    const auto has_fixed_range = [&](const Op* op) {
      const ir::Range& range = op->body->indices[0]->range;
      return !is_defined_in(range.start, *kernel_.body) && !is_defined_in(range.end, *kernel_.body);
    };
    const bool is_rectangular = std::ranges::all_of(collectives_, has_fixed_range);

    if (indices_.empty() || any_private(index)) {
      choose_for_rows(reduction, terms);
    } else if (is_rectangular && any_private(indices_[last()])) {
      choose_for_columns(reduction, terms);
    } else if (is_rectangular && !any_private(nullptr) && points_ >= context_.busy_threads() / 8) {
      choose_for_contraction(terms);
    } else if (points_ < context_.busy_threads()) {
      choose_for_rows(reduction, terms);
    } else {
      mapping_.strategy = Strategy::thread_reduction;
      fill_block(kBlock);
    }
  }

  /// Neighbouring threads take neighbouring terms.
  void choose_for_rows(const Op& reduction, double terms) {
    const Value* index = reduction.body->indices[0];
    Spread& lanes = mapping_.lanes;
    mapping_.lanes_first = true;
    mapping_.strategy = indices_.empty() ? Strategy::full_reduction : Strategy::row_reduction;
    if (std::ranges::all_of(collectives_, [](const Op* op) { return commutes(*op); })) {
      lanes.run = run_along(index, *reduction.body);
      const double turns =
          std::min<double>(kBytesInFlight / static_cast<double>(lanes.run * bytes_per_point(index)),
                           terms / lanes.run / 8);
      lanes.items = lanes.run * cover(turns, 1, 4);
    }
    lanes.threads = cover(terms / lanes.items, 1,
                          points_ * kBlock < context_.busy_threads() ? 2 * kBlock : kBlock);
    fill_block(kBlock);
    split_to_fill_gpu(terms, 8);
  }

  /// Neighbouring threads take neighbouring results, and further rows of threads share the terms.
  void choose_for_columns(const Op& reduction, double terms) {
    Spread& row = mapping_.axes[last()];
    mapping_.strategy = Strategy::column_reduction;
    row.items = row.run =
        length(last()) >= kWarp ? run_along(indices_[last()], *reduction.body) : 1;
    mapping_.lanes.items =
        std::ranges::all_of(collectives_, [](const Op* op) { return commutes(*op); }) ? 4 : 1;
    if (points_ / row.items >= context_.busy_threads()) return fill_block(kBlock);
    row.threads = cover(length(last()) / row.items, 1, kWarp);
    mapping_.lanes.threads = cover(terms / mapping_.lanes.items, 1, 2 * kBlock / row.threads);
    split_to_fill_gpu(terms, 1);
  }

  /// Each operand is shared by many results, so a thread takes several and reuses what it reads.
  void choose_for_contraction(double terms) {
    mapping_.strategy = Strategy::contraction;
    const bool has_inner_loops = std::ranges::any_of(collectives_, [](const Op* op) {
      return contains(*op->body, [](const Op& inner) {
        return inner.body != nullptr && inner.kind != ir::OpKind::branch;
      });
    });
    if (indices_.size() == 1 || length(last()) < 16 || length(last() - 1) < 16 || has_inner_loops) {
      mapping_.lanes.items = has_inner_loops ? 32 : 128;
      Spread& row = mapping_.axes[last()];
      row.items = length(last()) < 1024 ? 1 : has_inner_loops ? 2 : 4;
      fill_block(128);
      return split_to_fill_gpu(terms, 1);
    }
    std::size_t accumulators = 0;
    for (const Op* op : collectives_) {
      for (const Value* total : op->results) accumulators += std::max(size_of(total->type) / 4, 1);
    }
    const bool has_large_tiles =
        accumulators <= 1 && points_ >= 128.0 * 128 * context_.target.multiprocessors;
    const int side = has_large_tiles ? 8 : accumulators <= 4 ? 4 : 2;
    mapping_.axes[last()] = {.threads = 16, .items = side, .run = std::min(side, 4)};
    mapping_.axes[last() - 1] = {.threads = 16, .items = side, .run = std::min(side, 4)};
    mapping_.lanes.items = 32;
  }

  /// Splits the terms into parts, each a block's, if the results alone give too few blocks.
  void split_to_fill_gpu(double terms, int waves) {
    const bool writes_rows =
        std::ranges::any_of(collectives_, [](const Op* op) { return op->results.empty(); });
    if (indices_.size() > 2 || !has_known_ranges(*kernel_.body) || writes_rows) return;
    double blocks = 1;
    for (std::size_t axis = 0; axis < indices_.size(); ++axis)
      blocks *= std::max(std::ceil(length(axis) / mapping_.axes[axis].tile()), 1.0);
    const int resident = occupancy(context_.target, static_cast<int>(mapping_.threads()), 0, 0)
                             .blocks_per_multiprocessor;
    const double room = static_cast<double>(resident) * context_.target.multiprocessors;
    const double parts =
        std::floor(std::min(room * waves / blocks, terms / mapping_.lanes.tile() / 2));
    if (blocks * 2 <= room && parts >= 4) mapping_.lanes.grid = static_cast<std::int64_t>(parts);
  }

  const Op& kernel_;
  const ir::Values& indices_;
  const std::vector<const Op*>& collectives_;
  Estimates& estimates_;
  const Context& context_;
  KernelAccesses accesses_;
  double points_;
  Mapping mapping_;
};

}  // namespace

Mapping choose_mapping(const Op& kernel, const std::vector<const Op*>& collectives,
                       Estimates& estimates, const Context& context) {
  return Chooser(kernel, collectives, estimates, context).choose();
}

std::int64_t private_bin_count(const Op& kernel, Estimates& estimates, const Context& context) {
  if (kernel.mode < ir::WriteMode::add || kernel.results.empty() || kernel.body->indices.empty())
    return 0;
  const Placement placement = placement_of(kernel.result());
  const std::optional<std::int64_t> count = ir::constant_count(kernel.result()->shape);
  if (placement.has(ir::Space::shared)) return std::max<std::int64_t>(count.value_or(1), 1);
  // Each block clears and merges its bins, which must be little beside its share of the updates.
  constexpr std::int64_t kMostBytes = 32 << 10;
  const bool pays = count && placement.leaves_reads_open() &&
                    *count * size_of(kernel.result()->type) <= kMostBytes &&
                    estimates.points(*kernel.body) >=
                        static_cast<double>(*count) * context.target.multiprocessors;
  return pays ? *count : 0;
}

}  // namespace heddle::plan
