#include "api/device_call.hpp"

#include <algorithm>

#include "jit/execute.hpp"

namespace heddle::api {
namespace {

bool is_aligned(const void* data) { return reinterpret_cast<std::uintptr_t>(data) % 16 == 0; }

bool is_for_host(const Output& output) {
  return output.argument == nullptr || !output.argument->is_on_device();
}

/// Kernels take dense arrays that do not overlap what they write. Any other argument is replaced
/// by scratch memory for the length of the call.
class DeviceCall {
 public:
  DeviceCall(VariantCache& variants, Backend& backend, const Binding& binding, Stream stream)
      : variants_(variants),
        backend_(backend),
        device_(*backend.device()),
        binding_(binding),
        stream_(stream),
        arguments_{.sizes = binding.sizes, .stream = stream} {}

  void run() {
    for (std::size_t at = 0; at < binding_.parameters.size(); ++at) add_parameter(at);
    for (std::size_t at = 0; at < binding_.outputs.size(); ++at) add_result(at);
    FaultRecord record =
        backend_.take_record(variants_.get(device_, binding_.sizes, are_all_aligned()), stream_);
    const bool waits = std::ranges::any_of(binding_.outputs, is_for_host);
    try {
      enqueue(record);
    } catch (const SourceError&) {
      throw;  // The record has had its say.
    } catch (...) {
      backend_.defer(std::move(record));  // It may hold the fault of an earlier call.
      throw;
    }
    if (!waits) {
      backend_.defer(std::move(record));
      return;
    }
    backend_.check(stream_);
    record.check(device_);
    for (std::size_t at = 0; at < binding_.outputs.size(); ++at) download_result(at);
  }

 private:
  void* allocate(std::size_t bytes, const plan::Placement& placement) {
    if (!placement.has(ir::Space::managed))
      return scratch_.emplace_back(allocate_scratch(device_, bytes, stream_)).get();
    OwnedMemory memory(device_.allocate_managed(bytes, stream_),
                       [this](void* data) { device_.release_managed(data, stream_); });
    device_.prefetch(memory.get(), bytes, stream_);
    return scratch_.emplace_back(std::move(memory)).get();
  }

  /// Dense host memory for a transfer to pass through. Null if it can use the caller's.
  OwnedMemory staging_for(const Rows& rows, Memory memory, const plan::Placement& placement) {
    if (placement.has(ir::Space::pinned) && memory != Memory::pinned) {
      return {device_.allocate_pinned(rows.total_bytes()),
              [this](void* data) { device_.release_pinned(data); }};
    }
    if (rows.is_dense()) return nullptr;
    return {operator new(rows.total_bytes()), [](void* data) { operator delete(data); }};
  }

  void* in_place(const Argument& argument) {
    if (argument.memory == Memory::managed)
      device_.prefetch(argument.data, rows_of(argument).total_bytes(), stream_);
    return argument.data;
  }

  const void* dense_on_device(const Argument& argument, const plan::Placement& placement) {
    const Rows rows = rows_of(argument);
    // An empty view may be null, which not every user of an address accepts.
    if (argument.is_on_device() && rows.count == 1) return in_place(argument);
    void* dense = allocate(rows.total_bytes(), placement);
    if (argument.is_on_device()) {
      device_.copy(dense, rows.bytes, rows.data, rows.pitch, rows.bytes, rows.count, stream_);
      return dense;
    }
    const OwnedMemory staging = staging_for(rows, argument.memory, placement);
    if (staging) rows.pack_into(staging.get());
    device_.upload(dense, staging ? staging.get() : rows.data, rows.total_bytes(), stream_);
    return dense;
  }

  void add_parameter(std::size_t at) {
    const Argument& argument = binding_.parameters[at];
    DeviceArguments::Parameter parameter{.scalar = binding_.scalars[at]};
    if (!argument.shape.empty())
      parameter.array = dense_on_device(argument, variants_.placement_of_parameter(at));
    arguments_.parameters.push_back(parameter);
  }

  bool can_write_in_place(const Output& output) const {
    if (is_for_host(output)) return false;
    const Rows rows = rows_of(*output.argument);
    return rows.count == 1 && std::ranges::none_of(binding_.parameters, [&](const Argument& read) {
             return read.is_on_device() && rows.overlaps(rows_of(read));
           });
  }

  void add_result(std::size_t at) {
    const Output& output = binding_.outputs[at];
    arguments_.results.push_back(can_write_in_place(output)
                                     ? in_place(*output.argument)
                                     : allocate(output.capacity, variants_.placement_of_yield(at)));
  }

  bool are_all_aligned() const {
    return std::ranges::all_of(arguments_.results, is_aligned) &&
           std::ranges::all_of(arguments_.parameters, is_aligned,
                               &DeviceArguments::Parameter::array);
  }

  void enqueue(const FaultRecord& record) {
    arguments_.fault = record.fault();
    execute(record.variant->compiled, *record.variant->module, device_, arguments_);
    for (std::size_t at = 0; at < binding_.outputs.size(); ++at) {
      const Output& output = binding_.outputs[at];
      const void* dense = arguments_.results[at];
      if (is_for_host(output) || dense == output.argument->data) continue;
      const Rows rows = rows_of(*output.argument);
      device_.copy(rows.data, rows.pitch, dense, rows.bytes, rows.bytes, rows.count, stream_);
    }
  }

  std::int64_t download_count(std::size_t at) {
    std::int64_t count = 0;
    device_.download(&count, arguments_.results[at], sizeof count, stream_);
    return count;
  }

  void download_result(std::size_t at) {
    const Output& output = binding_.outputs[at];
    if (output.argument == nullptr || !is_for_host(output)) return;
    const Rows rows = output.is_filtered() ? output.rows_for_kept(download_count(at + 1))
                                           : rows_of(*output.argument);
    const OwnedMemory staging =
        staging_for(rows, output.argument->memory, variants_.placement_of_yield(at));
    device_.download(staging ? staging.get() : rows.data, arguments_.results[at],
                     rows.total_bytes(), stream_);
    if (staging) rows.unpack_from(staging.get());
  }

  VariantCache& variants_;
  Backend& backend_;
  Device& device_;
  const Binding& binding_;
  Stream stream_;
  DeviceArguments arguments_;
  std::vector<OwnedMemory> scratch_;
};

}  // namespace

void call_on_device(VariantCache& variants, Backend& backend, const Binding& binding,
                    Stream stream) {
  DeviceCall(variants, backend, binding, stream).run();
}

}  // namespace heddle::api
