// A module's `__constant__` symbols serve all streams, so their users take turns. The driver, the
// simulator and generated launchers share this, so it is C++17 and needs no library.
#pragma once

#include <cstddef>
#include <mutex>
#include <string>

#include "heddle/error.hpp"

namespace heddle {

/// One stream's turn. The mutex keeps other threads out until its kernels are launched, and the
/// event keeps other streams out until those have run.
template <class Event>
class ConstantTurn {
 public:
  ConstantTurn(std::mutex& mutex, Event& last_use, void* stream)
      : lock_(mutex), last_use_(last_use), stream_(stream) {
    last_use_.hold_back(stream_);
  }
  ~ConstantTurn() { last_use_.record(stream_); }

  ConstantTurn(const ConstantTurn&) = delete;
  ConstantTurn& operator=(const ConstantTurn&) = delete;

  void* stream() const { return stream_; }

 private:
  std::scoped_lock<std::mutex> lock_;
  Event& last_use_;
  void* stream_;
};

inline void check_constant_fits(const std::string& what, std::size_t bytes, std::size_t capacity) {
  if (bytes <= capacity) return;
  throw Error(Error::Kind::program,
              what + " needs " + std::to_string(bytes) + " bytes of constant memory, but has " +
                  std::to_string(capacity) + "; place it in global or texture memory");
}

}  // namespace heddle
