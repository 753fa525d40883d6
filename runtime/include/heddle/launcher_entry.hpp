// What the entry points of an offline build call before they choose a launcher.
#pragma once

#include <cuda_runtime.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <initializer_list>
#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "heddle/launcher.hpp"
#include "heddle/offline.h"

namespace heddle {

/// Some of the extents that a generated function has computed. A negative one counts as 0 here,
/// since the program itself reports it, with its line.
struct Axes {
  const long long* first = nullptr;
  int count = 0;
};

/// Checks the arrays of one call. Name every result before the first parameter.
class CallArrays {
 public:
  explicit CallArrays(cudaStream_t stream) : workspace_(stream) {}

  template <class T>
  void result(const char* name, const T* data, Axes axes) {
    const Region region = region_of(name, data, sizeof(T), axes);
    if (const Region* other = overlapped_result(region)) {
      throw Error(Error::Kind::usage,
                  std::string("the results '") + other->name + "' and '" + name + "' overlap");
    }
    results_.push_back(region);
  }

  /// What the kernels should read: a copy, if a result would overwrite the parameter.
  template <class T>
  const T* parameter(const char* name, const T* data, Axes axes) {
    const Region region = region_of(name, data, sizeof(T), axes);
    if (overlapped_result(region) == nullptr) return data;
    require_gpu();
    const auto bytes = static_cast<long long>(region.end - region.start);
    Buffer<char>& copy =
        copies_.emplace_back(Workspace::borrow(reinterpret_cast<const char*>(data), {bytes}));
    workspace_.make_writable(copy);
    return reinterpret_cast<const T*>(copy.data());
  }

 private:
  struct Region {
    const char* name;
    std::uintptr_t start;
    std::uintptr_t end;
  };

  static Region region_of(const char* name, const void* data, std::size_t element, Axes axes) {
    const auto refuse = [name](const std::string& why) {
      throw Error(Error::Kind::usage, std::string("'") + name + "' " + why);
    };
    constexpr double kMostElements = 1LL << 48;
    double count = 1;  // Exact, as far as it is allowed to go.
    for (int axis = 0; axis < axes.count; ++axis)
      count *= static_cast<double>(std::max(axes.first[axis], 0LL));
    if (count > kMostElements) refuse("has more than 2^48 elements");
    const auto start = reinterpret_cast<std::uintptr_t>(data);
    if (data == nullptr && count > 0) refuse("is a null pointer");
    if (start % element != 0)
      refuse("needs an address that is a multiple of " + std::to_string(element));
    return {name, start, start + static_cast<std::size_t>(count) * element};
  }

  const Region* overlapped_result(const Region& region) const {
    for (const Region& result : results_) {
      if (std::max(result.start, region.start) < std::min(result.end, region.end)) return &result;
    }
    return nullptr;
  }

  std::vector<Region> results_;
  CudaWorkspace workspace_;
  std::vector<Buffer<char>> copies_;
};

inline bool start_on_16_bytes(std::initializer_list<const void*> arrays) {
  return std::all_of(arrays.begin(), arrays.end(), [](const void* array) {
    return reinterpret_cast<std::uintptr_t>(array) % 16 == 0;
  });
}

template <class T, int Rank>
void check_usable(const char* name, const DeviceSpan<T, Rank>& span) {
  if (span.flaw != nullptr)
    throw Error(Error::Kind::usage, std::string("'") + name + "' " + span.flaw);
}

template <class T, int Rank>
void check_shape(const char* name, const char* declared, const DeviceSpan<T, Rank>& span,
                 Axes axes) {
  const auto agrees = [](long long given, long long wanted) {
    return given == std::max(wanted, 0LL);
  };
  if (std::equal(span.shape, span.shape + Rank, axes.first, agrees)) return;
  const auto spell = [](const auto* extents) {
    std::string text;
    for (int axis = 0; axis != Rank; ++axis)
      text += (axis > 0 ? ", " : "") + std::to_string(extents[axis]);
    return "[" + text + "]";
  };
  throw Error(Error::Kind::program, std::string("'") + name + "' is declared " + declared +
                                        ", but its value has shape " + spell(span.shape) +
                                        ", not " + spell(axes.first));
}

/// Tells which of a fat binary's images each device loads, and so whose plans it must run.
class LoadedImage {
 public:
  /// `kernel` is any kernel in the binary, and `built_for` lists its architectures.
  LoadedImage(void (*kernel)(), const char* built_for) : kernel_(kernel), built_for_(built_for) {}

  /// On the current device, as in 90 for sm_90.
  int architecture() {
    int device = 0;
    if (cudaGetDevice(&device) != cudaSuccess) require_gpu();
    const std::scoped_lock lock(mutex_);
    int& known = architectures_[device];
    if (known == 0) known = ask();
    return known;
  }

 private:
  int ask() const {
    require_gpu();
    const cudart::BesideCapture beside_capture;
    cudaFuncAttributes attributes{};
    const cudaError_t status = cudaFuncGetAttributes(&attributes, kernel_);
    if (status == cudaErrorNoKernelImageForDevice || status == cudaErrorInvalidDeviceFunction) {
      cudart::forgive(status);
      const std::string own =
          std::to_string(10 * cudart::device_attribute(cudaDevAttrComputeCapabilityMajor) +
                         cudart::device_attribute(cudaDevAttrComputeCapabilityMinor));
      throw Error(Error::Kind::device, std::string("this was built for ") + built_for_ +
                                           ", and cannot run on this GPU; build with --arch sm_" +
                                           own);
    }
    cudart::check(status, "cudaFuncGetAttributes");
    return attributes.ptxVersion;
  }

  void (*kernel_)();
  const char* built_for_;
  std::mutex mutex_;
  std::map<int, int> architectures_;
};

/// Runs the action, and turns what it throws into a status for C.
template <class Action>
heddle_status status_of(const Action& action) noexcept {
  thread_local std::string message;
  try {
    action();
    return {0, ""};
  } catch (const Error& error) {
    message = error.what();
    return {static_cast<int>(error.kind()), message.c_str()};
  } catch (const std::exception& error) {
    message = error.what();
    return {static_cast<int>(Error::Kind::device), message.c_str()};
  }
}

}  // namespace heddle

// Every library defines it, and the linker keeps one.
extern "C" __attribute__((weak)) heddle_status heddle_check_graphs(cudaStream_t stream) {
  return heddle::status_of([&] { heddle::check_graphs(stream); });
}
