#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace heddle {

/// The defaults hold from sm_75 to sm_121.
struct TextureLimits {
  // In elements.
  std::int64_t width_1d = 1 << 28;  ///< With a filter, `width_2d` applies.
  std::int64_t width_2d = 131'072;
  std::int64_t height_2d = 65'000;
  std::int64_t width_3d = 16'384;
  std::int64_t height_3d = 16'384;
  std::int64_t depth_3d = 16'384;
  // In bytes. Memory that does not meet these is copied.
  std::int64_t largest_pitch = 2'097'120;
  std::int64_t alignment = 512;
  std::int64_t pitch_alignment = 32;
};

/// What a GPU offers. Memory is in bytes.
struct DeviceLimits {
  std::string name;
  int capability = 0;  ///< 90 for sm_90.
  int multiprocessors = 0;
  int warp_size = 32;
  int threads_per_block = 1024;
  int threads_per_multiprocessor = 0;
  int blocks_per_multiprocessor = 0;
  int registers_per_multiprocessor = 65536;
  int shared_per_block = 0;  ///< With the opt-in past 48 KiB.
  int shared_per_multiprocessor = 0;
  int shared_reserved_per_block = 0;
  int constant_memory = 65536;
  std::int64_t l2_cache = 0;
  std::int64_t memory = 0;
  TextureLimits textures;
};

/// The limits of a typical GPU of an architecture such as "sm_80". Throws for an unknown one.
DeviceLimits limits_of_architecture(std::string_view architecture);

}  // namespace heddle
