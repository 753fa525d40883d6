// Long host loops replay as graphs. The host still performs every iteration, but only notes its
// launches, and sends them in batches. A batch with the same kernels as an earlier one reuses that
// one's graph, after updating the launches that differ. So nothing has to be proved about buffers
// that swap, or about arguments that follow the loop's index.
//
// A `Sender` puts work on one stream. It has the types `Call` and `Graph`, and `stream()`,
// `is_capturing()`, `launch(call)`, `create_graph(calls)` and `replay(graph, first_call)`.
#pragma once

#include <algorithm>
#include <cstddef>
#include <list>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

namespace heddle {

/// The graphs of recent batches on one device. It is thread-safe.
template <class Sender>
class GraphCache {
 public:
  using Calls = std::vector<typename Sender::Call>;

  /// Building a graph costs more than its launches, so kernels get one when they come again.
  void launch(const Sender& sender, const Calls& batch) {
    Entries taken = take(batch, sender.stream());
    if (taken.empty()) {
      for (const auto& call : batch) sender.launch(call);
      taken.push_back({sender.stream(), batch, nullptr});
      return put_back(std::move(taken));
    }
    Entry& entry = taken.front();
    for (std::size_t at = 0; at < batch.size(); ++at) {
      if (entry.calls[at] == batch[at]) continue;
      entry.calls[at] = batch[at];
      if (entry.graph) entry.graph->update(at, batch[at]);
    }
    if (!entry.graph) entry.graph = sender.create_graph(batch);
    sender.replay(*entry.graph, batch.front());
    put_back(std::move(taken));
  }

 private:
  struct Entry {
    const void* stream;  ///< A graph's runs never overlap, so each stream has its own.
    Calls calls;
    std::unique_ptr<typename Sender::Graph> graph;
  };
  using Entries = std::list<Entry>;

  /// Removes the entry for these kernels, if there is one.
  Entries take(const Calls& batch, const void* stream) {
    const auto same_kernel = [](const auto& a, const auto& b) { return a.kernel == b.kernel; };
    const std::scoped_lock lock(mutex_);
    const auto found = std::find_if(entries_.begin(), entries_.end(), [&](const Entry& entry) {
      return entry.stream == stream && std::equal(entry.calls.begin(), entry.calls.end(),
                                                  batch.begin(), batch.end(), same_kernel);
    });
    Entries taken;
    if (found != entries_.end()) taken.splice(taken.end(), entries_, found);
    return taken;
  }

  void put_back(Entries taken) {
    constexpr std::size_t kMostEntries = 32;
    const std::scoped_lock lock(mutex_);
    entries_.splice(entries_.begin(), taken);
    if (entries_.size() > kMostEntries) entries_.pop_back();
  }

  std::mutex mutex_;
  Entries entries_;  ///< The most recent first.
};

/// The launches of one call. Flush it before any other use of the stream.
template <class Sender>
class LaunchQueue {
 public:
  /// Without `graphs`, nothing is held back.
  LaunchQueue(Sender sender, GraphCache<Sender>* graphs) : sender_(sender), graphs_(graphs) {}

  const Sender& sender() const { return sender_; }

  void add(const typename Sender::Call& call) {
    if (depth_ == 0 || graphs_ == nullptr) return sender_.launch(call);
    batch_.push_back(call);
  }

  void flush() {
    for (const auto& call : batch_) sender_.launch(call);
    start_batch();
  }

  void enter_loop() { ++depth_; }

  void end_iteration() {
    // After a multiple of this many iterations, up to four rotating buffers are back in place.
    constexpr std::size_t kIterationsPerRound = 12;
    constexpr std::size_t kLeastBatch = 32;
    if (batch_.empty()) return;
    if (++iterations_ % kIterationsPerRound != 0 || batch_.size() < kLeastBatch) return;
    // The caller's graph cannot capture the launch of another.
    if (sender_.is_capturing()) return flush();
    graphs_->launch(sender_, batch_);
    start_batch();
  }

  void leave_loop() {
    if (--depth_ == 0) flush();
  }

 private:
  void start_batch() {
    batch_.clear();
    iterations_ = 0;
  }

  Sender sender_;
  GraphCache<Sender>* graphs_;
  int depth_ = 0;
  typename GraphCache<Sender>::Calls batch_;
  std::size_t iterations_ = 0;  ///< Those that have ended since the batch began.
};

}  // namespace heddle
