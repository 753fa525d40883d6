// What the host programs that call generated code share.
#pragma once

#include <cuda_runtime.h>

#include <cstddef>
#include <stdexcept>
#include <string>
#include <vector>

inline void expect(bool holds, const std::string& claim) {
  if (!holds) throw std::logic_error("expected that " + claim);
}

inline void check(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
}

/// A device copy of some values, `offset` elements past an aligned address.
template <class T>
class OnDevice {
 public:
  explicit OnDevice(const std::vector<T>& values, int offset = 0)
      : count_(values.size()), offset_(offset) {
    check(cudaMalloc(&base_, (count_ + offset) * sizeof(T)));
    set(values);
  }
  OnDevice(const OnDevice&) = delete;
  ~OnDevice() { cudaFree(base_); }

  T* data() const { return base_ + offset_; }

  void set(const std::vector<T>& values) const {
    check(cudaMemcpy(data(), values.data(), count_ * sizeof(T), cudaMemcpyHostToDevice));
    check(cudaDeviceSynchronize());
  }

  std::vector<T> values() const {
    std::vector<T> values(count_);
    check(cudaDeviceSynchronize());
    check(cudaMemcpy(values.data(), data(), count_ * sizeof(T), cudaMemcpyDeviceToHost));
    return values;
  }

 private:
  T* base_ = nullptr;
  std::size_t count_;
  int offset_;
};
