#include "api/sliced_call.hpp"

#include <algorithm>
#include <bit>

namespace heddle::api {
namespace {

/// Of a slice's parameters and results together.
constexpr std::size_t kMostSliceBytes = std::size_t{16} << 20;

bool is_dense_on_host(const Argument& argument) {
  return !argument.is_on_device() && rows_of(argument).is_dense();
}

/// Then a slice would change what a later one has yet to read.
bool overwrites_a_parameter(const Argument& result, const Binding& binding) {
  return std::ranges::any_of(binding.parameters, [&](const Argument& parameter) {
    return rows_of(result).overlaps(rows_of(parameter));
  });
}

/// One array's share of a slice, in device memory.
class Slice {
 public:
  Slice(Device& device, TransferLane& lane, const Argument& argument, std::size_t first_row,
        std::size_t rows)
      : lane_(lane),
        row_bytes_(rows_of(argument).total_bytes() / argument.shape[0]),
        bytes_(rows * row_bytes_),
        host_(static_cast<std::byte*>(argument.data) + first_row * row_bytes_),
        memory_(allocate_scratch(device, bytes_, lane.stream())) {}

  std::byte* data() const { return static_cast<std::byte*>(memory_.get()); }

  void upload() const { lane_.upload(data(), host_, bytes_); }

  void download(std::size_t skipped_rows) const {
    const std::size_t skipped = skipped_rows * row_bytes_;
    lane_.download(host_ + skipped, data() + skipped, bytes_ - skipped);
  }

 private:
  TransferLane& lane_;
  std::size_t row_bytes_;
  std::size_t bytes_;
  std::byte* host_;
  OwnedMemory memory_;
};

/// All slices are equally long, so that one variant serves them. The last starts early if need be.
struct SlicedCall {
  const Executable& executable;
  const IndependentRows& independent;
  const Binding& binding;
  const DeviceArguments& shared;

  std::size_t all_rows() const { return binding.sizes[independent.size]; }
  std::size_t slice_rows() const { return shared.sizes[independent.size]; }
  std::size_t slice_count() const { return (all_rows() + slice_rows() - 1) / slice_rows(); }

  void operator()(TransferLane& lane, std::size_t number) const {
    Device& device = executable.device();
    const std::size_t first_new_row = number * slice_rows();
    const std::size_t first_row = std::min(first_new_row, all_rows() - slice_rows());
    DeviceArguments arguments = shared;
    arguments.stream = lane.stream();

    std::vector<Slice> parameters;
    for (std::size_t at = 0; at < binding.parameters.size(); ++at) {
      if (!independent.is_cut_into[at]) continue;
      parameters.emplace_back(device, lane, binding.parameters[at], first_row, slice_rows());
      parameters.back().upload();
      arguments.parameters[at].array = parameters.back().data();
    }
    std::vector<Slice> results;
    for (const Output& output : binding.outputs) {
      results.emplace_back(device, lane, *output.argument, first_row, slice_rows());
      arguments.results.push_back(results.back().data());
    }
    const OwnedMemory fault =
        executable.can_fault() ? allocate_fault_record(device, lane.stream()) : nullptr;
    arguments.fault = static_cast<Fault*>(fault.get());

    execute(executable, arguments);
    check_for_fault(executable, arguments.fault, lane.stream());
    for (const Slice& result : results) result.download(first_new_row - first_row);
  }
};

}  // namespace

std::optional<std::int64_t> choose_slice_rows(const VariantCache& variants,
                                              const Binding& binding) {
  const std::optional<IndependentRows>& independent = variants.independent_rows();
  if (!independent) return std::nullopt;
  std::size_t bytes = 0;
  for (const Output& output : binding.outputs) {
    if (!is_dense_on_host(*output.argument) || overwrites_a_parameter(*output.argument, binding))
      return std::nullopt;
    bytes += output.capacity;
  }
  for (std::size_t at = 0; at < binding.parameters.size(); ++at) {
    if (!independent->is_cut_into[at]) continue;
    if (!is_dense_on_host(binding.parameters[at])) return std::nullopt;
    bytes += rows_of(binding.parameters[at]).total_bytes();
  }
  if (bytes == 0) return std::nullopt;

  const std::size_t all_rows = binding.sizes[independent->size];
  // A power of two, so that calls of different lengths share their kernels.
  const std::size_t rows = std::bit_floor(kMostSliceBytes / (bytes / all_rows));
  if (rows == 0 || all_rows / rows < Transfers::kMostLanes) return std::nullopt;
  return rows;
}

void call_in_slices(VariantCache& variants, Backend& backend, const Binding& binding,
                    DeviceArguments shared, std::int64_t slice_rows) {
  const IndependentRows& independent = variants.independent_rows().value();
  shared.sizes[independent.size] = slice_rows;
  const std::shared_ptr<const Variant> variant =
      variants.get(*backend.device(), shared.sizes, are_all_aligned(shared));
  const SlicedCall call{variant->executable, independent, binding, shared};
  backend.check(shared.stream);
  backend.transfers().run(call.slice_count(), call, shared.stream);
}

}  // namespace heddle::api
