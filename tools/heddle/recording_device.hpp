#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "heddle/device.hpp"

namespace heddle::cli {

/// Something that took time. Times are in microseconds from the start of the recording.
struct Activity {
  /// The first two happen on a stream, and the others on a thread of the host.
  enum class Kind : std::uint8_t { kernel, copy, driver_call, range };

  Kind kind = Kind::kernel;
  std::string name;
  int track = 0;  ///< The stream or the thread, numbered as they appear.
  double start = 0;
  double duration = 0;
  std::size_t bytes = 0;  ///< Of a copy.

  bool is_on_device() const { return kind == Kind::kernel || kind == Kind::copy; }
};

/// Runs `work` on a stand-in for the device, which times all that it passes on. The stand-in has no
/// graphs, since their kernels could not be timed one by one. The result is in order of starting.
std::vector<Activity> record_activities(Device& device, const std::function<void(Device&)>& work);

}  // namespace heddle::cli
