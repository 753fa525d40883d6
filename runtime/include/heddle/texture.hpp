// What a kernel wants to read through a texture, and how that is laid out for the hardware.
// Generated launchers include this, so it is C++17 and needs no library.
#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <tuple>

#include "heddle/device_limits.hpp"
#include "heddle/dtype.hpp"
#include "heddle/error.hpp"

namespace heddle {

/// `none` is for `fetch`. The others are for `sample_filtered` with that border mode.
enum class Filter : std::uint8_t { none, clamp, wrap, mirror, reflect, zero };

/// A row-major array in device memory.
struct TextureRequest {
  const void* data = nullptr;
  DType type = DType::f32;
  int rank = 1;
  std::int64_t extents[3] = {};  ///< The first `rank` count, outermost first.
  std::int64_t pitch = 0;  ///< Elements from row to row, also across planes. Unused at rank 1.
  Filter filter = Filter::none;
};

/// The most textures that one launch may take.
constexpr std::size_t kTexturesPerLaunch = 32;

constexpr bool can_fetch(DType type) { return size_of(type) <= 4; }
constexpr bool can_filter(DType type) {
  return type == DType::f32 || (size_of(type) <= 2 && type != DType::bf16);
}

/// A texture in the hardware's terms. Coordinates count texels, but with `Address::wrap` they run
/// from 0 to 1, as the hardware wraps no others.
struct TextureLayout {
  enum class Memory : std::uint8_t { linear, pitched, array };
  enum class Texel : std::uint8_t { unsigned_integer, signed_integer, real };
  enum class Address : std::uint8_t { clamp, wrap, border };

  Memory memory = Memory::linear;
  Texel texel = Texel::unsigned_integer;
  Address address = Address::clamp;
  bool filtered = false;  ///< Interpolated, with integers scaled to at most 1.
  std::size_t texel_bytes = 0;
  std::size_t width = 1;
  std::size_t height = 1;
  std::size_t depth = 1;
  std::size_t pitch_bytes = 0;

  std::size_t row_bytes() const { return width * texel_bytes; }
  std::size_t bytes() const { return pitch_bytes * height * depth; }

