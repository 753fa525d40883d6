#include "plan/permutation.hpp"

#include <algorithm>

#include "plan/plan.hpp"

namespace heddle::plan {
namespace {

using ir::Op;
using ir::Value;
using ir::Values;

/// Rows of this many elements, which both sides keep together, need no help.
constexpr double kLongRow = 64;
/// A transpose with both sides this long pays even where a read is shared among points.
constexpr double kWideAxis = 8;
constexpr std::size_t kMostMergedReads = 4;

bool is_among(const Values& values, const Value* value) {
  return std::ranges::count(values, value) > 0;
}

/// The indices that take several values, from the fastest.
Values write_order(const Op& kernel) {
  Values order(kernel.body->indices.rbegin(), kernel.body->indices.rend());
  std::erase_if(order, [](const Value* index) { return longest(index->range) <= 1; });
  return order;
}

Values read_order(const Access& access, const Op& kernel, KernelAccesses& accesses) {
  Values order;
  for (auto term = access.address.rbegin(); term != access.address.rend(); ++term) {
    Values used = write_order(kernel);
    std::erase_if(used, [&](const Value* index) {
      return !accesses.dependents_of(index).contains(term->subscript);
    });
    if (used.size() != 1 || is_among(order, used[0])) break;
    const ir::Wide step = without_borders(term->subscript).coefficient_of(used[0]);
    if (step != 1 && step != -1) break;
    order.push_back(used[0]);
  }
  return order.empty() || accesses.is_contiguous(access, order[0]) ? order : Values{};
}

/// How many of the fastest indices the two orders have in common.
std::size_t count_shared(const Values& a, const Values& b) {
  return std::ranges::mismatch(a, b).in1 - a.begin();
}

double length_of(const Values& indices, Estimates& estimates) {
  double length = 1;
  for (const Value* index : indices) length *= estimates.length(index->range);
  return length;
}

bool is_worth_staging(const Access& access, const Op& kernel, KernelAccesses& accesses,
                      Estimates& estimates) {
  const Values read = read_order(access, kernel, accesses);
  const Values written = write_order(kernel);
  const std::size_t shared = count_shared(read, written);
  if (shared == 0 && length_of({read[0]}, estimates) >= kWideAxis &&
      length_of({written[0]}, estimates) >= kWideAxis)
    return true;
  return accesses.is_private(access) && access.op->parent == kernel.body &&
         length_of(ir::part_of(read, 0, shared), estimates) < kLongRow;
}

/// Whether a stage can make the read for every point of the kernel, ahead of all else.
bool can_make_early(const Op& read, const Op& kernel) {
  const auto is_arithmetic = [](const Op* op) {
    return op->kind == ir::OpKind::primitive || op->kind == ir::OpKind::border;
  };
  return read.parent == kernel.body && read.guard == nullptr &&
         placement_of(read.operands[0]).leaves_reads_open() &&
         std::ranges::all_of(ir::slice(read.subscripts(), *kernel.body), is_arithmetic);
}

/// The first of `order` that together make a long stretch of memory. One that starts anywhere
/// shares its ends with its neighbours, and must be much longer to fill its tiles.
Values long_stretch(const Values& order, Estimates& estimates) {
  constexpr double kLongRaggedRow = 1024;
  Values stretch;
  bool is_ragged = true;
  for (Value* index : order) {
    if (length_of(stretch, estimates) >= (is_ragged ? kLongRaggedRow : kLongRow)) break;
    stretch.push_back(index);
    is_ragged = is_ragged && is_ragged_length(index);
  }
  return stretch;
}

/// The start of a stretch, up to an index that the other side wants too. From the slowest.
Values uncontested(const Values& stretch, const Values& other) {
  const auto end = std::find_if(stretch.begin() + 1, stretch.end(),
                                [&](const Value* index) { return is_among(other, index); });
  return {std::make_reverse_iterator(end), stretch.rend()};
}

}  // namespace

bool is_out_of_order(const Access& access, const Op& kernel, KernelAccesses& accesses) {
  Values written = write_order(kernel);
  if (access.is_write() || written.empty() || !accesses.varies(access, written[0])) return false;
  std::erase_if(written, [&](const Value* index) { return !accesses.varies(access, index); });
  const Values read = read_order(access, kernel, accesses);
  return count_shared(read, written) < read.size();
}

std::optional<Permutation> find_permutation(const Op& kernel, Estimates& estimates) {
  KernelAccesses accesses(kernel);
  Permutation permutation{.allows_merging =
                              std::ranges::all_of(kernel.body->indices, is_whole_extent)};
  for (const Access& access : accesses.all()) {
    if (!is_out_of_order(access, kernel, accesses) ||
        !is_worth_staging(access, kernel, accesses, estimates))
      continue;
    const Values order = read_order(access, kernel, accesses);
    if (permutation.reads.empty()) permutation.read_order = order;
    permutation.reads.push_back(access.op);
    permutation.allows_merging = permutation.allows_merging && order == permutation.read_order &&
                                 permutation.reads.size() <= kMostMergedReads &&
                                 can_make_early(*access.op, kernel);
  }
  return permutation.reads.empty() ? std::nullopt : std::optional(permutation);
}

std::vector<AxisGroup> group_for_permutation(const Permutation& permutation, const Op& kernel,
                                             Estimates& estimates) {
  const Values written = write_order(kernel);
  const std::size_t shared = count_shared(permutation.read_order, written);
  const auto stretch_of = [&](const Values& order) {
    const Values own = ir::part_of(order, shared, order.size() - shared);
    return permutation.allows_merging ? long_stretch(own, estimates) : Values{own[0]};
  };
  const Values read_stretch = stretch_of(permutation.read_order);
  const Values written_stretch = stretch_of(written);
  AxisGroup rows{"row", uncontested(read_stretch, written_stretch)};
  const AxisGroup columns{"column", uncontested(written_stretch, read_stretch)};
  const AxisGroup elements{"element", {written.rend() - std::ptrdiff_t(shared), written.rend()}};

  AxisGroup batch{"batch", kernel.body->indices};
  std::erase_if(batch.indices, [&](const Value* index) {
    return is_among(rows.indices, index) || is_among(columns.indices, index) ||
           is_among(elements.indices, index);
  });
  if (shared > 0) {
    rows.indices.insert(rows.indices.begin(), batch.indices.begin(), batch.indices.end());
    return {rows, columns, elements};
  }
  if (batch.indices.empty()) return {rows, columns};
  // After the columns, a block's threads go on along whichever the result has next.
  const bool is_batch_next = is_among(batch.indices, written[columns.indices.size()]);
  if (is_batch_next && permutation.allows_merging &&
      length_of(columns.indices, estimates) < kLongRow)
    return {rows, batch, columns};
  return {batch, rows, columns};
}

}  // namespace heddle::plan
