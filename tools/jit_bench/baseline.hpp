#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>

namespace jit_bench {

/// z = x + y, by an ordinary launch of a hand-written kernel.
void launch_add(const float* x, const float* y, float* z, std::size_t count, cudaStream_t stream);

}  // namespace jit_bench
