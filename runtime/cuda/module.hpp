#pragma once

#include <memory>
#include <string>

#include "driver.hpp"
#include "heddle/device.hpp"

namespace heddle::cuda {

/// `image` is a CUBIN or PTX.
std::unique_ptr<Module> load_module(CUcontext context, const std::string& image);

/// The driver's handle of a GPU's kernel, once it is allowed the launch's shared memory.
CUfunction prepare_launch(Kernel& kernel, const LaunchShape& shape);

}  // namespace heddle::cuda
