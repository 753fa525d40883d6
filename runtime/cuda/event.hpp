#pragma once

#include <memory>

#include "driver.hpp"
#include "heddle/device.hpp"

namespace heddle::cuda {

std::unique_ptr<Event> make_event(CUcontext context, bool is_timed);

}  // namespace heddle::cuda
