#include "fiber.hpp"

#include <sys/mman.h>

#include <atomic>
#include <utility>

#include "heddle/error.hpp"
#include "sanitizer.hpp"

namespace heddle::sim {
namespace {

/// Room for all of a CUDA thread's 512 KiB of local memory. Untouched pages cost nothing.
constexpr std::size_t kStackBytes = std::size_t{640} << 10;
constexpr std::size_t kGuardBytes = std::size_t{64} << 10;

void* map_guarded_stack() {
  void* mapping = mmap(nullptr, kGuardBytes + kStackBytes, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
  if (mapping == MAP_FAILED) {
    throw Error(Error::Kind::device, "the simulator has no memory for a thread's stack");
  }
  mprotect(mapping, kGuardBytes, PROT_NONE);
  return mapping;
}

/// Stacks that all began at a page's end would compete for the same few sets of the CPU's cache.
std::size_t next_stagger() {
  static std::atomic<std::size_t> count;
  return count++ % 64 * 64;
}

}  // namespace

Fiber::Fiber(std::function<void()> body) : body_(std::move(body)), mapping_(map_guarded_stack()) {
  std::byte* bottom = static_cast<std::byte*>(mapping_) + kGuardBytes;
  stack_bottom_ = bottom;
  stack_bytes_ = kStackBytes;
  const auto start = [](void* fiber) {
    static_cast<Fiber*>(fiber)->arrive();
    static_cast<Fiber*>(fiber)->body_();
  };
  resume_at_.prepare(bottom, kStackBytes - next_stagger(), start, this);
}

Fiber::~Fiber() {
  if (mapping_ == nullptr) return;
  // The abandoned frames' red zones would outlive the mapping.
  if (has_address_sanitizer()) __asan_unpoison_memory_region(stack_bottom_, stack_bytes_);
  munmap(mapping_, kGuardBytes + kStackBytes);
}

void Fiber::switch_to(Fiber& next) {
  if (&next == this) return;
  next.came_from_ = this;
  if (has_address_sanitizer()) {
    __sanitizer_start_switch_fiber(&fake_stack_, next.stack_bottom_, next.stack_bytes_);
  }
  resume_at_.switch_to(next.resume_at_);
  arrive();
}

void Fiber::arrive() {
  if (has_address_sanitizer()) {
    __sanitizer_finish_switch_fiber(fake_stack_, &came_from_->stack_bottom_,
                                    &came_from_->stack_bytes_);
  }
}

}  // namespace heddle::sim
