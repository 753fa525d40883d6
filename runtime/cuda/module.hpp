#pragma once

#include <memory>
#include <string>

#include "driver.hpp"
#include "heddle/device.hpp"

namespace heddle::cuda {

/// `image` is a CUBIN or PTX.
std::unique_ptr<Module> load_module(CUcontext context, const std::string& image);

}  // namespace heddle::cuda
