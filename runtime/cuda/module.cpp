#include "module.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>
#include <atomic>
#include <cstdint>
#include <map>
#include <mutex>
#include <utility>

#include "context.hpp"

namespace heddle::cuda {
namespace {

class GpuKernel final : public Kernel {
 public:
  GpuKernel(CUcontext context, CUmodule module, std::string name)
      : context_(context), name_(std::move(name)) {
    const ContextScope scope(context_);
    const CUresult result = driver().module_function.attempt(&function_, module, name_.c_str());
    driver().module_function.check(result, fmt::format("kernel '{}'", name_));
    shared_allowed_ = attribute(CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES);
  }

  void launch(const LaunchShape& shape, void** arguments, Stream stream) override {
    const ContextScope scope(context_);
    if (shape.shared_bytes > shared_allowed_) allow_shared_memory(shape);
    const CUresult result = driver().launch.attempt(
        function_, shape.grid[0], shape.grid[1], shape.grid[2], shape.block[0], shape.block[1],
        shape.block[2], shape.shared_bytes, as_stream(stream), arguments, nullptr);
    if (result != CUDA_SUCCESS) driver().launch.check(result, describe(shape));
  }

  KernelResources resources() const override {
    const ContextScope scope(context_);
    return {
        .registers = attribute(CU_FUNC_ATTRIBUTE_NUM_REGS),
        .static_shared_bytes = attribute(CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES),
        .local_bytes = attribute(CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES),
    };
  }

 private:
  int attribute(CUfunction_attribute which) const {
    int value = 0;
    driver().function_attribute(&value, which, function_);
    return value;
  }

  /// The allowance only grows, so that no thread takes away what another is about to use.
  void allow_shared_memory(const LaunchShape& shape) {
    const std::scoped_lock lock(allowance_mutex_);
    if (shape.shared_bytes <= shared_allowed_) return;
    const CUresult result = driver().set_function_attribute.attempt(
        function_, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
        static_cast<int>(shape.shared_bytes));
    driver().set_function_attribute.check(result, describe(shape));
    shared_allowed_ = shape.shared_bytes;
  }

  std::string describe(const LaunchShape& shape) const {
    return fmt::format(
        "kernel '{}' with grid ({}), block ({}) and {} bytes of dynamic shared memory", name_,
        fmt::join(shape.grid, ", "), fmt::join(shape.block, ", "), shape.shared_bytes);
  }

  CUcontext context_;
  std::string name_;
  CUfunction function_ = nullptr;
  std::atomic<std::uint32_t> shared_allowed_ = 0;
  std::mutex allowance_mutex_;
};

class GpuModule final : public Module {
 public:
  GpuModule(CUcontext context, const std::string& image) : context_(context) {
    std::array<char, 4096> log{};
    std::array options = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
    // The driver takes every option as a pointer.
    std::array<void*, 2> values = {log.data(), reinterpret_cast<void*>(log.size() - 1)};

    const ContextScope scope(context_);
    const CUresult result = driver().load_module.attempt(&module_, image.c_str(), options.size(),
                                                         options.data(), values.data());
    driver().load_module.check(result, log.data());
  }

  ~GpuModule() override {
    const ContextScope scope(context_, std::nothrow);
    driver().wait_for_context.attempt();  // Its kernels may still be running, on any stream.
    driver().unload_module.attempt(module_);
  }

  GpuModule(const GpuModule&) = delete;
  GpuModule& operator=(const GpuModule&) = delete;

  Kernel& kernel(const std::string& name) override {
    const std::scoped_lock lock(kernels_mutex_);
    return kernels_.try_emplace(name, context_, module_, name).first->second;
  }

 private:
  CUcontext context_;
  CUmodule module_ = nullptr;
  std::map<std::string, GpuKernel> kernels_;
  std::mutex kernels_mutex_;
};

}  // namespace

std::unique_ptr<Module> load_module(CUcontext context, const std::string& image) {
  return std::make_unique<GpuModule>(context, image);
}

}  // namespace heddle::cuda
