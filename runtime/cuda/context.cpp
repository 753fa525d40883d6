#include "context.hpp"

#include "heddle/error.hpp"

namespace heddle::cuda {

CUcontext retain_primary_context(CUdevice device) {
  CUcontext context = nullptr;
  driver().retain_primary_context(&context, device);
  return context;
}

ContextScope::ContextScope(CUcontext context) {
  CUcontext current = nullptr;
  driver().current_context(&current);
  if (current == context) return;
  driver().push_context(context);
  pushed_ = true;
}

ContextScope::ContextScope(CUcontext context, std::nothrow_t /*unused*/) noexcept
    : pushed_(driver().push_context.attempt(context) == CUDA_SUCCESS) {}

ContextScope::~ContextScope() {
  CUcontext popped = nullptr;
  if (pushed_) driver().pop_context.attempt(&popped);
}

bool is_being_captured(Stream stream) {
  CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
  driver().capture_status(as_stream(stream), &status);
  return status != CU_STREAM_CAPTURE_STATUS_NONE;
}

void refuse_capture(Stream stream, const std::string& memory) {
  if (!is_being_captured(stream)) return;
  throw Error(Error::Kind::usage, "a graph cannot capture a call that uses " + memory + " memory");
}

}  // namespace heddle::cuda