  auto fields() const {
    return std::tie(memory, texel, address, filtered, texel_bytes, width, height, depth,
                    pitch_bytes);
  }
  bool operator==(const TextureLayout& other) const { return fields() == other.fields(); }
};

struct TexturePlan {
  TextureLayout layout;
  bool in_place = false;  ///< Otherwise the texture is a copy.
  const void* source = nullptr;
  std::size_t source_pitch_bytes = 0;
};

inline bool is_empty(const TextureRequest& request) {
  for (int axis = 0; axis < request.rank; ++axis) {
    if (request.extents[axis] == 0) return true;
  }
  return false;
}

namespace detail {

inline std::string describe_extents(const std::int64_t* extents, int rank) {
  std::string text = "[" + std::to_string(extents[0]);
  for (int axis = 1; axis < rank; ++axis) text += ", " + std::to_string(extents[axis]);
  return text + "]";
}

inline void check_texture_extents(const TextureRequest& request,
                                  std::initializer_list<std::int64_t> most) {
  for (int axis = 0; axis < request.rank; ++axis) {
    const std::int64_t extent = request.extents[axis];
    if (extent >= 0 && extent <= most.begin()[axis]) continue;
    throw Error(Error::Kind::program,
                "an array of shape " + describe_extents(request.extents, request.rank) +
                    " does not fit a texture, which on this device holds at most " +
                    describe_extents(most.begin(), request.rank) + "; place it in global memory");
  }
}

/// Exact fetches read bits, so that no value is flushed or rounded on the way.
inline TextureLayout::Texel texel_of(const TextureRequest& request) {
  using Texel = TextureLayout::Texel;
  if (request.filter == Filter::none) return Texel::unsigned_integer;
  if (is_float(request.type)) return Texel::real;
  return is_signed_integer(request.type) ? Texel::signed_integer : Texel::unsigned_integer;
}

/// For `mirror` and `reflect`, the kernel folds the position into the array.
inline TextureLayout::Address address_of(Filter filter) {
  using Address = TextureLayout::Address;
  if (filter == Filter::wrap) return Address::wrap;
  return filter == Filter::zero ? Address::border : Address::clamp;
}

/// Linear memory cannot be filtered, and only an array has three dimensions.
inline TextureLayout::Memory memory_of(const TextureRequest& request) {
  using Memory = TextureLayout::Memory;
  if (request.rank == 3) return Memory::array;
  return request.rank == 1 && request.filter == Filter::none ? Memory::linear : Memory::pitched;
}

inline bool can_bind_in_place(const TexturePlan& plan, const TextureLimits& limits) {
  using Memory = TextureLayout::Memory;
  if (plan.layout.memory == Memory::array) return false;
  if (reinterpret_cast<std::uintptr_t>(plan.source) % limits.alignment != 0) return false;
  if (plan.layout.memory == Memory::linear) return true;
  const auto pitch = static_cast<std::int64_t>(plan.source_pitch_bytes);
  return pitch % limits.pitch_alignment == 0 && pitch <= limits.largest_pitch;
}

}  // namespace detail

/// Throws an Error that gives the numbers if no texture can hold the array.
inline void check_texture(const TextureRequest& request, const TextureLimits& limits) {
  const auto refuse = [](const std::string& why) { throw Error(Error::Kind::program, why); };
  if (request.rank < 1 || request.rank > 3) {
    refuse("a texture has 1 to 3 dimensions, not " + std::to_string(request.rank));
  }
  if (!can_fetch(request.type)) refuse("a texture holds elements of 8, 16 or 32 bits, not 64");
  if (request.filter != Filter::none && !can_filter(request.type)) {
    refuse("a texture can filter only f32, f16 and integers of 8 or 16 bits");
  }
  if (is_empty(request)) return;

  if (request.rank == 3) {
    detail::check_texture_extents(request, {limits.depth_3d, limits.height_3d, limits.width_3d});
  } else if (request.rank == 2) {
    detail::check_texture_extents(request, {limits.height_2d, limits.width_2d});
  } else {
    const bool is_linear = detail::memory_of(request) == TextureLayout::Memory::linear;
    detail::check_texture_extents(request, {is_linear ? limits.width_1d : limits.width_2d});
  }
  const std::int64_t width = request.extents[request.rank - 1];
  if (request.rank > 1 && request.pitch < width) {
    refuse("a texture's pitch of " + std::to_string(request.pitch) +
           " elements is less than its width of " + std::to_string(width));
  }
}

/// `request` has passed `check_texture`, and is not empty.
inline TexturePlan plan_texture(const TextureRequest& request, const TextureLimits& limits) {
  TexturePlan plan;
  TextureLayout& layout = plan.layout;
  layout.memory = detail::memory_of(request);
  layout.texel = detail::texel_of(request);
  layout.address = detail::address_of(request.filter);
  layout.filtered = request.filter != Filter::none;
  layout.texel_bytes = size_of(request.type);
  layout.width = request.extents[request.rank - 1];
  if (request.rank >= 2) layout.height = request.extents[request.rank - 2];
  if (request.rank == 3) layout.depth = request.extents[0];

  plan.source = request.data;
  plan.source_pitch_bytes =
      request.rank == 1 ? layout.row_bytes() : request.pitch * layout.texel_bytes;
  plan.in_place = detail::can_bind_in_place(plan, limits);

  const std::size_t step = limits.pitch_alignment;
  const std::size_t padded_row = (layout.row_bytes() + step - 1) / step * step;
  layout.pitch_bytes = plan.in_place ? plan.source_pitch_bytes : padded_row;
  return plan;
}

}  // namespace heddle
