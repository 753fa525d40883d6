#pragma once

#include <memory>
#include <span>

#include "driver.hpp"
#include "heddle/device.hpp"

namespace heddle::cuda {

/// The kernels must come from `load_module`, in the same context.
std::unique_ptr<Graph> make_graph(CUcontext context, std::span<const KernelCall> calls);

}  // namespace heddle::cuda
