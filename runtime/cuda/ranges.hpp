// NVTX ranges. They cost next to nothing unless a profiler is attached, and do nothing if the
// toolkit that built Heddle lacked NVTX's headers.
#pragma once

namespace heddle::cuda {

void push_range(const char* name);
void pop_range() noexcept;

}  // namespace heddle::cuda
