#include "context.hpp"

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

}  // namespace heddle::cuda
