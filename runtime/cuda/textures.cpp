#include "textures.hpp"

#include <cstring>

#include "context.hpp"

namespace heddle::cuda {
namespace {

using Address = TextureLayout::Address;
using Memory = TextureLayout::Memory;
using Texel = TextureLayout::Texel;

CUarray_format format_of(const TextureLayout& layout) {
  const std::size_t bytes = layout.texel_bytes;
  if (layout.texel == Texel::real) return bytes == 2 ? CU_AD_FORMAT_HALF : CU_AD_FORMAT_FLOAT;
  if (layout.texel == Texel::signed_integer) {
    return bytes == 1 ? CU_AD_FORMAT_SIGNED_INT8 : CU_AD_FORMAT_SIGNED_INT16;
  }
  if (bytes == 1) return CU_AD_FORMAT_UNSIGNED_INT8;
  return bytes == 2 ? CU_AD_FORMAT_UNSIGNED_INT16 : CU_AD_FORMAT_UNSIGNED_INT32;
}

CUDA_RESOURCE_DESC resource_of(const TextureLayout& layout, void* storage) {
  CUDA_RESOURCE_DESC resource;
  std::memset(&resource, 0, sizeof(resource));  // Braces would leave most of its union unset.
  if (layout.memory == Memory::array) {
    resource.resType = CU_RESOURCE_TYPE_ARRAY;
    resource.res.array.hArray = static_cast<CUarray>(storage);
  } else if (layout.memory == Memory::linear) {
    resource.resType = CU_RESOURCE_TYPE_LINEAR;
    resource.res.linear.devPtr = as_address(storage);
    resource.res.linear.format = format_of(layout);
    resource.res.linear.numChannels = 1;
    resource.res.linear.sizeInBytes = layout.row_bytes();
  } else {
    resource.resType = CU_RESOURCE_TYPE_PITCH2D;
    resource.res.pitch2D.devPtr = as_address(storage);
    resource.res.pitch2D.format = format_of(layout);
    resource.res.pitch2D.numChannels = 1;
    resource.res.pitch2D.width = layout.width;
    resource.res.pitch2D.height = layout.height;
    resource.res.pitch2D.pitchInBytes = layout.pitch_bytes;
  }
  return resource;
}

CUDA_TEXTURE_DESC sampler_of(const TextureLayout& layout) {
  CUaddress_mode address = CU_TR_ADDRESS_MODE_CLAMP;
  if (layout.address == Address::wrap) address = CU_TR_ADDRESS_MODE_WRAP;
  if (layout.address == Address::border) address = CU_TR_ADDRESS_MODE_BORDER;

  CUDA_TEXTURE_DESC sampler{};
  for (CUaddress_mode& axis : sampler.addressMode) axis = address;
  sampler.filterMode = layout.filtered ? CU_TR_FILTER_MODE_LINEAR : CU_TR_FILTER_MODE_POINT;
  if (!layout.filtered) sampler.flags |= CU_TRSF_READ_AS_INTEGER;
  if (layout.address == Address::wrap) sampler.flags |= CU_TRSF_NORMALIZED_COORDINATES;
  return sampler;
}

class GpuTextures final : public TextureBackend {
 public:
  GpuTextures(CUcontext context, Device& gpu) : context_(context), gpu_(gpu) {}

  std::uint64_t stream_id(Stream stream) override {
    const ContextScope scope(context_);
    refuse_capture(stream, "texture");
    unsigned long long id = 0;
    driver().stream_id(as_stream(stream), &id);
    return id;
  }

  void wait_for_stream(Stream stream) override { gpu_.wait(stream); }

  void wait_for_device() noexcept override {
    const ContextScope scope(context_, std::nothrow);
    driver().wait_for_context.attempt();
  }

