// The plain CUDA that offline.cpp and streams.cpp share.
#pragma once

#include <cuda_runtime.h>

#include <cstddef>
#include <memory>
#include <stdexcept>
#include <string>

inline void check_cuda(cudaError_t status) {
  if (status != cudaSuccess)
    throw std::runtime_error(std::string("CUDA failed: ") + cudaGetErrorString(status));
}

using DeviceFloats = std::unique_ptr<float, decltype(&cudaFree)>;

inline DeviceFloats allocate_floats(std::size_t count) {
  float* data = nullptr;
  check_cuda(cudaMalloc(&data, count * sizeof(float)));
  return {data, cudaFree};
}
