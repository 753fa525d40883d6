#include "memory.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "heddle/error.hpp"
#include "sanitizer.hpp"

namespace heddle::sim {

void fill_with_garbage(std::span<std::byte> memory) {
  std::size_t filled = std::min(memory.size(), sizeof(kGarbage));
  std::memcpy(memory.data(), &kGarbage, filled);
  while (filled < memory.size()) {
    const std::size_t more = std::min(filled, memory.size() - filled);
    std::memcpy(memory.data() + filled, memory.data(), more);
    filled += more;
  }
}

Allocation::Allocation(std::size_t bytes) : size_(bytes) {
  constexpr std::size_t kAlignment = 512;
  void* data = nullptr;
  if (posix_memalign(&data, kAlignment, std::max<std::size_t>(bytes, 1)) != 0) {
    throw Error(Error::Kind::device,
                fmt::format("out of memory: the host cannot give the simulator {} bytes", bytes));
  }
  data_.reset(static_cast<std::byte*>(data));
  fill_with_garbage(this->bytes());
  if (bytes == 0 && has_address_sanitizer()) __asan_poison_memory_region(data, 1);
}

void* Heap::allocate(std::size_t bytes) {
  const std::lock_guard lock(mutex_);
  if (bytes > free_bytes_) {
    throw Error(Error::Kind::device,
                fmt::format("out of memory on the simulator: {} bytes wanted, {} bytes free "
                            "(HEDDLE_SIM_MEMORY sets its size)",
                            bytes, free_bytes_));
  }
  Allocation allocation(bytes);
  void* memory = allocation.bytes().data();
  allocations_.emplace(memory, std::move(allocation));
  free_bytes_ -= bytes;
  return memory;
}

void Heap::release(void* memory) noexcept {
  const std::lock_guard lock(mutex_);
  const auto found = allocations_.find(memory);
  if (found == allocations_.end()) return;
  free_bytes_ += found->second.bytes().size();
  allocations_.erase(found);
}

std::size_t Heap::free_bytes() const {
  const std::lock_guard lock(mutex_);
  return free_bytes_;
}

}  // namespace heddle::sim
