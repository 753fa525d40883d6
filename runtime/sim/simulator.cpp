// The simulator as a Device. All work is done by the time the call that enqueues it returns, so
// streams mean nothing here, and a launch throws its own failure.

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <limits>
#include <map>
#include <mutex>
#include <string_view>
#include <utility>

#include "heddle/constant_turn.hpp"
#include "heddle/device.hpp"
#include "heddle/error.hpp"
#include "heddle/managed_ledger.hpp"
#include "memory.hpp"
#include "module_image.hpp"
#include "order.hpp"
#include "scheduler.hpp"
#include "textures.hpp"

namespace heddle {
namespace sim {
namespace {

std::string_view setting(const char* name, std::string_view fallback) {
  const char* value = std::getenv(name);
  return value != nullptr && *value != '\0' ? value : fallback;
}

std::int64_t parse_number(const char* name, std::string_view text, std::string_view expected) {
  std::int64_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size() || number < 0) {
    throw Error(Error::Kind::usage, fmt::format("{} is '{}', not {}", name, text, expected));
  }
  return number;
}

Order chosen_order() {
  constexpr const char* kName = "HEDDLE_SIM_ORDER";
  const std::string_view text = setting(kName, "forward");
  if (text == "forward") return Order(Order::Kind::forward);
  if (text == "reverse") return Order(Order::Kind::reverse);
  return Order(Order::Kind::seeded, parse_number(kName, text, "'forward', 'reverse' or a seed"));
}

DeviceLimits chosen_limits() {
  constexpr const char* kName = "HEDDLE_SIM_MEMORY";
  constexpr std::string_view kFourGibibytes = "4294967296";
  DeviceLimits limits = limits_of_architecture(setting("HEDDLE_SIM_ARCH", "sm_90"));
  limits.name = "simulator";
  limits.memory = parse_number(kName, setting(kName, kFourGibibytes), "a number of bytes");
  return limits;
}

void check_launch(const Launch& launch, std::uint64_t static_shared, const DeviceLimits& limits) {
  const auto check = [&](std::string_view what, std::uint64_t value, std::uint64_t least,
                         std::uint64_t most) {
    if (value >= least && value <= most) return;
    throw Error(Error::Kind::device,
                fmt::format("cannot launch kernel '{}': {} is {}, but must be {} to {}",
                            launch.kernel, what, value, least, most));
  };
  const auto& [grid, block, dynamic_shared] = launch.shape;
  check("grid x", grid[0], 1, 0x7fff'ffff);
  check("grid y", grid[1], 1, 65'535);
  check("grid z", grid[2], 1, 65'535);
  check("block x", block[0], 1, 1024);
  check("block y", block[1], 1, 1024);
  check("block z", block[2], 1, 64);
  check("the number of threads per block", std::uint64_t{block[0]} * block[1] * block[2], 1,
        limits.threads_per_block);
  check("the size of static shared memory", static_shared, 0, 48 << 10);
  check("the size of shared memory", static_shared + dynamic_shared, 0, limits.shared_per_block);
}

/// What executes kernels, one at a time. Modules share it with the device, and may outlive that.
struct Processor {
  const DeviceLimits limits = chosen_limits();
  std::mutex mutex;
  Scheduler scheduler{chosen_order()};
  TextureUnit textures;
};

class SimulatedKernel final : public Kernel {
 public:
  SimulatedKernel(Processor& processor, const ModuleImage& module, const std::string& name)
      : processor_(processor),
        module_(module),
        name_(name),
        entry_(module.entry(name)),
        static_shared_(module.shared_bytes_of(name)) {}

  void launch(const LaunchShape& shape, void** arguments, Stream /*stream*/) override {
    const Launch launch{module_, name_, entry_, shape, arguments, processor_.textures};
    check_launch(launch, static_shared_, processor_.limits);
    const std::lock_guard lock(processor_.mutex);
    processor_.scheduler.run(launch);
  }

  KernelResources resources() const override {
    return {.static_shared_bytes = static_cast<int>(static_shared_)};
  }

  int resident_blocks(int threads, std::uint32_t dynamic_shared_bytes) override {
    const DeviceLimits& limits = processor_.limits;
    if (threads < 1 || threads > limits.threads_per_block) return 0;
    const std::size_t shared = static_shared_ + dynamic_shared_bytes;
    if (std::cmp_greater(shared, limits.shared_per_block)) return 0;
    const int warps = (threads + limits.warp_size - 1) / limits.warp_size;
    const int step = limits.capability >= 80 ? 128 : 256;  // Shared memory comes in such pieces.
    const int wanted = std::max(static_cast<int>(shared) + limits.shared_reserved_per_block, 1);
    const int taken = (wanted + step - 1) / step * step;
    return std::min({limits.blocks_per_multiprocessor,
                     limits.threads_per_multiprocessor / limits.warp_size / warps,
                     limits.shared_per_multiprocessor / taken});
  }

 private:
  Processor& processor_;
  const ModuleImage& module_;
  std::string name_;
  Entry entry_;
  std::size_t static_shared_;
};

/// A kernel has run by the time it is launched, so no stream has to wait for another.
struct LastUse {
  void hold_back(Stream /*stream*/) {}
  void record(Stream /*stream*/) noexcept {}
};

class SimulatedLease final : public ConstantLease {
 public:
  SimulatedLease(Module& module, std::mutex& mutex, Stream stream)
      : module_(module), turn_(mutex, last_use_, stream) {}

  void fill(const std::string& name, const void* device_data, std::size_t bytes) override {
    const ConstantSymbol symbol = module_.constant(name);
    check_constant_fits("'" + name + "'", bytes, symbol.bytes);
    if (bytes != 0) std::memcpy(symbol.address, device_data, bytes);
  }

 private:
  Module& module_;
  LastUse last_use_;
  ConstantTurn<LastUse> turn_;
};

class SimulatedModule final : public Module {
 public:
  SimulatedModule(std::shared_ptr<Processor> processor, const std::string& image)
      : processor_(std::move(processor)), image_(image) {
    std::size_t bytes = 0;
    for (const auto& [name, memory] : image_.constants()) bytes += memory.size();
    check_constant_fits("the module", bytes, processor_->limits.constant_memory);
  }

  Kernel& kernel(const std::string& name) override {
    const std::lock_guard lock(mutex_);
    return kernels_.try_emplace(name, *processor_, image_, name).first->second;
  }

  ConstantSymbol constant(const std::string& name) override {
    const auto found = image_.constants().find(name);
    if (found == image_.constants().end()) {
      throw Error(Error::Kind::device, fmt::format("the module has no constant '{}'", name));
    }
    return {found->second.data(), found->second.size()};
  }

  std::unique_ptr<ConstantLease> lease_constants(Stream stream) override {
    return std::make_unique<SimulatedLease>(*this, constants_mutex_, stream);
  }

 private:
  std::shared_ptr<Processor> processor_;
  ModuleImage image_;
  std::mutex mutex_;
  std::map<std::string, SimulatedKernel> kernels_;
  std::mutex constants_mutex_;
};

class SimulatedGraph final : public Graph {
 public:
  explicit SimulatedGraph(std::span<const KernelCall> calls) : calls_(calls.begin(), calls.end()) {}

  void update(std::size_t at, const KernelCall& call) override { calls_.at(at) = call; }

  void launch(Stream stream) override {
    for (const KernelCall& call : calls_) call.kernel->launch(call.shape, call.addresses(), stream);
  }

 private:
  std::vector<KernelCall> calls_;
};

class SimulatedEvent final : public Event {
 public:
  void record(Stream /*stream*/) override { time_ = std::chrono::steady_clock::now(); }
  void wait() override {}

  double milliseconds_since(const Event& start) override {
    const auto elapsed = time_ - static_cast<const SimulatedEvent&>(start).time_;
    return std::chrono::duration<double, std::milli>(elapsed).count();
  }

 private:
  std::chrono::steady_clock::time_point time_;
};

class Simulator final : public Device {
 public:
  const DeviceLimits& limits() const override { return processor_->limits; }
  bool is_simulator() const override { return true; }

  std::unique_ptr<Module> load(const std::string& image) override {
    return std::make_unique<SimulatedModule>(processor_, image);
  }

  void* allocate(std::size_t bytes, Stream /*stream*/) override { return heap_.allocate(bytes); }
  void release(void* memory, Stream /*stream*/) noexcept override { heap_.release(memory); }

  void* allocate_managed(std::size_t bytes, Stream /*stream*/) override {
    const auto from_host = [this](std::size_t admitted) { return host_heap_.allocate(admitted); };
    return managed_.admit(bytes, heap_.free_bytes(), from_host);
  }

  void release_managed(void* memory, Stream /*stream*/) noexcept override {
    if (managed_.forget(memory)) host_heap_.release(memory);
  }

  void prefetch(const void* /*memory*/, std::size_t /*bytes*/, Stream /*stream*/) override {}

  void* allocate_pinned(std::size_t bytes) override { return host_heap_.allocate(bytes); }
  void release_pinned(void* memory) noexcept override { host_heap_.release(memory); }

  std::uint64_t bind_texture(const TextureRequest& request, Stream stream) override {
    return textures_.bind(request, stream);
  }

  void release_textures(Stream stream) override { textures_.release(stream); }

  void upload(void* to, const void* from, std::size_t bytes, Stream stream) override {
    copy(to, bytes, from, bytes, bytes, 1, stream);
  }

  void download(void* to, const void* from, std::size_t bytes, Stream stream) override {
    copy(to, bytes, from, bytes, bytes, 1, stream);
  }

  void start_upload(void* to, const void* from, std::size_t bytes, Stream stream) override {
    upload(to, from, bytes, stream);
  }

  void start_download(void* to, const void* from, std::size_t bytes, Stream stream) override {
    download(to, from, bytes, stream);
  }

  bool is_pageable(const void* /*memory*/) override { return true; }

  void copy(void* to, std::size_t to_pitch, const void* from, std::size_t from_pitch,
            std::size_t row_bytes, std::size_t rows, Stream /*stream*/) override {
    if (row_bytes == 0) return;
    for (std::size_t row = 0; row < rows; ++row) {
      std::memcpy(static_cast<std::byte*>(to) + row * to_pitch,
                  static_cast<const std::byte*>(from) + row * from_pitch, row_bytes);
    }
  }

  void zero(void* memory, std::size_t bytes, Stream /*stream*/) override {
    if (bytes != 0) std::memset(memory, 0, bytes);
  }

  void wait(Stream /*stream*/) override { std::fflush(stdout); }

  double time(const std::function<void()>& enqueue, Stream /*stream*/) override {
    using Clock = std::chrono::steady_clock;
    const Clock::time_point start = Clock::now();
    enqueue();
    return std::chrono::duration<double, std::milli>(Clock::now() - start).count();
  }

  Stream create_stream() override { return this; }
  void destroy_stream(Stream /*stream*/) noexcept override {}

  std::unique_ptr<Event> create_event(bool /*is_timed*/) override {
    return std::make_unique<SimulatedEvent>();
  }

  std::unique_ptr<Graph> create_graph(std::span<const KernelCall> calls) override {
    return std::make_unique<SimulatedGraph>(calls);
  }

  bool is_capturing(Stream /*stream*/) override { return false; }
  void outside_capture(const std::function<void(Stream)>& work) override { work(nullptr); }

  void begin_range(const char* /*name*/) override {}
  void end_range() noexcept override {}

 private:
  std::shared_ptr<Processor> processor_ = std::make_shared<Processor>();
  Heap heap_{static_cast<std::size_t>(processor_->limits.memory)};
  Heap host_heap_{std::numeric_limits<std::size_t>::max()};
  ManagedLedger managed_;
  SimulatedTextures texture_backend_{*this, heap_, processor_->textures, processor_->mutex};
  TextureCache textures_{texture_backend_, processor_->limits.textures};
};

}  // namespace
}  // namespace sim

std::unique_ptr<Device> open_simulator() { return std::make_unique<sim::Simulator>(); }

}  // namespace heddle
