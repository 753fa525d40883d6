#include "ranges.hpp"

#if __has_include(<nvtx3/nvToolsExt.h>)

#include <nvtx3/nvToolsExt.h>

void heddle::cuda::push_range(const char* name) { nvtxRangePushA(name); }
void heddle::cuda::pop_range() noexcept { nvtxRangePop(); }

#else

void heddle::cuda::push_range(const char* /*name*/) {}
void heddle::cuda::pop_range() noexcept {}

#endif
