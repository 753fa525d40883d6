#include "api/backend.hpp"

#include <algorithm>
#include <iterator>
#include <map>
#include <utility>

#include "jit/execute.hpp"

namespace heddle::api {
namespace {

/// `cudaStreamPerThread` names another stream in each thread.
bool is_per_thread(Stream stream) { return reinterpret_cast<std::uintptr_t>(stream) == 2; }

}  // namespace

bool machine_has_gpu() {
  static const bool has_gpu = !list_gpus().empty();
  return has_gpu;
}

OwnedMemory allocate_fault_record(Device& device, Stream stream) {
  OwnedMemory record = allocate_scratch(device, sizeof(Fault), stream);
  device.zero(record.get(), sizeof(Fault), stream);
  return record;
}

void FaultRecord::check() const { check_for_fault(variant->executable, fault(), stream); }

Backend& Backend::of(Target target) {
  if (target.kind == Target::Kind::automatic)
    target = machine_has_gpu() ? Target::gpu() : Target::cpu();
  // Never destroyed, since a static Array or Function may be released later than this would be.
  static auto& backends = *new std::map<std::pair<Target::Kind, int>, Backend>;
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  return backends.try_emplace({target.kind, target.ordinal}, target).first->second;
}

Backend::Backend(Target target) : target_(target) {
  if (target.kind == Target::Kind::gpu) device_ = open_gpu(target.ordinal);
  if (target.kind == Target::Kind::simulator) device_ = open_simulator();
  if (device_) transfers_ = std::make_unique<Transfers>(*device_);
}

std::string Backend::name() const {
  if (target_.kind == Target::Kind::gpu) return "GPU " + std::to_string(target_.ordinal);
  return device_ ? "the simulator" : "the interpreter";
}

FaultRecord Backend::take_record(std::shared_ptr<const Variant> variant, Stream stream) {
  FaultRecord record{std::move(variant), stream, std::this_thread::get_id()};
  {
    const std::scoped_lock lock(mutex_);
    const auto earlier = std::ranges::find_if(deferred_, [&](const FaultRecord& other) {
      return other.variant == record.variant && other.stream == stream &&
             other.thread == record.thread;
    });
    if (earlier != deferred_.end()) {
      record = std::move(*earlier);
      deferred_.erase(earlier);
      return record;
    }
  }
  record.memory = allocate_fault_record(*device_, stream);
  return record;
}

void Backend::defer(FaultRecord record) {
  const std::scoped_lock lock(mutex_);
  deferred_.push_back(std::move(record));
}

Fault* Backend::record_for_graphs(const std::shared_ptr<const Variant>& variant) {
  const std::scoped_lock lock(mutex_);
  for (const GraphRecord& record : graph_records_) {
    if (record.variant.lock() == variant) return record.fault;
  }
  Fault* fault = nullptr;
  device_->outside_capture([&](Stream stream) {
    fault = static_cast<Fault*>(allocate_fault_record(*device_, stream).release());
  });
  return graph_records_.emplace_back(GraphRecord{variant, fault}).fault;
}

void Backend::check_graph_records(Stream stream) {
  std::vector<GraphRecord> records;
  {
    const std::scoped_lock lock(mutex_);
    std::erase_if(graph_records_, [&](const GraphRecord& record) {
      const bool has_expired = record.variant.expired();
      if (has_expired) device_->release(record.fault, stream);
      return has_expired;
    });
    records = graph_records_;
  }
  for (const GraphRecord& record : records) {
    const std::shared_ptr<const Variant> variant = record.variant.lock();
    try {
      if (variant) check_for_fault(variant->executable, record.fault, stream);
    } catch (const SourceError&) {
      device_->zero(record.fault, sizeof(Fault), stream);
      device_->wait(stream);
      throw;
    }
  }
}

std::vector<FaultRecord> Backend::take_deferred(Stream stream) {
  const auto stays = [stream](const FaultRecord& record) {
    return record.stream != stream ||
           (is_per_thread(stream) && record.thread != std::this_thread::get_id());
  };
  const std::scoped_lock lock(mutex_);
  const auto first = std::stable_partition(deferred_.begin(), deferred_.end(), stays);
  std::vector<FaultRecord> taken(std::make_move_iterator(first),
                                 std::make_move_iterator(deferred_.end()));
  deferred_.erase(first, deferred_.end());
  return taken;
}

void Backend::check(Stream stream) {
  if (!device_) return;
  if (device_->is_capturing(stream))
    throw Error(Error::Kind::usage, "cannot wait for a stream while a graph captures it");
  const std::vector<FaultRecord> records = take_deferred(stream);
  device_->wait(stream);
  for (const FaultRecord& record : records) record.check();
  check_graph_records(stream);
}

}  // namespace heddle::api

namespace heddle {

void check(Stream stream, Target target) { api::Backend::of(target).check(stream); }

}  // namespace heddle
