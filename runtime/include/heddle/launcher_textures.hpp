// Textures for a generated launcher, on the CUDA runtime API.
#pragma once

#include <cuda_runtime.h>

#include <cstring>
#include <map>
#include <mutex>

#include "heddle/launcher_calls.hpp"
#include "heddle/texture_cache.hpp"

namespace heddle {
namespace cudart {

/// Acts on the current device.
class Textures final : public TextureBackend {
 public:
  std::uint64_t stream_id(void* stream) override {
    refuse_capture(as_stream(stream), "texture");
    unsigned long long id = 0;
    check(cudaStreamGetId(as_stream(stream), &id), "cudaStreamGetId");
    return id;
  }

  void wait_for_stream(void* stream) override {
    check(cudaStreamSynchronize(as_stream(stream)), "cudaStreamSynchronize");
  }

  void wait_for_device() noexcept override { forgive(cudaDeviceSynchronize()); }

  void* create_storage(const TextureLayout& layout) override {
    if (layout.memory != Memory::array) {
      void* memory = nullptr;
      check(cudaMalloc(&memory, layout.bytes()), "cudaMalloc");
      return memory;
    }
    const cudaChannelFormatDesc format = format_of(layout);
    cudaArray_t array = nullptr;
    check(cudaMalloc3DArray(&array, &format, extent_of(layout)), "cudaMalloc3DArray");
    return array;
  }

  void destroy_storage(const TextureLayout& layout, void* storage) noexcept override {
    forgive(layout.memory == Memory::array ? cudaFreeArray(static_cast<cudaArray_t>(storage))
                                           : cudaFree(storage));
  }

  void copy_to_storage(const TexturePlan& plan, void* storage, void* stream) override {
    const TextureLayout& layout = plan.layout;
    if (layout.memory == Memory::array) {
      cudaMemcpy3DParms copy{};
      copy.srcPtr = make_cudaPitchedPtr(const_cast<void*>(plan.source), plan.source_pitch_bytes,
                                        layout.width, layout.height);
      copy.dstArray = static_cast<cudaArray_t>(storage);
      copy.extent = extent_of(layout);
      copy.kind = cudaMemcpyDefault;
      check(cudaMemcpy3DAsync(&copy, as_stream(stream)), "cudaMemcpy3DAsync");
    } else if (layout.height == 1) {
      check(cudaMemcpyAsync(storage, plan.source, layout.row_bytes(), cudaMemcpyDefault,
                            as_stream(stream)),
            "cudaMemcpyAsync");
    } else {
      check(cudaMemcpy2DAsync(storage, layout.pitch_bytes, plan.source, plan.source_pitch_bytes,
                              layout.row_bytes(), layout.height, cudaMemcpyDefault,
                              as_stream(stream)),
            "cudaMemcpy2DAsync");
    }
  }

  void zero(void* memory, std::size_t bytes, void* stream) override {
    check(cudaMemsetAsync(memory, 0, bytes, as_stream(stream)), "cudaMemsetAsync");
  }

  std::uint64_t create_object(const TextureLayout& layout, void* storage) override {
    const cudaResourceDesc resource = resource_of(layout, storage);
    const cudaTextureDesc sampler = sampler_of(layout);
    cudaTextureObject_t object = 0;
    check(cudaCreateTextureObject(&object, &resource, &sampler, nullptr),
          "cudaCreateTextureObject");
    return object;
  }

  void destroy_object(std::uint64_t object) noexcept override {
    forgive(cudaDestroyTextureObject(object));
  }

 private:
  using Address = TextureLayout::Address;
  using Memory = TextureLayout::Memory;
  using Texel = TextureLayout::Texel;

  static cudaExtent extent_of(const TextureLayout& layout) {
    return make_cudaExtent(layout.width, layout.height, layout.depth);
  }

  static cudaChannelFormatDesc format_of(const TextureLayout& layout) {
    cudaChannelFormatKind kind = cudaChannelFormatKindUnsigned;
    if (layout.texel == Texel::signed_integer) kind = cudaChannelFormatKindSigned;
    if (layout.texel == Texel::real) kind = cudaChannelFormatKindFloat;
    return cudaCreateChannelDesc(static_cast<int>(8 * layout.texel_bytes), 0, 0, 0, kind);
  }

