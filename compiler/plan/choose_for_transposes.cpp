// The tile of a permutation: among those that fit, the one that wastes least on both sides.

#include <algorithm>
#include <cmath>
#include <set>

#include "plan/chooser.hpp"

namespace heddle::plan {
namespace {

/// An extent for each of the kernel's axes.
using Tile = std::vector<int>;

constexpr int kLongestWholeAxis = 256;
constexpr int kLongestSide = 2048;
/// One thread takes all of an axis that is no longer than this.
constexpr int kFewItems = 8;

/// What a tile is judged on.
struct Shape {
  std::vector<double> lengths;
  std::vector<std::size_t> read_order;  ///< The axes from the fastest, as the array has them.
  std::vector<std::size_t> write_order;
  int element_bytes = 1;
  double weight_of_writes = 1;
  double most_points = 0;

  /// The extent that a tile has on average, given that the last one is partly empty.
  double filled(const Tile& tile, std::size_t axis) const {
    return lengths[axis] / std::ceil(lengths[axis] / tile[axis]);
  }

  /// Each stretch of memory costs about as much as some bytes more.
  double waste(const Tile& tile, const std::vector<std::size_t>& order) const {
    constexpr double kBytesOfOverhead = 64;
    double bytes = element_bytes;
    for (const std::size_t axis : order) {
      bytes *= filled(tile, axis);
      if (tile[axis] < lengths[axis]) break;
    }
    return kBytesOfOverhead / bytes;
  }

  /// A block that moves little also leaves memory idle.
  double cost(const Tile& tile) const {
    constexpr double kWeightOfIdling = 0.5;
    double points = 1;
    for (std::size_t axis = 0; axis < tile.size(); ++axis) points *= filled(tile, axis);
    return waste(tile, read_order) + weight_of_writes * waste(tile, write_order) +
           kWeightOfIdling * most_points / points;
  }
};

/// Powers of two, and all of a short axis.
std::vector<int> sides_for(double length) {
  std::vector<int> sides;
  for (int side = 1; side <= kLongestSide && side < length; side *= 2) sides.push_back(side);
  sides.push_back(length <= kLongestWholeAxis ? static_cast<int>(std::ceil(length))
                                              : cover(length, 1, kLongestSide));
  return sides;
}

/// The cheapest tile that starts with `tile` and has at most `room` times as many points.
Tile best_tile(const Shape& shape, Tile tile, double room) {
  if (tile.size() == shape.lengths.size()) return tile;
  Tile best;
  const std::vector<int> sides = sides_for(shape.lengths[tile.size()]);
  for (tile.push_back(1); const int side : sides) {
    if (side > room) break;
    tile.back() = side;
    Tile trial = best_tile(shape, tile, room / side);
    if (best.empty() || shape.cost(trial) < shape.cost(best)) best = std::move(trial);
  }
  return best;
}

/// As few threads as cover the side with the items that `most_threads` would take.
Spread spread_over(int side, int most_threads) {
  const auto items = static_cast<int>(ceil_div(side, most_threads));
  return {.threads = static_cast<int>(ceil_div(side, items)), .items = items};
}

}  // namespace

void Chooser::choose_for_transpose(const Permutation& permutation) {
  mapping_.strategy = Strategy::transpose;
  Shape shape;
  for (std::size_t axis = 0; axis < indices_.size(); ++axis) {
    shape.lengths.push_back(std::max(length(axis), 1.0));
    shape.write_order.push_back(last() - axis);
  }
  for (const ir::Value* index : permutation.read_order)
    shape.read_order.push_back(std::ranges::find(indices_, index) - indices_.begin());
  // Reads that take a merged batch apart have a box only for one value of it.
  const auto has_box = [&](const ir::Op* read) {
    return std::ranges::any_of(read->subscripts(), [&](const ir::Value* subscript) {
      return without_borders(subscript).coefficient_of(indices_[0]) != 0;
    });
  };
  if (indices_.size() == kGridDimensions && !std::ranges::all_of(permutation.reads, has_box))
    shape.lengths[0] = 1;

  std::set<const ir::Value*> arrays;
  for (const ir::Op* read : permutation.reads) arrays.insert(read->operands[0]);
  int bytes = 0;
  for (const ir::Value* array : arrays) bytes += size_of(array->type);
  shape.element_bytes = size_of(permutation.reads[0]->result()->type);

  // Rows that start anywhere share sectors with other tiles, which costs most where they are
  // written.
  if (is_ragged_length(indices_[last()])) shape.weight_of_writes = 4;
  constexpr double kMostBytes = 17 << 10;
  const double share_of_block = points_ / (4 * context_.target.multiprocessors);
  shape.most_points =
      std::max<double>(std::min(kMostBytes / std::max(bytes, 4), share_of_block), kBlock);
  spread_tile(best_tile(shape, {}, shape.most_points));
}

/// Threads go through the tile in the order of the result. Where they take all of a short last
/// axis, a warp runs on into the next.
void Chooser::spread_tile(const std::vector<int>& tile) {
  const bool is_short = tile.back() < 2 * kWarp && tile.back() != kWarp;
  const auto is_for_items = [&](int side) { return !is_short && side <= kFewItems; };
  int across = 1;
  for (std::size_t axis = 0; axis < last(); ++axis)
    across *= is_for_items(tile[axis]) ? 1 : tile[axis];
  const int most_threads = cover(tile.back() / 2.0 + 1, kWarp, kBlock);
  const int threads = is_short ? tile.back() : cover(1.0 * kBlock / across, kWarp, most_threads);
  mapping_.axes[last()] = {.threads = threads,
                           .items = static_cast<int>(ceil_div(tile.back(), threads))};

  for (std::size_t axis = last(); axis-- > 0;) {
    const double room = 0.75 * kBlock / static_cast<double>(mapping_.threads());
    const int most = axis + 2 == last() ? kLargestBlockZ : kBlock;
    mapping_.axes[axis] =
        spread_over(tile[axis], is_for_items(tile[axis]) ? 1 : cover(room, 1, most));
  }
}

}  // namespace heddle::plan
