#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "heddle/device_limits.hpp"
#include "ir/ir.hpp"
#include "plan/sizes.hpp"
#include "plan/stream.hpp"

// The Plan says how to compute, as plain data. Heuristics and schedules fill in the same records,
// one checker judges them, and lowering makes no choices.

namespace heddle::plan {

/// A block that needs more must ask for it at its launch.
constexpr std::int64_t kLargestStaticShared = 48 << 10;
/// The bytes that one thread can move in one instruction.
constexpr int kWidestAccess = 16;
constexpr int kWarp = 32;
constexpr std::size_t kGridDimensions = 3;
constexpr int kLargestBlockZ = 64;
constexpr std::int64_t kLargestGridYZ = 65535;

constexpr std::int64_t ceil_div(std::int64_t a, std::int64_t b) { return (a + b - 1) / b; }
constexpr std::int64_t round_up(std::int64_t a, std::int64_t step) {
  return ceil_div(a, step) * step;
}

/// The type that a kernel holds a scalar in: an `i64` is an `i32` wherever its range allows.
DType held_as(const ir::Value* value);
/// The registers that one takes.
inline int words_in(DType type) { return size_of(type) == 8 ? 2 : 1; }

/// How one index is spread over a block. Each thread takes `items` of its values, in runs of `run`
/// consecutive ones, and consecutive threads take consecutive runs.
struct Spread {
  int threads = 1;
  int items = 1;
  int run = 1;
  /// Blocks along it; 0 for one a tile. For a reduction: the parts that it is split into.
  std::int64_t grid = 0;
  /// If set, only this many threads take turns, and each such group has a stretch of its own.
  int group = 0;
  /// If set, a power of two: float sums along it start afresh after so many terms.
  std::int64_t subtotal = 0;
  Margin halo;  ///< The values at a tile's ends that belong to its neighbours.

  std::int64_t tile() const { return std::int64_t{threads} * items; }
  /// From one tile to the next.
  std::int64_t advance() const { return tile() - halo.total(); }
  /// From one of a thread's runs to its next.
  std::int64_t run_stride() const { return std::int64_t{group > 0 ? group : threads} * run; }
  /// From a thread's first value to just past its last.
  std::int64_t span() const { return (items / run - 1) * run_stride() + run; }
};

/// For each axis of a scatter's target, the kernel's axis that its subscript follows, if a block's
/// bins take only the tile of that. They take the other axes whole.
using BinAxes = std::vector<std::optional<std::size_t>>;

bool is_followed(const BinAxes& axes, std::size_t kernel_axis);

enum class Strategy : std::uint8_t {
  single_thread,
  map,
  gather,
  transpose,
  stencil,
  scatter,
  private_bins,
  full_reduction,
  row_reduction,
  column_reduction,
  thread_reduction,
  contraction,
  scan,
  tensor_cores,
  stream,
};

struct Mapping {
  /// A reduction that is split over blocks takes two kernels.
  enum class Step : std::uint8_t { whole, parts, join };

  Strategy strategy = Strategy::map;
  Step step = Step::whole;
  /// The reductions that a block's threads, or a thread's items, go through together.
  std::vector<const ir::Op*> collectives;
  std::vector<Spread> axes;  ///< One for each of the kernel's indices.
  Spread lanes;              ///< For the index of each collective reduction.
  bool lanes_first = false;  ///< The lanes, not the last axis, run along `threadIdx.x`.
  bool looks_back = false;   ///< Each tile of a scan has its own block, and waits for the earlier.
  std::int64_t parts = 0;    ///< The most that a split reduction or fold has.
  BinAxes bin_axes;          ///< Of a scatter into private bins.
  /// The schedule's line, if one shaped this.
  std::optional<Location> scheduled_at;
  bool has_scheduled_items = false;

