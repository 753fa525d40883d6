// Moves the values of an executable from `heddle build` to the GPU and back.
#pragma once

#include <cuda_runtime.h>

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <utility>
#include <vector>

#include "heddle/executable.hpp"
#include "heddle/launcher_entry.hpp"

namespace heddle {

/// One call's arguments in device memory, on the default stream.
class DeviceValues {
 public:
  DeviceValues(const Signature& signature, const std::vector<HostArray>& values, const Sizes& sizes)
      : signature_(signature), values_(values), sizes_(sizes) {
    require_gpu();
    for (std::size_t at = 0; at < values.size(); ++at) {
      const bool is_array = !signature.parameters[at].shape.empty();
      arrays_.push_back(is_array ? upload(values[at]) : Buffer<std::byte>());
    }
    for (const Port& port : signature.results) {
      // The program itself reports a negative extent, with its line.
      Workspace::Extents bytes = {size_of(port.type)};
      for (const Extent& extent : port.shape)
        bytes.add(std::max<long long>(extent.evaluate(sizes), 0));
      results_.push_back(workspace_.allocate<std::byte>(bytes));
      counts_.push_back(workspace_.allocate<long long>({}));
    }
  }

  template <class T>
  T scalar(int parameter) const {
    T value{};
    std::memcpy(&value, values_[parameter].data(), sizeof value);
    return value;
  }

  template <class T>
  const T* array(int parameter) const {
    return reinterpret_cast<const T*>(arrays_[parameter].data());
  }

  template <class T>
  T* result(int number) const {
    return reinterpret_cast<T*>(results_[number].data());
  }

  long long* count(int result) const { return counts_[result].data(); }

  std::vector<HostArray> download_results() {
    // Even a program with no results may have something to print.
    cudart::check(cudaStreamSynchronize(nullptr), "cudaStreamSynchronize");
    std::vector<HostArray> results;
    for (const Port& port : signature_.results) {
      const std::size_t at = results.size();
      HostArray result(port.type, port.filtered ? Shape{workspace_.fetch(counts_[at].data())}
                                                : shape_of(port, sizes_));
      memory_.download(result.data(), results_[at].data(), result.byte_count());
      results.push_back(std::move(result));
    }
    return results;
  }

 private:
  Buffer<std::byte> upload(const HostArray& value) {
    Buffer<std::byte> buffer =
        workspace_.allocate<std::byte>({static_cast<long long>(value.byte_count())});
    memory_.copy(buffer.data(), value.data(), value.byte_count());
    return buffer;
  }

  const Signature& signature_;
  const std::vector<HostArray>& values_;
  const Sizes& sizes_;
  cudart::Memory memory_{nullptr};
  Workspace workspace_{memory_};
  std::vector<Buffer<std::byte>> arrays_;
  std::vector<Buffer<std::byte>> results_;
  std::vector<Buffer<long long>> counts_;
};

}  // namespace heddle
