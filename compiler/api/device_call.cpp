#include "api/device_call.hpp"

#include <algorithm>

#include "api/sliced_call.hpp"
#include "jit/execute.hpp"

namespace heddle::api {
namespace {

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
        waits_(std::ranges::any_of(binding.outputs, is_for_host)),
        arguments_{
            .sizes = binding.sizes, .stream = stream, .replays_loops = variants.replays_loops()} {}

  void run() {
    refuse_capture_of_host_data();
    const std::optional<std::int64_t> slice_rows =
        waits_ ? slice_rows_for(variants_, binding_) : std::nullopt;
    add_parameters(slice_rows.has_value());
    if (slice_rows) return call_in_slices(variants_, backend_, binding_, arguments_, *slice_rows);

    for (std::size_t at = 0; at < binding_.outputs.size(); ++at) add_result(at);
    enqueue_with_record(variants_.get(device_, binding_.sizes, are_all_aligned(arguments_)));
    if (!waits_) return;
    backend_.check(stream_);
    if (own_record_) own_record_->check();
    for (std::size_t at = 0; at < binding_.outputs.size(); ++at) download_result(at);
  }

 private:
  /// The first array or result that is on the host, if any.
  const Port* port_on_host() const {
    for (std::size_t at = 0; at < binding_.parameters.size(); ++at) {
      const Argument& argument = binding_.parameters[at];
      if (!argument.shape.empty() && !argument.is_on_device())
        return &variants_.program().signature().parameters[at];
    }
    const auto output = std::ranges::find_if(binding_.outputs, is_for_host);
    return output == binding_.outputs.end() ? nullptr : output->port;
  }

  void refuse_capture_of_host_data() const {
    const Port* port = port_on_host();
    if (port == nullptr || !device_.is_capturing(stream_)) return;
    throw Error(Error::Kind::usage, "a graph cannot capture this call, because '" + port->name +
                                        "' is on the host; pass it in device memory");
  }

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
    backend_.transfers().upload(dense, staging ? staging.get() : rows.data, rows.total_bytes(),
                                stream_);
    return dense;
  }

  void add_parameters(bool is_sliced) {
    arguments_.parameters.resize(binding_.parameters.size());
    for (std::size_t at = 0; at < binding_.parameters.size(); ++at) {
      const Argument& argument = binding_.parameters[at];
      DeviceArguments::Parameter& parameter = arguments_.parameters[at];
      parameter.scalar = binding_.scalars[at];
      if (argument.shape.empty() || (is_sliced && variants_.independent_rows()->is_cut_into[at]))
        continue;
      parameter.array = dense_on_device(argument, variants_.placement_of_parameter(at));
    }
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

  void enqueue_with_record(const std::shared_ptr<const Variant>& variant) {
    const Executable& executable = variant->executable;
    if (!executable.can_fault()) return enqueue(executable, nullptr);
    if (device_.is_capturing(stream_))
      return enqueue(executable, backend_.record_for_graphs(variant));
    FaultRecord record = backend_.take_record(variant, stream_);
    try {
      enqueue(executable, record.fault());
    } catch (const SourceError&) {
      throw;  // The record has had its say.
    } catch (...) {
      backend_.defer(std::move(record));  // It may hold the fault of an earlier call.
      throw;
    }
    if (waits_) {
      own_record_ = std::move(record);
    } else {
      backend_.defer(std::move(record));
    }
  }

  void enqueue(const Executable& executable, Fault* fault) {
    arguments_.fault = fault;
    execute(executable, arguments_);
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
    backend_.transfers().download(staging ? staging.get() : rows.data, arguments_.results[at],
                                  rows.total_bytes(), stream_);
    if (staging) rows.unpack_from(staging.get());
  }

  VariantCache& variants_;
  Backend& backend_;
  Device& device_;
  const Binding& binding_;
  Stream stream_;
  bool waits_;
  DeviceArguments arguments_;
  std::vector<OwnedMemory> scratch_;
  std::optional<FaultRecord> own_record_;  ///< Of a call that waits, and so throws its own fault.
};

}  // namespace

void call_on_device(VariantCache& variants, Backend& backend, const Binding& binding,
                    Stream stream) {
  DeviceCall(variants, backend, binding, stream).run();
}

}  // namespace heddle::api