  std::int64_t threads() const;
  /// The points that a thread takes in one tile.
  std::int64_t items() const;
  /// The distance between neighbouring threads along an axis, where no lanes come first.
  std::int64_t thread_stride(std::size_t axis) const;
  /// The spreads that `threadIdx.x`, `.y` and `.z` run along; more than three is an error.
  std::vector<const Spread*> thread_dimensions() const;
  /// The distance between the threads of one group of lanes.
  std::int64_t lane_stride() const { return lanes_first ? 1 : threads() / lanes.threads; }
  /// The distance between neighbouring threads along the last axis.
  std::int64_t column_stride() const { return lanes_first ? lanes.threads : 1; }
};

/// The subscripts that a tile reads along one axis: `base` over the tile, plus `low` to `high`.
struct Window {
  ir::Affine base;
  std::int64_t low = 0;
  std::int64_t high = 0;
  /// A slot outside the array holds what this border mode gives there.
  std::optional<ir::Border> border;
  std::int64_t size = 0;
};

/// A box of an array, held in shared memory by a block or in registers by a thread.
struct Stage {
  const ir::Value* array = nullptr;
  ir::Space space = ir::Space::shared;
  std::string reason;
  bool is_computed = false;           ///< The array is never stored; its definition fills the box.
  const ir::Op* reduction = nullptr;  ///< If set, the box moves with each step of this reduction.
  std::vector<Window> windows;
  std::int64_t pitch = 0;  ///< The last window's size, padded against bank conflicts.
  int spare_rows = 0;      ///< Likewise pads each plane of a box that has several.
  int buffers = 1;         ///< With more, the boxes of later steps arrive while this one is used.
  int copy_run = 1;        ///< The elements that such a copy moves at once.
  int bank_conflicts = 1;  ///< The most turns that one read of a warp takes, over the fewest.
  /// The reads that it serves, each with the subscripts to look up, before any border mode.
  std::map<const ir::Op*, ir::Values> reads;

  /// The extents of one buffer, with the padding.
  std::vector<std::int64_t> extents() const;
  std::int64_t slots() const;
};

/// A box of a scatter's target, which a block accumulates in shared memory.
struct Bins {
  DType type = DType::i32;
  std::int64_t capacity = 0;
  bool follows_tile = false;
  bool may_overflow = false;  ///< If a call's box is larger, its updates go straight to the target.
  std::string reason;
};

/// A value in the body of a collective reduction that later ones would compute again.
struct KeptTerm {
  const ir::Value* first = nullptr;
  std::vector<const ir::Value*> repeats;
};

/// The part of a row that a thread keeps between reductions.
struct Kept {
  std::vector<KeptTerm> terms;
  ir::Space space = ir::Space::registers;
  int words = 0;  ///< The most registers that one term needs at a time.
};

/// A sum of products on tensor cores. Its blocks stay, and take one tile after another.
struct Product {
  const ir::Value* rows = nullptr;  ///< Each operand has the terms along its last axis.
  const ir::Value* columns = nullptr;
  int buffers = 0;
  int shared_bytes = 0;
};

/// A limit on a symbolic size, checked before the launch.
struct Requirement {
  ir::Values factors;
  std::int64_t most = 0;
  ir::Site site;  ///< Its number is the product of the factors.
};

/// An array in `__constant__` memory.
struct ConstantArray {
  const ir::Value* array = nullptr;
  std::int64_t capacity = 0;
};

/// Every kernel is a host-level scatter. Those that define new arrays write into undefined ones.
struct Kernel {
  const ir::Op* op = nullptr;
  Mapping mapping;
  std::vector<Stage> stages;  ///< Each comes after those that it reads.
  std::optional<Bins> bins;
  Kept kept;
  std::optional<Product> product;
  std::optional<Stream> stream;
  int least_blocks = 0;  ///< If set, registers must leave room for so many on a multiprocessor.
  /// Reads and writes that move a whole run at once.
  std::vector<const ir::Op*> wide_accesses;
  std::vector<Requirement> requirements;
  std::int64_t shared_bytes = 0;  ///< Stages, bins, and the scratch of its reductions.
};

struct Plan {
  ir::Function function;
  Specialization specialization;
  DeviceLimits target;
  std::vector<Kernel> kernels;
  std::vector<ConstantArray> constants;
  /// What became of each array of the source, and why.
  std::map<std::string, std::string> fates;
  /// For the location of each `for` over arrays, how many steps a kernel does, and why no more.
  std::map<std::string, std::string> loop_notes;

  /// The bytes of constant memory that imported tables leave for `constants`.
  std::int64_t constant_room() const {
    return std::max<std::int64_t>(target.constant_memory - function.imported_constant_bytes, 0);
  }
};

/// Throws a SourceError for a schedule that cannot be obeyed.
Plan make_plan(const ir::Function& function, const Specialization& specialization,
               const DeviceLimits& target);

/// The text of `heddle emit --stage plan`.
std::string to_string(const Plan& plan);

/// One line each, for the plan's text and the generated file's comments.
std::string describe_strategy(const Mapping& mapping);
std::string describe_launch(const Kernel& kernel);
/// The `launch` line that gives a kernel, and with it the one that computes the parts that it
/// joins.
std::string describe_scheduled_launch(const Kernel& kernel, const Plan& plan);
std::string describe(const Stage& stage);
/// The name of a value in messages.
std::string name_of(const ir::Value* value);

}  // namespace heddle::plan