  /// Not from the pool, whose memory needs a live stream to return to.
  void* create_storage(const TextureLayout& layout) override {
    const ContextScope scope(context_);
    if (layout.memory != Memory::array) {
      CUdeviceptr address = 0;
      driver().allocate(&address, layout.bytes());
      return reinterpret_cast<void*>(address);
    }
    const CUDA_ARRAY3D_DESCRIPTOR shape = {
        .Width = layout.width,
        .Height = layout.height,
        .Depth = layout.depth,
        .Format = format_of(layout),
        .NumChannels = 1,
    };
    CUarray array = nullptr;
    driver().create_array(&array, &shape);
    return array;
  }

  void destroy_storage(const TextureLayout& layout, void* storage) noexcept override {
    const ContextScope scope(context_, std::nothrow);
    if (layout.memory == Memory::array) {
      driver().destroy_array.attempt(static_cast<CUarray>(storage));
    } else {
      driver().release.attempt(as_address(storage));
    }
  }

  void copy_to_storage(const TexturePlan& plan, void* storage, Stream stream) override {
    const TextureLayout& layout = plan.layout;
    if (layout.memory != Memory::array) {
      gpu_.copy(storage, layout.pitch_bytes, plan.source, plan.source_pitch_bytes,
                layout.row_bytes(), layout.height, stream);
      return;
    }
    const CUDA_MEMCPY3D region = {
        .srcMemoryType = CU_MEMORYTYPE_UNIFIED,
        .srcDevice = as_address(plan.source),
        .srcPitch = plan.source_pitch_bytes,
        .srcHeight = layout.height,
        .dstMemoryType = CU_MEMORYTYPE_ARRAY,
        .dstArray = static_cast<CUarray>(storage),
        .WidthInBytes = layout.row_bytes(),
        .Height = layout.height,
        .Depth = layout.depth,
    };
    const ContextScope scope(context_);
    driver().copy_3d(&region, as_stream(stream));
  }

  void zero(void* memory, std::size_t bytes, Stream stream) override {
    gpu_.zero(memory, bytes, stream);
  }

  std::uint64_t create_object(const TextureLayout& layout, void* storage) override {
    const CUDA_RESOURCE_DESC resource = resource_of(layout, storage);
    const CUDA_TEXTURE_DESC sampler = sampler_of(layout);
    const ContextScope scope(context_);
    CUtexObject object = 0;
    driver().create_texture(&object, &resource, &sampler, nullptr);
    return object;
  }

  void destroy_object(std::uint64_t object) noexcept override {
    const ContextScope scope(context_, std::nothrow);
    driver().destroy_texture.attempt(object);
  }

 private:
  CUcontext context_;
  Device& gpu_;
};

}  // namespace

TextureLimits texture_limits_of(CUdevice device) {
  const auto get = [device](CUdevice_attribute which) { return device_attribute(device, which); };
  TextureLimits limits = {
      .width_2d = get(CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LINEAR_WIDTH),
      .height_2d = get(CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LINEAR_HEIGHT),
      .width_3d = get(CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE3D_WIDTH),
      .height_3d = get(CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE3D_HEIGHT),
      .depth_3d = get(CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE3D_DEPTH),
      .largest_pitch = get(CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LINEAR_PITCH),
      .alignment = get(CU_DEVICE_ATTRIBUTE_TEXTURE_ALIGNMENT),
      .pitch_alignment = get(CU_DEVICE_ATTRIBUTE_TEXTURE_PITCH_ALIGNMENT),
  };
  // Listing GPUs makes no context, which this call is allowed to ask for. The default then stands.
  std::size_t width = 0;
  if (driver().linear_texture_width.attempt(&width, CU_AD_FORMAT_FLOAT, 1, device) ==
      CUDA_SUCCESS) {
    limits.width_1d = static_cast<std::int64_t>(width);
  }
  return limits;
}

std::unique_ptr<TextureBackend> make_texture_backend(CUcontext context, Device& gpu) {
  return std::make_unique<GpuTextures>(context, gpu);
}

}  // namespace heddle::cuda
