#pragma once

#include <new>
#include <string>

#include "driver.hpp"
#include "heddle/device.hpp"

namespace heddle::cuda {

/// The context that the CUDA runtime API also uses. It is kept until the process ends, because
/// releasing the last hold on it would reset it.
CUcontext retain_primary_context(CUdevice device);

/// Makes a context current on this thread for a scope, then puts the caller's back.
class ContextScope {
 public:
  explicit ContextScope(CUcontext context);
  /// For clean-up code. If this fails, so do the calls in the scope, harmlessly.
  ContextScope(CUcontext context, std::nothrow_t /*unused*/) noexcept;
  ~ContextScope();

  ContextScope(const ContextScope&) = delete;
  ContextScope& operator=(const ContextScope&) = delete;

 private:
  bool pushed_ = false;
};

/// While any thread captures a graph, the driver refuses calls that might wait, even for other
/// streams. This lifts the ban for one thread and scope.
class RelaxedCapture {
 public:
  RelaxedCapture() { driver().exchange_capture_mode(&mode_); }
  ~RelaxedCapture() { driver().exchange_capture_mode.attempt(&mode_); }

  RelaxedCapture(const RelaxedCapture&) = delete;
  RelaxedCapture& operator=(const RelaxedCapture&) = delete;

 private:
  CUstreamCaptureMode mode_ = CU_STREAM_CAPTURE_MODE_RELAXED;
};

bool is_being_captured(Stream stream);

/// Throws if the stream is being captured. A graph would replay its launches long after their
/// textures, constants and managed memory had been reused.
void refuse_capture(Stream stream, const std::string& memory);

inline CUstream as_stream(Stream stream) { return static_cast<CUstream>(stream); }
inline CUdeviceptr as_address(const void* memory) { return reinterpret_cast<CUdeviceptr>(memory); }

}  // namespace heddle::cuda