  static cudaResourceDesc resource_of(const TextureLayout& layout, void* storage) {
    cudaResourceDesc resource;
    std::memset(&resource, 0, sizeof(resource));  // Braces would leave most of its union unset.
    if (layout.memory == Memory::array) {
      resource.resType = cudaResourceTypeArray;
      resource.res.array.array = static_cast<cudaArray_t>(storage);
    } else if (layout.memory == Memory::linear) {
      resource.resType = cudaResourceTypeLinear;
      resource.res.linear.devPtr = storage;
      resource.res.linear.desc = format_of(layout);
      resource.res.linear.sizeInBytes = layout.row_bytes();
    } else {
      resource.resType = cudaResourceTypePitch2D;
      resource.res.pitch2D.devPtr = storage;
      resource.res.pitch2D.desc = format_of(layout);
      resource.res.pitch2D.width = layout.width;
      resource.res.pitch2D.height = layout.height;
      resource.res.pitch2D.pitchInBytes = layout.pitch_bytes;
    }
    return resource;
  }

  static cudaTextureDesc sampler_of(const TextureLayout& layout) {
    cudaTextureAddressMode address = cudaAddressModeClamp;
    if (layout.address == Address::wrap) address = cudaAddressModeWrap;
    if (layout.address == Address::border) address = cudaAddressModeBorder;
    const bool scaled = layout.filtered && layout.texel != Texel::real;

    cudaTextureDesc sampler{};
    for (cudaTextureAddressMode& axis : sampler.addressMode) axis = address;
    sampler.filterMode = layout.filtered ? cudaFilterModeLinear : cudaFilterModePoint;
    sampler.readMode = scaled ? cudaReadModeNormalizedFloat : cudaReadModeElementType;
    sampler.normalizedCoords = layout.address == Address::wrap ? 1 : 0;
    return sampler;
  }
};

inline TextureLimits texture_limits() {
  const cudaChannelFormatDesc widest = cudaCreateChannelDesc<float>();
  std::size_t width_1d = 0;
  check(cudaDeviceGetTexture1DLinearMaxWidth(&width_1d, &widest, current_device()),
        "cudaDeviceGetTexture1DLinearMaxWidth");

  TextureLimits limits;
  limits.width_1d = static_cast<std::int64_t>(width_1d);
  limits.width_2d = device_attribute(cudaDevAttrMaxTexture2DLinearWidth);
  limits.height_2d = device_attribute(cudaDevAttrMaxTexture2DLinearHeight);
  limits.width_3d = device_attribute(cudaDevAttrMaxTexture3DWidth);
  limits.height_3d = device_attribute(cudaDevAttrMaxTexture3DHeight);
  limits.depth_3d = device_attribute(cudaDevAttrMaxTexture3DDepth);
  limits.largest_pitch = device_attribute(cudaDevAttrMaxTexture2DLinearPitch);
  limits.alignment = device_attribute(cudaDevAttrTextureAlignment);
  limits.pitch_alignment = device_attribute(cudaDevAttrTexturePitchAlignment);
  return limits;
}

/// The current device's. It is never destroyed, as the CUDA runtime may shut down first.
inline TextureCache& texture_cache() {
  struct Caches {
    std::mutex mutex;
    Textures backend;
    std::map<int, TextureCache> of_device;
  };
  static auto* const caches = new Caches();

  const int device = current_device();
  const std::scoped_lock lock(caches->mutex);
  const auto found = caches->of_device.find(device);
  if (found != caches->of_device.end()) return found->second;
  return caches->of_device.try_emplace(device, caches->backend, texture_limits()).first->second;
}

}  // namespace cudart

/// See TextureCache::bind.
inline cudaTextureObject_t bind_texture(const TextureRequest& request, cudaStream_t stream) {
  return cudart::texture_cache().bind(request, stream);
}

/// See TextureCache::release.
inline void release_textures(cudaStream_t stream) { cudart::texture_cache().release(stream); }

}  // namespace heddle
