// The calls of the CUDA runtime API that a generated launcher's placements have in common.
#pragma once

#include <cuda_runtime.h>

#include <string>

#include "heddle/error.hpp"

namespace heddle::cudart {

/// Clears a failure that has been dealt with, so that no later launch is blamed for it.
inline void forgive(cudaError_t status) noexcept {
  if (status != cudaSuccess) cudaGetLastError();
}

inline void check(cudaError_t status, const char* call) {
  if (status == cudaSuccess) return;
  forgive(status);
  throw Error(Error::Kind::device, std::string(call) + " failed: " + cudaGetErrorString(status) +
                                       " (" + cudaGetErrorName(status) + ")");
}

inline cudaStream_t as_stream(void* stream) { return static_cast<cudaStream_t>(stream); }

inline int current_device() {
  int device = 0;
  check(cudaGetDevice(&device), "cudaGetDevice");
  return device;
}

inline int device_attribute(cudaDeviceAttr attribute) {
  int value = 0;
  check(cudaDeviceGetAttribute(&value, attribute, current_device()), "cudaDeviceGetAttribute");
  return value;
}

inline bool is_capturing(cudaStream_t stream) {
  cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
  check(cudaStreamIsCapturing(stream, &status), "cudaStreamIsCapturing");
  return status != cudaStreamCaptureStatusNone;
}

/// While it lives, this thread may allocate and wait without spoiling a capture that is under way.
class BesideCapture {
 public:
  BesideCapture() { forgive(cudaThreadExchangeStreamCaptureMode(&mode_)); }
  ~BesideCapture() { forgive(cudaThreadExchangeStreamCaptureMode(&mode_)); }

  BesideCapture(const BesideCapture&) = delete;
  BesideCapture& operator=(const BesideCapture&) = delete;

 private:
  cudaStreamCaptureMode mode_ = cudaStreamCaptureModeRelaxed;
};

/// A graph would replay its launches long after such memory had been reused.
inline void refuse_capture(cudaStream_t stream, const std::string& memory) {
  if (!is_capturing(stream)) return;
  throw Error(Error::Kind::usage, "a graph cannot capture a call that uses " + memory + " memory");
}

}  // namespace heddle::cudart

namespace heddle {

inline void require_gpu() {
  int count = 0;
  const cudaError_t status = cudaGetDeviceCount(&count);
  if (status == cudaSuccess && count > 0) return;
  cudart::forgive(status);
  int driver = 0;
  cudart::forgive(cudaDriverGetVersion(&driver));
  const char* why = driver == 0 ? "the CUDA driver is not installed" : cudaGetErrorString(status);
  throw Error(Error::Kind::device, std::string("there is no GPU to run on: ") + why);
}

}  // namespace heddle
