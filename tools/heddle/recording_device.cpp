#include "recording_device.hpp"

#include <algorithm>
#include <chrono>
#include <map>
#include <mutex>
#include <thread>

#include "heddle/error.hpp"

namespace heddle::cli {
namespace {

using Kind = Activity::Kind;
using Action = std::function<void()>;

/// Times the host by its clock, and the device by a pair of events. It is thread-safe.
class Recorder {
 public:
  explicit Recorder(Device& device) : device_(device), first_event_(device.create_event(true)) {
    first_event_->record(nullptr);
    first_event_->wait();
    first_time_ = std::chrono::steady_clock::now();
  }

  double now() const {
    const auto elapsed = std::chrono::steady_clock::now() - first_time_;
    return std::chrono::duration<double, std::micro>(elapsed).count();
  }

  /// Ends it now.
  void add_on_host(Activity activity) {
    activity.duration = now() - activity.start;
    const std::scoped_lock lock(mutex_);
    activity.track = number_in(threads_, std::this_thread::get_id());
    entries_.push_back({std::move(activity)});
  }

  void call(const char* name, const Action& action) {
    const double start = now();
    action();
    add_on_host({.kind = Kind::driver_call, .name = name, .start = start});
  }

  /// A driver call that puts `activity` on a stream.
  void enqueue(const char* name, Activity activity, Stream stream, const Action& action) {
    Entry entry{std::move(activity), device_.create_event(true), device_.create_event(true)};
    entry.start->record(stream);
    call(name, action);
    entry.stop->record(stream);
    const std::scoped_lock lock(mutex_);
    entry.activity.track = number_in(streams_, stream);
    entries_.push_back(std::move(entry));
  }

  std::vector<Activity> finish() {
    std::vector<Activity> activities;
    for (auto& [activity, start, stop] : entries_) {
      if (start) {
        activity.start = 1000 * start->milliseconds_since(*first_event_);
        activity.duration = 1000 * stop->milliseconds_since(*start);
      }
      activities.push_back(std::move(activity));
    }
    std::ranges::stable_sort(activities, {}, &Activity::start);
    return activities;
  }

 private:
  struct Entry {
    Activity activity;
    std::unique_ptr<Event> start;
    std::unique_ptr<Event> stop;
  };

  template <class Key>
  static int number_in(std::map<Key, int>& numbers, Key key) {
    return numbers.try_emplace(key, static_cast<int>(numbers.size())).first->second;
  }

  Device& device_;
  std::unique_ptr<Event> first_event_;
  std::chrono::steady_clock::time_point first_time_;
  std::mutex mutex_;
  std::map<std::thread::id, int> threads_;
  std::map<Stream, int> streams_;
  std::vector<Entry> entries_;
};

/// This thread's, the innermost last.
std::vector<Activity>& open_ranges() {
  thread_local std::vector<Activity> ranges;
  return ranges;
}

class RecordingKernel final : public Kernel {
 public:
  RecordingKernel(Kernel& kernel, Recorder& recorder) : kernel_(kernel), recorder_(recorder) {}

  /// It takes the name of the range around it, which has the source's line.
  void launch(const LaunchShape& shape, void** arguments, Stream stream) override {
    const std::string name = open_ranges().empty() ? "kernel" : open_ranges().back().name;
    recorder_.enqueue("launch", {Kind::kernel, name}, stream,
                      [&] { kernel_.launch(shape, arguments, stream); });
  }

  KernelResources resources() const override { return kernel_.resources(); }

  int resident_blocks(int threads, std::uint32_t dynamic_shared_bytes) override {
    return kernel_.resident_blocks(threads, dynamic_shared_bytes);
  }

 private:
  Kernel& kernel_;
  Recorder& recorder_;
};

class RecordingModule final : public Module {
 public:
  RecordingModule(std::unique_ptr<Module> module, Recorder& recorder)
      : module_(std::move(module)), recorder_(recorder) {}

  Kernel& kernel(const std::string& name) override {
    const std::scoped_lock lock(mutex_);
    recorder_.call("load kernel",
                   [&] { kernels_.try_emplace(name, module_->kernel(name), recorder_); });
    return kernels_.at(name);
  }

  ConstantSymbol constant(const std::string& name) override { return module_->constant(name); }

  std::unique_ptr<ConstantLease> lease_constants(Stream stream) override {
    return module_->lease_constants(stream);
  }

 private:
  std::unique_ptr<Module> module_;
  Recorder& recorder_;
  std::mutex mutex_;
  std::map<std::string, RecordingKernel> kernels_;
};

class RecordingDevice final : public Device {
 public:
  RecordingDevice(Device& device, Recorder& recorder) : device_(device), recorder_(recorder) {}

  const DeviceLimits& limits() const override { return device_.limits(); }
  bool is_simulator() const override { return device_.is_simulator(); }

