#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "heddle/device.hpp"

namespace heddle::cli {

/// The value of `--device`.
struct DeviceChoice {
  enum class Kind : std::uint8_t { automatic, gpu, cpu, sim };

  Kind kind = Kind::automatic;
  int ordinal = 0;
};

DeviceChoice parse_device_choice(std::string_view text);

/// Null stands for the interpreter. `auto` falls back to it with a note; `gpu` throws instead.
std::unique_ptr<Device> open_device(DeviceChoice choice);

/// What to compile for: the architecture if one is named, else the first GPU, else sm_75.
DeviceLimits choose_target(const std::string& architecture);

}  // namespace heddle::cli
