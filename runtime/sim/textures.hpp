#pragma once

#include <cstdint>
#include <mutex>
#include <unordered_map>

#include "heddle/device.hpp"
#include "heddle/sim/context.hpp"
#include "heddle/texture_cache.hpp"
#include "memory.hpp"

namespace heddle::sim {

/// The texture hardware. A read that would silently go wrong on a GPU throws an Error.
class TextureUnit {
 public:
  /// No handle is given twice, so that a stale one shows.
  std::uint64_t create(const TextureLayout& layout, const void* texels);
  void destroy(std::uint64_t handle) noexcept { objects_.erase(handle); }

  unsigned fetch(const TextureFetch& read) const;
  float sample(const TextureSample& read) const;

  struct Object {
    TextureLayout layout;
    const std::byte* texels;
  };

 private:
  const Object& find(std::uint64_t handle, int rank, std::size_t texel_bytes, bool filtered) const;

  std::unordered_map<std::uint64_t, Object> objects_;
  std::uint64_t last_handle_ = 0;
};

/// A CUDA array is pitched memory like the rest.
class SimulatedTextures final : public TextureBackend {
 public:
  /// Kernels hold `running` while they use `unit`.
  SimulatedTextures(Device& device, Heap& heap, TextureUnit& unit, std::mutex& running)
      : device_(device), heap_(heap), unit_(unit), running_(running) {}

  std::uint64_t stream_id(Stream stream) override {
    return reinterpret_cast<std::uintptr_t>(stream);
  }
  void wait_for_stream(Stream /*stream*/) override {}
  void wait_for_device() noexcept override {}

  void* create_storage(const TextureLayout& layout) override {
    return heap_.allocate(layout.bytes());
  }
  void destroy_storage(const TextureLayout& /*layout*/, void* storage) noexcept override {
    heap_.release(storage);
  }
  void copy_to_storage(const TexturePlan& plan, void* storage, Stream stream) override;
  void zero(void* memory, std::size_t bytes, Stream stream) override {
    device_.zero(memory, bytes, stream);
  }

  std::uint64_t create_object(const TextureLayout& layout, void* storage) override;
  void destroy_object(std::uint64_t object) noexcept override;

 private:
  Device& device_;
  Heap& heap_;
  TextureUnit& unit_;
  std::mutex& running_;
};

}  // namespace heddle::sim