  std::unique_ptr<Module> load(const std::string& image) override {
    return std::make_unique<RecordingModule>(
        timed("load module", [&] { return device_.load(image); }), recorder_);
  }

  void* allocate(std::size_t bytes, Stream stream) override {
    return timed("allocate", [&] { return device_.allocate(bytes, stream); });
  }

  void release(void* memory, Stream stream) noexcept override {
    recorder_.call("release", [&] { device_.release(memory, stream); });
  }

  void* allocate_managed(std::size_t bytes, Stream stream) override {
    return timed("allocate managed", [&] { return device_.allocate_managed(bytes, stream); });
  }

  void release_managed(void* memory, Stream stream) noexcept override {
    recorder_.call("release managed", [&] { device_.release_managed(memory, stream); });
  }

  void prefetch(const void* memory, std::size_t bytes, Stream stream) override {
    copying("prefetch", bytes, stream, [&] { device_.prefetch(memory, bytes, stream); });
  }

  void* allocate_pinned(std::size_t bytes) override {
    return timed("allocate pinned", [&] { return device_.allocate_pinned(bytes); });
  }

  void release_pinned(void* memory) noexcept override {
    recorder_.call("release pinned", [&] { device_.release_pinned(memory); });
  }

  std::uint64_t bind_texture(const TextureRequest& request, Stream stream) override {
    return timed("bind texture", [&] { return device_.bind_texture(request, stream); });
  }

  void release_textures(Stream stream) override { device_.release_textures(stream); }

  void upload(void* to, const void* from, std::size_t bytes, Stream stream) override {
    copying("upload", bytes, stream, [&] { device_.upload(to, from, bytes, stream); });
  }

  void download(void* to, const void* from, std::size_t bytes, Stream stream) override {
    copying("download", bytes, stream, [&] { device_.download(to, from, bytes, stream); });
  }

  void start_upload(void* to, const void* from, std::size_t bytes, Stream stream) override {
    copying("upload", bytes, stream, [&] { device_.start_upload(to, from, bytes, stream); });
  }

  void start_download(void* to, const void* from, std::size_t bytes, Stream stream) override {
    copying("download", bytes, stream, [&] { device_.start_download(to, from, bytes, stream); });
  }

  bool is_pageable(const void* memory) override { return device_.is_pageable(memory); }

  void copy(void* to, std::size_t to_pitch, const void* from, std::size_t from_pitch,
            std::size_t row_bytes, std::size_t rows, Stream stream) override {
    copying("device copy", row_bytes * rows, stream,
            [&] { device_.copy(to, to_pitch, from, from_pitch, row_bytes, rows, stream); });
  }

  void zero(void* memory, std::size_t bytes, Stream stream) override {
    copying("zero", bytes, stream, [&] { device_.zero(memory, bytes, stream); });
  }

  void wait(Stream stream) override {
    recorder_.call("wait", [&] { device_.wait(stream); });
  }

  double time(const Action& enqueue, Stream stream) override {
    return device_.time(enqueue, stream);
  }

  Stream create_stream() override {
    return timed("create stream", [&] { return device_.create_stream(); });
  }

  void destroy_stream(Stream stream) noexcept override { device_.destroy_stream(stream); }

  std::unique_ptr<Event> create_event(bool is_timed) override {
    return device_.create_event(is_timed);
  }

  std::unique_ptr<Graph> create_graph(std::span<const KernelCall> /*calls*/) override {
    throw Error(Error::Kind::device, "a profile cannot time the kernels of a graph");
  }

  bool is_capturing(Stream stream) override { return device_.is_capturing(stream); }

  void outside_capture(const std::function<void(Stream)>& work) override {
    device_.outside_capture(work);
  }

  void begin_range(const char* name) override {
    open_ranges().push_back({.kind = Kind::range, .name = name, .start = recorder_.now()});
    device_.begin_range(name);
  }

  void end_range() noexcept override {
    device_.end_range();
    recorder_.add_on_host(std::move(open_ranges().back()));
    open_ranges().pop_back();
  }

 private:
  template <class Call>
  std::invoke_result_t<Call> timed(const char* name, const Call& call) {
    std::invoke_result_t<Call> result{};
    recorder_.call(name, [&] { result = call(); });
    return result;
  }

  void copying(const char* name, std::size_t bytes, Stream stream, const Action& action) {
    if (bytes == 0) return;
    recorder_.enqueue(name, {.kind = Kind::copy, .name = name, .bytes = bytes}, stream, action);
  }

  Device& device_;
  Recorder& recorder_;
};

}  // namespace

std::vector<Activity> record_activities(Device& device, const std::function<void(Device&)>& work) {
  Recorder recorder(device);
  RecordingDevice stand_in(device, recorder);
  work(stand_in);
  return recorder.finish();
}

}  // namespace heddle::cli
