// A large call on host data whose rows are independent. It runs in slices of rows, on several
// threads and streams, so that one slice's kernels overlap the others' uploads and downloads.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "heddle/transfer_device.hpp"

namespace heddle {

class Transfers;

/// Says that any run of a function's rows can be computed by a call on just those rows, with the
/// same values and the same faults. Every result has these rows as its first axis.
struct IndependentRows {
  int size = 0;                   ///< The size that counts them.
  std::vector<bool> is_cut_into;  ///< For each parameter, whether its first axis is these rows.
};

/// The rows of each slice, or nothing if the call would not gain. `bytes` are those of its results
/// and of the parameters that are cut.
std::optional<std::int64_t> choose_slice_rows(std::int64_t all_rows, std::size_t bytes);

/// One slice's arrays in device memory.
struct Slice {
  std::vector<const void*> parameters;  ///< Null for those that are not cut.
  std::vector<void*> results;
  Stream stream = nullptr;
};

/// Its arrays are dense and on the host, and no result overlaps a parameter.
struct SlicedCall {
  std::int64_t all_rows = 0;
  std::int64_t slice_rows = 0;
  /// Nothing for those that are not cut.
  std::vector<std::optional<std::span<const std::byte>>> parameters;
  std::vector<std::span<std::byte>> results;
  /// Puts the kernels for `slice_rows` rows on the slice's stream, and throws their fault. Several
  /// threads call it at once.
  std::function<void(const Slice&)> compute;
};

/// Starts when the stream's work is done, and returns when all results are there.
void run_in_slices(Transfers& transfers, const SlicedCall& call, Stream stream);

}  // namespace heddle
