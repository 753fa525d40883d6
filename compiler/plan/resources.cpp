#include "plan/resources.hpp"

#include <algorithm>
#include <numeric>
#include <set>

#include "plan/contraction.hpp"
#include "plan/occupancy.hpp"
#include "plan/scans.hpp"
#include "plan/stream_layout.hpp"

namespace heddle::plan {
namespace {

constexpr int kMostRegisters = 255;
/// For addresses, counters and the values in flight.
constexpr int kWorkingRegisters = 24;

std::int64_t aligned(std::int64_t bytes) { return round_up(bytes, kWidestAccess); }

/// For `count` threads, `stride` apart, to combine their totals of these operations.
std::int64_t combining_bytes(const std::vector<const ir::Op*>& ops, std::int64_t count,
                             std::int64_t stride, std::int64_t threads) {
  const std::int64_t group = count * stride;
  if (count == 1 || (kWarp % group == 0 && threads % kWarp == 0)) return 0;
  const bool spans_warps = group % kWarp == 0 && kWarp % stride == 0 && stride < kWarp;
  return exchange_bytes(ops, spans_warps ? threads / kWarp * stride : threads);
}

}  // namespace

int words_of(const ir::Values& values) {
  int words = 0;
  for (const ir::Value* value : values) words += words_in(held_as(value));
  return words;
}

int estimate_registers(const Kernel& kernel) {
  const Mapping& mapping = kernel.mapping;
  if (kernel.stream)
    return std::min(stream_registers(*kernel.stream, mapping, kernel.stream->steps()),
                    kMostRegisters);
  std::int64_t words = 0;
  for (const ir::Op* reduction : mapping.collectives)
    words += mapping.items() * words_of(reduction->results);
  words += mapping.items() * scan_words(*kernel.op);
  for (const Stage& stage : kernel.stages) {
    if (stage.space == ir::Space::registers) words += stage.slots() * words_in(stage.array->type);
  }
  if (kernel.kept.space == ir::Space::registers)
    words += mapping.items() * mapping.lanes.items * kernel.kept.words;
  // A contraction also holds a few terms of each operand for each of its items.
  if (mapping.strategy == Strategy::contraction) words += words / 2;
  if (mapping.strategy == Strategy::tensor_cores && divides_columns(*kernel.op)) words *= 2;
  if (const ir::Op* fold = fold_of(*kernel.op))
    words += mapping.items() / mapping.axes.back().items * words_of(fold->results);
  return static_cast<int>(std::min<std::int64_t>(kWorkingRegisters + words, kMostRegisters));
}

int register_limit(const DeviceLimits& target, std::int64_t threads) {
  const std::int64_t resident = round_up(threads, 4 * kWarp);
  return static_cast<int>(std::min<std::int64_t>(
      target.registers_per_multiprocessor / resident / 8 * 8, kMostRegisters));
}

int resident_blocks(const Kernel& kernel, const DeviceLimits& target) {
  const std::int64_t threads = kernel.mapping.threads();
  // The CUDA compiler spills what one block has no room for.
  const int registers = std::min(estimate_registers(kernel), register_limit(target, threads));
  const auto shared = static_cast<int>(std::min<std::int64_t>(kernel.shared_bytes, 1 << 30));
  return occupancy(target, static_cast<int>(threads), registers, shared).blocks_per_multiprocessor;
}

void bound_registers(Kernel& kernel, const DeviceLimits& target) {
  constexpr int kBound = 128;
  const int registers = estimate_registers(kernel);
  // The estimate is too rough for indices of 64 bits.
  const auto is_narrow = [](const ir::Value* index) { return index->interval.fits(DType::i32); };
  if (registers > kBound || registers < kBound * 3 / 4 ||
      !std::ranges::all_of(kernel.op->body->indices, is_narrow))
    return;
  const auto threads = static_cast<int>(kernel.mapping.threads());
  kernel.least_blocks = occupancy(target, threads, kBound, static_cast<int>(kernel.shared_bytes))
                            .blocks_per_multiprocessor;
}

std::int64_t exchange_bytes(const std::vector<const ir::Op*>& ops, std::int64_t slots) {
  std::set<std::int64_t> sizes;
  for (const ir::Op* op : ops) {
    auto result = op->results.begin();
    for (const ir::Combiner& combiner : op->combiners) {
      std::int64_t bytes = 0;
      for (int member = 0; member < combiner.width; ++member)
        bytes += aligned(slots * size_of(held_as(*result++)));
      sizes.insert(bytes);
    }
  }
  return std::accumulate(sizes.begin(), sizes.end(), std::int64_t{0});
}

std::int64_t scratch_bytes(const ir::Op& kernel, const Mapping& mapping) {
  std::int64_t bytes = combining_bytes(mapping.collectives, mapping.lanes.threads,
                                       mapping.lane_stride(), mapping.threads());
  if (const ir::Op* fold = fold_of(kernel))
    bytes += combining_bytes({fold}, mapping.axes.back().threads, mapping.column_stride(),
                             mapping.threads());
  return bytes + scan_scratch_bytes(kernel, mapping);
}

std::int64_t shared_bytes_of(const Kernel& kernel) {
  const Mapping& mapping = kernel.mapping;
  std::int64_t bytes = scratch_bytes(*kernel.op, mapping);
  for (const Stage& stage : kernel.stages) {
    if (stage.space == ir::Space::shared)
      bytes += aligned(stage.buffers * stage.slots() * size_of(stage.array->type));
  }
  if (kernel.stream) bytes += stream_shared_bytes(*kernel.stream, mapping, kernel.stream->steps());
  if (kernel.product) bytes += kernel.product->shared_bytes;
  if (kernel.bins) bytes += aligned(kernel.bins->capacity * size_of(kernel.bins->type));
  for (const KeptTerm& term : kernel.kept.terms) {
    if (kernel.kept.space != ir::Space::shared) break;
    bytes += aligned(mapping.threads() * mapping.items() * mapping.lanes.items *
                     size_of(held_as(term.first)));
  }
  return bytes;
}

}  // namespace heddle::plan
