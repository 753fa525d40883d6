#include "baseline.hpp"

namespace jit_bench {
namespace {

constexpr unsigned kThreads = 256;

__global__ void add(const float* x, const float* y, float* z, std::size_t count) {
  const std::size_t i = std::size_t{blockIdx.x} * kThreads + threadIdx.x;
  if (i < count) z[i] = x[i] + y[i];
}

}  // namespace

void launch_add(const float* x, const float* y, float* z, std::size_t count, cudaStream_t stream) {
  add<<<(count + kThreads - 1) / kThreads, kThreads, 0, stream>>>(x, y, z, count);
}

}  // namespace jit_bench
