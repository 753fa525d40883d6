#include "support/large_stack.hpp"

#include <pthread.h>

#include <exception>

#include "heddle/error.hpp"

namespace heddle {

void run_on_large_stack(const std::function<void()>& work) {
  // Only the pages that are touched take memory.
  constexpr std::size_t kStackBytes = std::size_t{256} << 20;
  struct Job {
    const std::function<void()>& work;
    std::exception_ptr failure;
  } job{work, nullptr};
  const auto run = [](void* argument) -> void* {
    Job& own = *static_cast<Job*>(argument);
    try {
      own.work();
    } catch (...) {
      own.failure = std::current_exception();
    }
    return nullptr;
  };

  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, kStackBytes);
  pthread_t thread;
  const int status = pthread_create(&thread, &attributes, run, &job);
  pthread_attr_destroy(&attributes);
  if (status != 0) throw Error(Error::Kind::device, "cannot start the compiler's thread");
  pthread_join(thread, nullptr);
  if (job.failure) std::rethrow_exception(job.failure);
}

}  // namespace heddle
