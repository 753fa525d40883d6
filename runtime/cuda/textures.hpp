#pragma once

#include <memory>

#include "driver.hpp"
#include "heddle/device.hpp"
#include "heddle/texture_cache.hpp"

namespace heddle::cuda {

TextureLimits texture_limits_of(CUdevice device);

/// `gpu` copies and clears memory for it.
std::unique_ptr<TextureBackend> make_texture_backend(CUcontext context, Device& gpu);

}  // namespace heddle::cuda
