#include "plan/stream_layout.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "plan/chooser.hpp"
#include "plan/occupancy.hpp"
#include "plan/resources.hpp"
#include "support/diagnostics.hpp"

namespace heddle::plan {
namespace {

using ir::LaunchOption;
using ir::Op;

/// A GPU does about this many simple instructions while it moves one byte of device memory.
constexpr double kCostOfAByte = 10;
/// Past the first, the warps are too few to hide all their waits, and past the second, most.
constexpr int kFewRegisters = 128;
constexpr int kMostRegisters = 156;

int prefetch_of(const Stream& stream) {
  return stream.rank() == 1 ? 0 : stream.rank() == 2 ? 3 : 1;
}

/// The cells of one plane that a thread holds.
std::int64_t cells_of(const Stream& stream, const Mapping& mapping) {
  return mapping.items() / (stream.rank() > 1 ? mapping.axes[0].items : 1);
}

/// The instructions of one step for one cell.
double step_cost(const Stream& stream) {
  double cost = 0;
  ir::walk(*stream.loop->body, [&](const Op& op) {
    if (op.parent == stream.loop->body || op.results.empty()) return;
    if (op.kind == ir::OpKind::read) cost += stream.reads.contains(&op) ? 0.5 : 4;
    if (op.kind == ir::OpKind::external) cost += 40;
    if (op.kind != ir::OpKind::primitive || op.result()->type == DType::i64) return;
    cost += needs_floats(op.primitive) || op.is(ir::Primitive::div) ? 10 : 1;
  });
  return cost;
}

/// What a pass reads and writes for one cell.
double bytes_moved(const Stream& stream) {
  const ir::Block& body = *stream.loop->body;
  double bytes = 0;
  for (std::size_t at = 0; at < body.arguments.size(); ++at) {
    const int passes =
        (stream.fields[at].is_read ? 1 : 0) + (body.yields[at] != body.arguments[at] ? 1 : 0);
    bytes += passes * size_of(body.arguments[at]->type);
  }
  return bytes;
}

/// The same for plain kernels, which would store each statement that another reads around.
double bytes_moved_apart(const Stream& stream) {
  double bytes = bytes_moved(stream);
  for (const Field& field : stream.fields) {
    const bool is_read_around = std::ranges::any_of(field.margins, &Margin::total);
    if (field.array->op != nullptr && is_read_around) bytes += 2 * size_of(field.array->type);
  }
  return bytes;
}

/// A warp spans a tile's width, so that cells cross it by shuffles.
Mapping default_threads(const Stream& stream) {
  Mapping mapping{.strategy = Strategy::stream, .axes = std::vector<Spread>(stream.rank())};
  const int run = stream.rank() == 1 ? 8 : 4;
  mapping.axes.back() = {.threads = kWarp, .items = run, .run = run};
  if (stream.rank() == kGridDimensions) {
    mapping.axes[1] = {.threads = 16, .items = 2, .run = 2};
    mapping.axes[2].threads = kWarp / 2;
  }
  return mapping;
}

/// Gives the share of a tile that is not halo.
double set_halos(Mapping& mapping, const Stream& stream, int steps) {
  double share = 1;
  for (std::size_t axis = stream.rank() > 1 ? 1 : 0; axis < stream.rank(); ++axis) {
    Spread& spread = mapping.axes[axis];
    // Along the last axis, a run is in the halo or not as a whole.
    const int unit = axis + 1 == stream.rank() ? spread.run : 1;
    spread.halo = {
        static_cast<int>(round_up(std::int64_t{steps} * stream.reach[axis].before, unit)),
        static_cast<int>(round_up(std::int64_t{steps} * stream.reach[axis].after, unit))};
    share *=
        std::max(static_cast<double>(spread.advance()), 0.0) / static_cast<double>(spread.tile());
  }
  return share;
}

int resident_tiles(const Stream& stream, const Mapping& mapping, int steps,
                   const DeviceLimits& target) {
  const int registers =
      std::min(stream_registers(stream, mapping, steps), register_limit(target, mapping.threads()));
  const std::int64_t shared =
      std::min<std::int64_t>(stream_shared_bytes(stream, mapping, steps), 1 << 30);
  return occupancy(target, static_cast<int>(mapping.threads()), registers, static_cast<int>(shared))
      .blocks_per_multiprocessor;
}

/// The planes that one block writes. It also goes through some before and after those, so there
/// should be many, as long as the GPU has blocks enough.
int choose_stretch(const Stream& stream, const Mapping& mapping, Estimates& estimates,
                   const Context& context) {
  // The part of a block's time for which the GPU runs empty at the end.
  constexpr double kTail = 0.3;
  const ir::Values& shape = stream.loop->operands[0]->shape;
  const auto extent = [&](std::size_t axis) {
    return std::max(estimates.of(shape[axis]).value_or(1), 1.0);
  };
  double planes = extent(0);
  for (std::size_t axis = 1; axis < stream.rank(); ++axis)
    planes *= std::ceil(extent(axis) / static_cast<double>(mapping.axes[axis].advance()));
  const double room = std::max(resident_tiles(stream, mapping, stream.steps(), context.target), 1) *
                      static_cast<double>(context.target.multiprocessors);
  const double extra = stream.steps() * (stream.reach[0].before + stream.lag) + prefetch_of(stream);
  const double wanted = std::max(std::sqrt(planes / room * extra / kTail), 2.0);
  const double stretches = std::max(std::round(extent(0) / wanted), 1.0);
  return static_cast<int>(std::min(std::ceil(extent(0) / stretches), 1024.0));
}

void check_threads(const Mapping& mapping, const Stream& stream, Location location) {
  if (kWarp % mapping.axes.back().threads != 0 || mapping.threads() % kWarp != 0) {
    refuse(location,
           fmt::format("with 'steps', the last axis takes a power of two of threads, up to 32, and "
                       "a block takes whole warps, but this has {} of {}",
                       mapping.axes.back().threads, mapping.threads()),
           stream.rank() == kGridDimensions ? "write 'block(16, 16)'" : "write 'block(32)'");
  }
  if (stream.rank() > 1 && mapping.axes[0].threads > 1)
    refuse(location, "with 'steps', each thread walks along the first axis",
           "give that axis 1 thread");
}

void obey(const LaunchRequest& request, const Op& kernel, const Stream& stream, Mapping& mapping) {
  if (const auto flat = request.find(LaunchOption::flat); flat != request.end())
    refuse(flat->second.location, "'steps' needs the axes that 'flat' merges", "keep one of them");
  apply_request(request, kernel, {}, mapping);
  for (std::size_t axis = stream.rank() > 1 ? 1 : 0; axis < stream.rank(); ++axis) {
    Spread& spread = mapping.axes[axis];
    if (request.contains(LaunchOption::run) && spread.run != spread.items) {
      refuse(request.at(LaunchOption::run).location,
             "with 'steps', a thread's items are all in one run", "drop 'run'");
    }
    spread.run = spread.items;
  }
  check_threads(mapping, stream, *mapping.scheduled_at);
}

}  // namespace

int choose_steps(const Stream& stream, int most, Estimates& estimates, const Context& context) {
  constexpr int kMostSteps = 16;
  constexpr double kLargestCode = 1200;
  Mapping mapping = default_threads(stream);
  const ir::Values& shape = stream.loop->operands[0]->shape;
  double filled = 1;
  for (std::size_t axis = stream.rank() > 1 ? 1 : 0; axis < stream.rank(); ++axis)
    filled *= std::min(
        estimates.of(shape[axis]).value_or(1) / static_cast<double>(mapping.axes[axis].tile()),
        1.0);
  if (filled < 0.25) return 0;

  const double work = step_cost(stream);
  double least = 0.9 * std::hypot(bytes_moved_apart(stream) * kCostOfAByte, work);
  int best = 0;
  for (int steps = 1; steps <= std::min(most, kMostSteps); ++steps) {
    const double share = set_halos(mapping, stream, steps);
    const int registers = stream_registers(stream, mapping, steps);
    if (share <= 0 ||
        registers > (mapping.threads() > kWarp && steps > 2 ? kFewRegisters : kMostRegisters) ||
        resident_tiles(stream, mapping, steps, context.target) < 1 || steps * work > kLargestCode)
      break;
    // Memory and arithmetic overlap, but not wholly.
    const double cost =
        std::hypot(bytes_moved(stream) * kCostOfAByte / steps / std::sqrt(share), work / share) *
        (registers > kFewRegisters ? 1.2 : 1);
    // Each further step also adds to the code, and to the planes that a block computes in vain.
    if (cost < least * (1 - 0.02 * (steps - best))) std::tie(least, best) = std::pair(cost, steps);
  }
  return best;
}

Mapping map_stream(const Op& kernel, const LaunchRequest& request, Estimates& estimates,
                   const Context& context) {
  const Stream stream = analyse_stream(*stream_loop(kernel));
  if (!stream.obstacle.empty()) internal_error("a streamed stencil changed: " + stream.obstacle);
  Mapping mapping = default_threads(stream);
  if (!request.empty()) obey(request, kernel, stream, mapping);
  const Location location = mapping.scheduled_at.value_or(kernel.location);
  if (set_halos(mapping, stream, stream.steps()) <= 0) {
    const Spread& spread = *std::ranges::min_element(mapping.axes, {}, &Spread::advance);
    refuse(location,
           fmt::format("{} steps need a halo of {} cells, which leaves nothing of a tile of {}",
                       stream.steps(), spread.halo.total(), spread.tile()),
           "take fewer 'steps', or more 'items'");
  }
  constexpr int kMostWords = 1024;
  if (stream.steps() > kMostWords ||
      stream_registers(stream, mapping, stream.steps()) > kMostWords) {
    refuse(location,
           fmt::format("{} steps would have a thread hold more than {} values", stream.steps(),
                       kMostWords),
           "take fewer 'steps' or 'items'");
  }
  if (stream.rank() > 1 && mapping.axes[0].items == 1)
    mapping.axes[0].items = choose_stretch(stream, mapping, estimates, context);
  return mapping;
}

void plan_stream(Kernel& kernel) {
  constexpr double kLargestUnrolled = 2500;
  Stream stream = analyse_stream(*stream_loop(*kernel.op));
  stream.prefetch = prefetch_of(stream);
  const int depth = std::ranges::max(stream.fields, {}, &Field::depth).depth;
  const double size =
      step_cost(stream) * stream.steps() * static_cast<double>(cells_of(stream, kernel.mapping));
  stream.unrolled = size * depth <= kLargestUnrolled ? depth : 1;
  kernel.stream = std::move(stream);
}

int stream_registers(const Stream& stream, const Mapping& mapping, int steps) {
  // Along an axis that may be of any length, positions take two registers each.
  const int for_positions =
      stream.loop->operands[0]->shape.back()->interval.fits(DType::i32) ? 0 : 24;
  const auto working =
      static_cast<int>(20 + for_positions + std::min(step_cost(stream), 32.0) * 3 / 4);
  const std::int64_t cells = cells_of(stream, mapping);
  std::int64_t planes = 2;
  for (const Field& field : stream.fields) {
    const int ahead =
        field.array->op == nullptr && field.is_read ? std::max(prefetch_of(stream), 1) : 0;
    planes += (std::int64_t{steps} * (field.depth - 1) + ahead) * words_in(field.array->type);
    // Margins that come before a plane's last use stay with it.
    if (field.column_age)
      planes += steps * (field.depth - 1 - *field.column_age) * field.margins.back().total() /
                (2 * mapping.axes.back().items);
    if (field.row_age)
      planes += steps * (field.last_row_age - *field.row_age) * field.margins[1].total() *
                words_in(field.array->type) / mapping.axes[1].items;
  }
  return static_cast<int>(std::min<std::int64_t>(working + planes * cells, 1 << 20));
}

std::int64_t stream_shared_bytes(const Stream& stream, const Mapping& mapping, int steps) {
  std::int64_t bytes = 0;
  for (const Field& field : stream.fields) {
    if (field.row_age)
      bytes += round_up(
          2 * steps * mapping.axes[1].tile() * mapping.axes[2].tile() * size_of(field.array->type),
          kWidestAccess);
  }
  return bytes;
}

}  // namespace heddle::plan
