#include "api/sliced_call.hpp"

#include <algorithm>

#include "heddle/slices.hpp"

namespace heddle::api {
namespace {

bool is_dense_on_host(const Argument& argument) {
  return !argument.is_on_device() && rows_of(argument).is_dense();
}

/// Then a slice would change what a later one has yet to read.
bool overwrites_a_parameter(const Argument& result, const Binding& binding) {
  return std::ranges::any_of(binding.parameters, [&](const Argument& parameter) {
    return rows_of(result).overlaps(rows_of(parameter));
  });
}

std::span<std::byte> bytes_of(const Argument& dense) {
  return {static_cast<std::byte*>(dense.data), rows_of(dense).total_bytes()};
}

void compute_slice(const Executable& executable, DeviceArguments arguments, const Slice& slice) {
  for (std::size_t at = 0; at < slice.parameters.size(); ++at) {
    if (slice.parameters[at] != nullptr) arguments.parameters[at].array = slice.parameters[at];
  }
  arguments.results = slice.results;
  arguments.stream = slice.stream;
  const OwnedMemory fault =
      executable.can_fault() ? allocate_fault_record(executable.device(), slice.stream) : nullptr;
  arguments.fault = static_cast<Fault*>(fault.get());

  execute(executable, arguments);
  check_for_fault(executable, arguments.fault, slice.stream);
}

}  // namespace

std::optional<std::int64_t> slice_rows_for(const VariantCache& variants, const Binding& binding) {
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
  return choose_slice_rows(binding.sizes[independent->size], bytes);
}

void call_in_slices(VariantCache& variants, Backend& backend, const Binding& binding,
                    DeviceArguments shared, std::int64_t slice_rows) {
  const IndependentRows& independent = variants.independent_rows().value();
  shared.sizes[independent.size] = slice_rows;
  const std::shared_ptr<const Variant> variant =
      variants.get(*backend.device(), shared.sizes, are_all_aligned(shared));

  SlicedCall call{.all_rows = binding.sizes[independent.size], .slice_rows = slice_rows};
  call.parameters.resize(binding.parameters.size());
  for (std::size_t at = 0; at < binding.parameters.size(); ++at) {
    if (independent.is_cut_into[at]) call.parameters[at] = bytes_of(binding.parameters[at]);
  }
  for (const Output& output : binding.outputs) call.results.push_back(bytes_of(*output.argument));
  call.compute = [&](const Slice& slice) { compute_slice(variant->executable, shared, slice); };
  backend.check(shared.stream);
  run_in_slices(backend.transfers(), call, shared.stream);
}

}  // namespace heddle::api
