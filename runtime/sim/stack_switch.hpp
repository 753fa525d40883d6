// Switching between stacks: through Boost.Context where its library is installed, and else through
// POSIX's ucontext, which is slower because it makes a system call at each switch.

#pragma once

#include <cstddef>

#ifdef HEDDLE_HAS_BOOST_CONTEXT
#include <boost/context/detail/fcontext.hpp>
#else
#include <ucontext.h>
#endif

namespace heddle::sim {

/// Where a suspended stack goes on. Boost's own `fiber` class makes switches that cannot be
/// announced to AddressSanitizer, so this uses the layer below it.
class ResumePoint {
 public:
  /// Makes the first switch to this call `start(argument)`, which must not return.
  void prepare(std::byte* stack, std::size_t bytes, void (*start)(void*), void* argument);
  /// Suspends the running stack into this, and goes on at `next`.
  void switch_to(ResumePoint& next);

 private:
  void (*start_)(void*) = nullptr;
  void* argument_ = nullptr;
#ifdef HEDDLE_HAS_BOOST_CONTEXT
  boost::context::detail::fcontext_t context_ = nullptr;
  ResumePoint* came_from_ = nullptr;
#else
  ucontext_t context_{};
#endif
};

}  // namespace heddle::sim
