#pragma once

#include <cstddef>
#include <functional>

#include "stack_switch.hpp"

namespace heddle::sim {

/// A stack, and a place in the code that runs on it. Destroying a fiber does not unwind its stack,
/// so a body must own nothing at the points where it switches away.
class Fiber {
 public:
  /// Stands for the caller's own stack.
  Fiber() = default;
  /// `body` starts at the first switch to this fiber, and never returns.
  explicit Fiber(std::function<void()> body);
  ~Fiber();
  Fiber(const Fiber&) = delete;
  Fiber& operator=(const Fiber&) = delete;

  /// Suspends this fiber, which is the one running, until another switches back to it.
  void switch_to(Fiber& next);

 private:
  /// The first thing to run after each switch.
  void arrive();

  std::function<void()> body_;
  void* mapping_ = nullptr;
  ResumePoint resume_at_;
  Fiber* came_from_ = nullptr;

  // For AddressSanitizer.
  const void* stack_bottom_ = nullptr;
  std::size_t stack_bytes_ = 0;
  void* fake_stack_ = nullptr;
};

}  // namespace heddle::sim
