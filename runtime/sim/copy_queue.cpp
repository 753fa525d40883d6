#include "copy_queue.hpp"

#include <cstring>

#include "memory.hpp"

namespace heddle::sim {

void CopyQueue::delay(std::span<std::byte> target) {
  copies_.push_back({target, committed_groups_, {}});
  std::memcpy(copies_.back().data.data(), target.data(), target.size());
  fill_with_garbage(target);
}

void CopyQueue::wait(std::size_t pending) {
  auto copy = copies_.begin();
  for (; copy != copies_.end() && copy->group + pending < committed_groups_; ++copy) {
    std::memcpy(copy->target.data(), copy->data.data(), copy->target.size());
  }
  copies_.erase(copies_.begin(), copy);
}

}  // namespace heddle::sim
