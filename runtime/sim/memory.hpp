#pragma once

#include <cstddef>
#include <cstdlib>
#include <memory>
#include <mutex>
#include <span>
#include <unordered_map>

namespace heddle::sim {

/// What uninitialized memory holds: a NaN of every float type, and an unlikely integer.
constexpr unsigned long long kGarbage = 0xfffb'fffb'fffb'fffb;

void fill_with_garbage(std::span<std::byte> memory);

/// Exactly as many bytes as asked for, so that AddressSanitizer sees any access past them. They
/// are aligned to 512, as a texture needs, and start as garbage.
class Allocation {
 public:
  explicit Allocation(std::size_t bytes);

  std::span<std::byte> bytes() const { return {data_.get(), size_}; }

 private:
  struct Free {
    void operator()(std::byte* data) const { std::free(data); }
  };

  std::unique_ptr<std::byte, Free> data_;
  std::size_t size_;
};

/// The simulated device's global memory.
class Heap {
 public:
  explicit Heap(std::size_t capacity) : free_bytes_(capacity) {}

  void* allocate(std::size_t bytes);
  void release(void* memory) noexcept;
  std::size_t free_bytes() const;

 private:
  mutable std::mutex mutex_;
  std::size_t free_bytes_;
  std::unordered_map<void*, Allocation> allocations_;
};

}  // namespace heddle::sim
