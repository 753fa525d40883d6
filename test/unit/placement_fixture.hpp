#pragma once

// Runs kernels that need more of a Device than plain arguments.

#include <gtest/gtest.h>

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "kernel_fixture.hpp"

namespace heddle::test {

/// `cudaStreamPerThread`: on a GPU, another stream in each thread.
inline Stream per_thread_stream() { return reinterpret_cast<Stream>(std::uintptr_t{2}); }

/// The parameter is "sim" or "gpu".
template <const KernelSource& Source>
class PlacementTest : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    std::string why_none;
    if (GetParam() == "gpu" && list_gpus(&why_none).empty()) GTEST_SKIP() << why_none;
    device = GetParam() == "gpu" ? open_gpu(0) : open_simulator();
    module = load(*device, Source);
  }

  void TearDown() override {
    for (void* memory : allocations_) device->release(memory, nullptr);
  }

  /// A copy that lasts for the test, and starts `offset` elements past a boundary of 512 bytes.
  template <class T>
  T* on_device(const std::vector<T>& values, std::size_t offset = 0) {
    constexpr std::uintptr_t kAlignment = 512;
    const std::size_t bytes = values.size() * sizeof(T);
    allocations_.push_back(device->allocate(kAlignment + offset * sizeof(T) + bytes, nullptr));
    const auto start = reinterpret_cast<std::uintptr_t>(allocations_.back());
    T* data = reinterpret_cast<T*>((start + kAlignment - 1) / kAlignment * kAlignment) + offset;
    device->upload(data, values.data(), bytes, nullptr);
    device->wait(nullptr);
    return data;
  }

  template <class T>
  std::vector<T> on_host(const T* data, std::size_t count, Stream stream = nullptr) {
    std::vector<T> values(count);
    device->download(values.data(), data, count * sizeof(T), stream);
    return values;
  }

  template <class... T>
  void launch(const std::string& kernel, const LaunchShape& shape, Stream stream, T... values) {
    void* arguments[] = {&values...};
    module->kernel(kernel).launch(shape, arguments, stream);
  }

  std::unique_ptr<Device> device;
  std::unique_ptr<Module> module;

 private:
  std::vector<void*> allocations_;
};

}  // namespace heddle::test
