#include "textures.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <string>

#include "heddle/error.hpp"

namespace heddle::sim {
namespace {

using Address = TextureLayout::Address;
using Memory = TextureLayout::Memory;
using Texel = TextureLayout::Texel;
using Object = TextureUnit::Object;
using Place = std::array<std::int64_t, 3>;  // x, y, z

[[noreturn]] void refuse(const std::string& why) { throw Error(Error::Kind::device, why); }

int rank_of(const TextureLayout& layout) {
  if (layout.memory == Memory::linear) return 1;
  return layout.memory == Memory::pitched ? 2 : 3;
}

Place size_of(const TextureLayout& layout) {
  return {static_cast<std::int64_t>(layout.width), static_cast<std::int64_t>(layout.height),
          static_cast<std::int64_t>(layout.depth)};
}

bool contains(const TextureLayout& layout, const Place& place) {
  const Place size = size_of(layout);
  for (int axis = 0; axis < 3; ++axis) {
    if (place[axis] < 0 || place[axis] >= size[axis]) return false;
  }
  return true;
}

const std::byte* address_of(const Object& object, const Place& place) {
  const TextureLayout& layout = object.layout;
  const std::size_t row = place[2] * layout.height + place[1];
  return object.texels + row * layout.pitch_bytes + place[0] * layout.texel_bytes;
}

/// What the filter sees: integers are scaled to at most 1, and beyond the border is 0.
double value_at(const Object& object, const Place& place) {
  const TextureLayout& layout = object.layout;
  if (!contains(layout, place)) return 0;
  const std::byte* texel = address_of(object, place);
  if (layout.texel == Texel::real) {
    return load_scalar(layout.texel_bytes == 2 ? DType::f16 : DType::f32, texel).real;
  }
  const auto scaled = [texel](DType type, double most) {
    return std::max(static_cast<double>(load_scalar(type, texel).integer) / most, -1.0);
  };
  if (layout.texel == Texel::signed_integer) {
    return layout.texel_bytes == 1 ? scaled(DType::i8, 127) : scaled(DType::i16, 32'767);
  }
  return layout.texel_bytes == 1 ? scaled(DType::u8, 255) : scaled(DType::u16, 65'535);
}

/// The two texels around a coordinate along one axis.
struct Neighbours {
  std::array<std::int64_t, 2> index;
  std::array<double, 2> weight;
};

Neighbours neighbours_of(double coordinate, std::int64_t size, Address address) {
  constexpr double kSteps = 256;  // A weight has 8 bits.
  if (address == Address::wrap) coordinate *= static_cast<double>(size);
  const double position = std::round((coordinate - 0.5) * kSteps) / kSteps;
  const double fraction = position - std::floor(position);
  const auto first = static_cast<std::int64_t>(std::floor(position));

  Neighbours neighbours = {{first, first + 1}, {1 - fraction, fraction}};
  for (std::int64_t& index : neighbours.index) {
    if (address == Address::wrap) index = (index % size + size) % size;
    if (address == Address::clamp) index = std::clamp<std::int64_t>(index, 0, size - 1);
  }
  return neighbours;
}

}  // namespace

std::uint64_t TextureUnit::create(const TextureLayout& layout, const void* texels) {
  objects_.emplace(++last_handle_, Object{layout, static_cast<const std::byte*>(texels)});
  return last_handle_;
}

const Object& TextureUnit::find(std::uint64_t handle, int rank, std::size_t texel_bytes,
                                bool filtered) const {
  const auto found = objects_.find(handle);
  if (found == objects_.end()) refuse("reads a texture that was never bound, or was destroyed");
  const TextureLayout& layout = found->second.layout;
  if (layout.filtered != filtered) {
    refuse(filtered ? "samples a texture that was bound without a filter"
                    : "fetches from a texture that was bound with a filter");
  }
  if (rank_of(layout) != rank) {
    refuse(fmt::format("reads a {}-D texture as {}-D", rank_of(layout), rank));
  }
  if (layout.texel_bytes != texel_bytes) {
    refuse(fmt::format("reads {}-bit elements from a texture of {}-bit ones", 8 * texel_bytes,
                       8 * layout.texel_bytes));
  }
  return found->second;
}

unsigned TextureUnit::fetch(const TextureFetch& read) const {
  const Object& object = find(read.texture, read.rank, read.texel_bytes, /*filtered=*/false);
  const TextureLayout& layout = object.layout;
  const Place place = {read.at[0], read.at[1], read.at[2]};
  if (!contains(layout, place)) {
    refuse(fmt::format("fetches texel ({}, {}, {}) of a texture of size ({}, {}, {})", place[0],
                       place[1], place[2], layout.width, layout.height, layout.depth));
  }
  unsigned bits = 0;
  std::memcpy(&bits, address_of(object, place), layout.texel_bytes);
  return bits;
}

float TextureUnit::sample(const TextureSample& read) const {
  const Object& object = find(read.texture, read.rank, read.texel_bytes, /*filtered=*/true);
  const Address address = object.layout.address;
  if (read.wraps != (address == Address::wrap) || read.zeros != (address == Address::border)) {
    refuse("samples a texture that was bound for another border mode");
  }
  const Place size = size_of(object.layout);
  const Neighbours x = neighbours_of(read.at[0], size[0], address);
  const Neighbours y = neighbours_of(read.at[1], size[1], address);
  const Neighbours z = neighbours_of(read.at[2], size[2], address);

  double sum = 0;
  for (int corner = 0; corner < 8; ++corner) {
    const int i = corner & 1;
    const int j = corner >> 1 & 1;
    const int k = corner >> 2;
    const double weight = x.weight[i] * y.weight[j] * z.weight[k];
    if (weight != 0) sum += weight * value_at(object, {x.index[i], y.index[j], z.index[k]});
  }
  return static_cast<float>(sum);
}

void SimulatedTextures::copy_to_storage(const TexturePlan& plan, void* storage, Stream stream) {
  const TextureLayout& layout = plan.layout;
  device_.copy(storage, layout.pitch_bytes, plan.source, plan.source_pitch_bytes,
               layout.row_bytes(), layout.height * layout.depth, stream);
}

std::uint64_t SimulatedTextures::create_object(const TextureLayout& layout, void* storage) {
  const TextureLimits& limits = device_.limits().textures;
  if (reinterpret_cast<std::uintptr_t>(storage) % limits.alignment != 0 ||
      (layout.memory == Memory::pitched && layout.pitch_bytes % limits.pitch_alignment != 0)) {
    refuse("a texture's memory or pitch is misaligned");
  }
  const std::lock_guard lock(running_);
  return unit_.create(layout, storage);
}

void SimulatedTextures::destroy_object(std::uint64_t object) noexcept {
  const std::lock_guard lock(running_);
  unit_.destroy(object);
}

}  // namespace heddle::sim
