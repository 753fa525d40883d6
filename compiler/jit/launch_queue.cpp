#include "jit/launch_queue.hpp"

#include <algorithm>

namespace heddle {
namespace {

/// After a multiple of this many iterations, up to four rotating buffers are back in their places.
constexpr std::size_t kIterationsPerRound = 12;
constexpr std::size_t kLeastBatch = 32;
constexpr std::size_t kMostEntries = 32;

}  // namespace

void launch_now(Device& device, const KernelCall& call, Stream stream) {
  const ProfilerRange range(device, call.label);
  call.kernel->launch(call.shape, call.addresses(), stream);
}

void GraphCache::launch(Device& device, std::span<const KernelCall> batch, Stream stream) {
  Entries taken = take(batch, stream);
  if (taken.empty()) {
    for (const KernelCall& call : batch) launch_now(device, call, stream);
    taken.push_back({stream, {batch.begin(), batch.end()}});
    return put_back(std::move(taken));
  }
  Entry& entry = taken.front();
  for (std::size_t at = 0; at < batch.size(); ++at) {
    if (entry.calls[at] == batch[at]) continue;
    entry.calls[at] = batch[at];
    if (entry.graph) entry.graph->update(at, batch[at]);
  }
  if (!entry.graph) entry.graph = device.create_graph(batch);
  const ProfilerRange range(device, batch.front().label);
  entry.graph->launch(stream);
  put_back(std::move(taken));
}

GraphCache::Entries GraphCache::take(std::span<const KernelCall> batch, Stream stream) {
  const std::scoped_lock lock(mutex_);
  const auto found = std::ranges::find_if(entries_, [&](const Entry& entry) {
    return entry.stream == stream &&
           std::ranges::equal(entry.calls, batch, {}, &KernelCall::kernel, &KernelCall::kernel);
  });
  Entries taken;
  if (found != entries_.end()) taken.splice(taken.end(), entries_, found);
  return taken;
}

void GraphCache::put_back(Entries taken) {
  const std::scoped_lock lock(mutex_);
  entries_.splice(entries_.begin(), taken);
  if (entries_.size() > kMostEntries) entries_.pop_back();
}

void LaunchQueue::add(const KernelCall& call) {
  if (depth_ == 0 || graphs_ == nullptr) return launch_now(device_, call, stream_);
  batch_.push_back(call);
}

void LaunchQueue::flush() {
  for (const KernelCall& call : batch_) launch_now(device_, call, stream_);
  batch_.clear();
  iterations_ = 0;
}

void LaunchQueue::end_iteration() {
  if (batch_.empty()) return;
  if (++iterations_ % kIterationsPerRound != 0 || batch_.size() < kLeastBatch) return;
  // The caller's graph cannot capture the launch of another.
  if (device_.is_capturing(stream_)) return flush();
  graphs_->launch(device_, batch_, stream_);
  batch_.clear();
  iterations_ = 0;
}

void LaunchQueue::leave_loop() {
  if (--depth_ == 0) flush();
}

}  // namespace heddle
