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

OwnedMemory allocate_scratch(Device& device, std::size_t bytes, Stream stream) {
  return {device.allocate(bytes, stream),
          [&device, stream](void* memory) { device.release(memory, stream); }};
}

void FaultRecord::check(Device& device) const {
  check_for_fault(variant->compiled, device, {.fault = fault(), .stream = stream});
}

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
}

std::string Backend::name() const {
  if (target_.kind == Target::Kind::gpu) return "GPU " + std::to_string(target_.ordinal);
  return device_ ? "the simulator" : "the interpreter";
}

FaultRecord Backend::take_record(std::shared_ptr<const Variant> variant, Stream stream) {
  FaultRecord record{std::move(variant), stream, std::this_thread::get_id()};
  if (record.variant->compiled.lowered().fault_numbers.empty()) return record;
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
  record.memory = allocate_scratch(*device_, sizeof(Fault), stream);
  device_->zero(record.fault(), sizeof(Fault), stream);
  return record;
}

void Backend::defer(FaultRecord record) {
  if (!record.memory) return;
  const std::scoped_lock lock(mutex_);
  deferred_.push_back(std::move(record));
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
  const std::vector<FaultRecord> records = take_deferred(stream);
  device_->wait(stream);
  for (const FaultRecord& record : records) record.check(*device_);
}

}  // namespace heddle::api

namespace heddle {

void check(Stream stream, Target target) { api::Backend::of(target).check(stream); }

}  // namespace heddle
