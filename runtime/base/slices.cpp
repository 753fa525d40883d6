#include "heddle/slices.hpp"

#include <algorithm>
#include <bit>

#include "heddle/transfers.hpp"

namespace heddle {
namespace {

/// Of a slice's parameters and results together.
constexpr std::size_t kMostSliceBytes = std::size_t{16} << 20;

/// All slices are equally long, so that one variant serves them. The last starts early if need be.
class SliceJob {
 public:
  SliceJob(const SlicedCall& call, TransferLane& lane, std::size_t number)
      : call_(call),
        lane_(lane),
        first_new_row_(number * call.slice_rows),
        first_row_(std::min<std::size_t>(first_new_row_, call.all_rows - call.slice_rows)) {}

  void run() {
    Slice slice{.stream = lane_.stream()};
    for (const auto& parameter : call_.parameters)
      slice.parameters.push_back(parameter ? upload(*parameter) : nullptr);
    for (const std::span<std::byte> result : call_.results)
      slice.results.push_back(allocate(rows_from(first_row_, result).size()));
    call_.compute(slice);
    for (std::size_t at = 0; at < call_.results.size(); ++at)
      download_new_rows(call_.results[at], slice.results[at]);
  }

 private:
  /// Up to the end of this slice.
  template <class Byte>
  std::span<Byte> rows_from(std::size_t row, std::span<Byte> array) const {
    const std::size_t row_bytes = array.size() / call_.all_rows;
    return array.first((first_row_ + call_.slice_rows) * row_bytes).subspan(row * row_bytes);
  }

  void* allocate(std::size_t bytes) {
    return memory_.emplace_back(allocate_scratch(lane_.device(), bytes, lane_.stream())).get();
  }

  const void* upload(std::span<const std::byte> parameter) {
    const std::span<const std::byte> rows = rows_from(first_row_, parameter);
    void* memory = allocate(rows.size());
    lane_.upload(memory, rows.data(), rows.size());
    return memory;
  }

  /// Another thread may be writing the rows that this slice shares with the one before it.
  void download_new_rows(std::span<std::byte> result, const void* memory) {
    const std::span<std::byte> rows = rows_from(first_new_row_, result);
    const std::size_t skipped = rows_from(first_row_, result).size() - rows.size();
    lane_.download(rows.data(), static_cast<const std::byte*>(memory) + skipped, rows.size());
  }

  const SlicedCall& call_;
  TransferLane& lane_;
  std::size_t first_new_row_;
  std::size_t first_row_;
  std::vector<OwnedMemory> memory_;
};

}  // namespace

std::optional<std::int64_t> choose_slice_rows(std::int64_t all_rows, std::size_t bytes) {
  if (bytes == 0) return std::nullopt;
  // A power of two, so that calls of different lengths share their kernels.
  const std::size_t rows = std::bit_floor(kMostSliceBytes / (bytes / all_rows));
  if (rows == 0 || all_rows / rows < Transfers::kMostLanes) return std::nullopt;
  return rows;
}

void run_in_slices(Transfers& transfers, const SlicedCall& call, Stream stream) {
  const std::size_t count = (call.all_rows + call.slice_rows - 1) / call.slice_rows;
  const auto run_slice = [&call](TransferLane& lane, std::size_t number) {
    SliceJob(call, lane, number).run();
  };
  transfers.run(count, run_slice, stream);
}

}  // namespace heddle
