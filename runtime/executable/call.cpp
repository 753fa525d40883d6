// Moves the values of an executable to the device, and its results back.

#include <algorithm>
#include <span>

#include "heddle/executable.hpp"
#include "heddle/transfers.hpp"
#include "heddle/workspace.hpp"

namespace heddle {
namespace {

constexpr Stream kDefaultStream = nullptr;

/// A negative extent counts as 0, since the program itself reports it, with its line.
std::size_t capacity_of(const Port& result, const Sizes& sizes) {
  Workspace::Extents bytes = {size_of(result.type)};
  for (const Extent& extent : result.shape)
    bytes.add(std::max<long long>(extent.evaluate(sizes), 0));
  return bytes.bytes(1);
}

class BuiltCall {
 public:
  BuiltCall(const BuiltProgram& program, TransferDevice& device,
            const std::vector<HostArray>& values, const Sizes& sizes)
      : program_(program),
        device_(device),
        values_(values),
        sizes_(sizes),
        transfers_(device),
        arguments_{.sizes = sizes} {}

  std::vector<HostArray> run() {
    const std::optional<std::int64_t> slice_rows = find_slice_rows();
    for (std::size_t at = 0; at < values_.size(); ++at) {
      const bool comes_in_slices = slice_rows && is_cut(at);
      arguments_.parameters.push_back(comes_in_slices ? nullptr : pass(values_[at]));
    }
    return slice_rows ? run_sliced(*slice_rows) : run_whole();
  }

 private:
  const std::vector<Port>& result_ports() const { return program_.signature.results; }
  int row_size() const { return program_.independent_rows->size; }
  bool is_cut(std::size_t at) const { return program_.independent_rows->is_cut_into[at]; }

  std::optional<std::int64_t> find_slice_rows() const {
    if (!program_.independent_rows) return std::nullopt;
    const auto is_negative = [this](const Extent& extent) { return extent.evaluate(sizes_) < 0; };
    std::size_t bytes = 0;
    for (const Port& port : result_ports()) {
      // Slices need the results' shapes before the program has had its say.
      if (std::ranges::any_of(port.shape, is_negative)) return std::nullopt;
      bytes += capacity_of(port, sizes_);
    }
    for (std::size_t at = 0; at < values_.size(); ++at) {
      if (is_cut(at)) bytes += values_[at].byte_count();
    }
    return choose_slice_rows(sizes_[row_size()], bytes);
  }

  void* allocate(std::size_t bytes) {
    return memory_.emplace_back(allocate_scratch(device_, bytes, kDefaultStream)).get();
  }

  const void* pass(const HostArray& value) {
    if (value.shape().empty()) return value.data();
    void* memory = allocate(value.byte_count());
    transfers_.upload(memory, value.data(), value.byte_count(), kDefaultStream);
    return memory;
  }

  std::vector<HostArray> run_whole() {
    for (const Port& port : result_ports()) {
      arguments_.results.push_back(allocate(capacity_of(port, sizes_)));
      arguments_.counts.push_back(port.filtered ? allocate(sizeof(std::int64_t)) : nullptr);
    }
    program_.launch(arguments_);
    // Even a program with no results may have something to print.
    device_.wait(kDefaultStream);
    std::vector<HostArray> results;
    for (std::size_t at = 0; at < result_ports().size(); ++at) results.push_back(download(at));
    return results;
  }

  std::int64_t download_count(std::size_t at) {
    std::int64_t count = 0;
    device_.download(&count, arguments_.counts[at], sizeof count, kDefaultStream);
    return count;
  }

  HostArray download(std::size_t at) {
    const Port& port = result_ports()[at];
    HostArray result(port.type, port.filtered ? Shape{download_count(at)} : shape_of(port, sizes_));
    transfers_.download(result.data(), arguments_.results[at], result.byte_count(), kDefaultStream);
    return result;
  }

  std::vector<HostArray> run_sliced(std::int64_t slice_rows) {
    std::vector<HostArray> results;
    for (const Port& port : result_ports()) results.emplace_back(port.type, shape_of(port, sizes_));

    SlicedCall call{.all_rows = sizes_[row_size()], .slice_rows = slice_rows};
    call.parameters.resize(values_.size());
    for (std::size_t at = 0; at < values_.size(); ++at) {
      if (is_cut(at)) call.parameters[at] = std::span(values_[at].data(), values_[at].byte_count());
    }
    for (HostArray& result : results) call.results.emplace_back(result.data(), result.byte_count());
    call.compute = [&](const Slice& slice) { program_.launch(arguments_for(slice, slice_rows)); };
    run_in_slices(transfers_, call, kDefaultStream);
    return results;
  }

  LauncherArguments arguments_for(const Slice& slice, std::int64_t slice_rows) const {
    LauncherArguments arguments = arguments_;
    arguments.sizes[row_size()] = slice_rows;
    for (std::size_t at = 0; at < values_.size(); ++at) {
      if (is_cut(at)) arguments.parameters[at] = slice.parameters[at];
    }
    arguments.results = slice.results;
    arguments.counts.resize(slice.results.size());
    arguments.stream = slice.stream;
    return arguments;
  }

  const BuiltProgram& program_;
  TransferDevice& device_;
  const std::vector<HostArray>& values_;
  const Sizes& sizes_;
  Transfers transfers_;
  LauncherArguments arguments_;  ///< In a sliced call, only what the slices share.
  std::vector<OwnedMemory> memory_;
};

}  // namespace

std::vector<HostArray> call_built_program(const BuiltProgram& program, TransferDevice& device,
                                          const std::vector<HostArray>& values,
                                          const Sizes& sizes) {
  return BuiltCall(program, device, values, sizes).run();
}

}  // namespace heddle
