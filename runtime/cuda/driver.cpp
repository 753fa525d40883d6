#include "driver.hpp"

#include <dlfcn.h>
#include <fmt/format.h>

#include <string>

#include "heddle/error.hpp"

namespace heddle::cuda {
namespace {

/// The handle is never closed, as the driver runs threads of its own.
void* open_library() {
  void* library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) {
    throw Error(Error::Kind::device, fmt::format("no CUDA driver was found ({})", dlerror()));
  }
  return library;
}

/// Only for the few functions that are needed before cuGetProcAddress is known to work.
template <class Pointer>
Pointer exported(const char* symbol) {
  static void* const library = open_library();
  void* function = dlsym(library, symbol);
  if (function == nullptr) {
    throw Error(Error::Kind::device,
                fmt::format("the CUDA driver is too old: it lacks {}", symbol));
  }
  return reinterpret_cast<Pointer>(function);
}

std::string describe(CUresult result) {
  const char* name = nullptr;
  const char* message = nullptr;
  if (exported<PFN_cuGetErrorName_v6000>("cuGetErrorName")(result, &name) != CUDA_SUCCESS ||
      exported<PFN_cuGetErrorString_v6000>("cuGetErrorString")(result, &message) != CUDA_SUCCESS) {
    return fmt::format("CUDA error {}", static_cast<int>(result));
  }
  return fmt::format("{} ({})", message, name);
}

Driver start_driver() {
  const CUresult result = exported<PFN_cuInit_v2000>("cuInit")(0);
  if (result == CUDA_ERROR_STUB_LIBRARY) {
    throw Error(Error::Kind::device, "no CUDA driver was found (libcuda.so.1 is only a stub)");
  }
  if (result == CUDA_ERROR_NO_DEVICE) {
    throw Error(Error::Kind::device, "the CUDA driver sees no GPU");
  }
  if (result != CUDA_SUCCESS) throw_driver_error("cuInit", result);
  return {};
}

}  // namespace

void throw_driver_error(std::string_view call, CUresult result, std::string_view detail) {
  throw Error(Error::Kind::device, fmt::format("{} failed: {}{}{}", call, describe(result),
                                               detail.empty() ? "" : ": ", detail));
}

void* find_driver_function(const char* name, int version) {
  const auto find = exported<PFN_cuGetProcAddress_v12000>("cuGetProcAddress_v2");
  void* function = nullptr;
  CUdriverProcAddressQueryResult status{};
  const CUresult result = find(name, &function, version, CU_GET_PROC_ADDRESS_DEFAULT, &status);
  if (result != CUDA_SUCCESS) throw_driver_error("cuGetProcAddress", result, name);
  if (function == nullptr) {
    throw Error(Error::Kind::device, fmt::format("the CUDA driver lacks {}", name));
  }
  return function;
}

const Driver& driver() {
  static const Driver started = start_driver();
  return started;
}

int device_attribute(CUdevice device, CUdevice_attribute attribute) {
  int value = 0;
  driver().device_attribute(&value, attribute, device);
  return value;
}

}  // namespace heddle::cuda
