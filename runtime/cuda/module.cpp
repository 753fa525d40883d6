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
#include "heddle/constant_turn.hpp"

namespace heddle::cuda {
namespace {

class GpuKernel final : public Kernel {
 public:
  GpuKernel(CUcontext context, CUmodule module, std::string name)
      : context_(context), name_(std::move(name)) {
    const ContextScope scope(context_);
    const RelaxedCapture relaxed;
    const CUresult result = driver().module_function.attempt(&function_, module, name_.c_str());
    driver().module_function.check(result, fmt::format("kernel '{}'", name_));
    shared_allowed_ = attribute(CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES);
  }

  /// Inside a ContextScope.
  CUfunction prepare(const LaunchShape& shape) {
    const CUresult allowed = allow_shared_memory(shape.shared_bytes);
    if (allowed != CUDA_SUCCESS) driver().set_function_attribute.check(allowed, describe(shape));
    return function_;
  }

  void launch(const LaunchShape& shape, void** arguments, Stream stream) override {
    const ContextScope scope(context_);
    const CUresult result = driver().launch.attempt(
        prepare(shape), shape.grid[0], shape.grid[1], shape.grid[2], shape.block[0], shape.block[1],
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

  int resident_blocks(int threads, std::uint32_t dynamic_shared_bytes) override {
    const ContextScope scope(context_);
    const CUresult allowed = allow_shared_memory(dynamic_shared_bytes);
    if (allowed == CUDA_ERROR_INVALID_VALUE) return 0;
    driver().set_function_attribute.check(allowed);
    int blocks = 0;
    driver().resident_blocks(&blocks, function_, threads, dynamic_shared_bytes);
    return blocks;
  }

 private:
  int attribute(CUfunction_attribute which) const {
    int value = 0;
    driver().function_attribute(&value, which, function_);
    return value;
  }

  /// The allowance only grows, so that no thread takes away what another is about to use.
  CUresult allow_shared_memory(std::uint32_t bytes) {
    if (bytes <= shared_allowed_) return CUDA_SUCCESS;
    const std::scoped_lock lock(allowance_mutex_);
    if (bytes <= shared_allowed_) return CUDA_SUCCESS;
    const CUresult result = driver().set_function_attribute.attempt(
        function_, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, static_cast<int>(bytes));
    if (result == CUDA_SUCCESS) shared_allowed_ = bytes;
    return result;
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

/// Marks the last use of a module's constants.
class LastUse {
 public:
  explicit LastUse(CUcontext context) : context_(context) {}
  ~LastUse() {
    if (event_ == nullptr) return;
    const ContextScope scope(context_, std::nothrow);
    driver().destroy_event.attempt(event_);
  }

  LastUse(const LastUse&) = delete;
  LastUse& operator=(const LastUse&) = delete;

  void hold_back(Stream stream) {
    const ContextScope scope(context_);
    refuse_capture(stream, "constant");
    if (event_ == nullptr) driver().create_event(&event_, CU_EVENT_DISABLE_TIMING);
    driver().hold_back_stream(as_stream(stream), event_, CU_EVENT_WAIT_DEFAULT);
  }

  void record(Stream stream) noexcept {
    const ContextScope scope(context_, std::nothrow);
    driver().record_event.attempt(event_, as_stream(stream));
  }

 private:
  CUcontext context_;
  CUevent event_ = nullptr;
};

class GpuLease final : public ConstantLease {
 public:
  GpuLease(CUcontext context, Module& module, std::mutex& mutex, LastUse& last_use, Stream stream)
      : context_(context), module_(module), turn_(mutex, last_use, stream) {}

  void fill(const std::string& name, const void* device_data, std::size_t bytes) override {
    const ContextScope scope(context_);
    const ConstantSymbol symbol = module_.constant(name);
    check_constant_fits("'" + name + "'", bytes, symbol.bytes);
    if (bytes == 0) return;
    driver().copy(as_address(symbol.address), as_address(device_data), bytes,
                  as_stream(turn_.stream()));
  }

 private:
  CUcontext context_;
  Module& module_;
  ConstantTurn<LastUse> turn_;
};

class GpuModule final : public Module {
 public:
  GpuModule(CUcontext context, const std::string& image)
      : context_(context), last_constant_use_(context) {
    std::array<char, 4096> log{};
    std::array options = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
    // The driver takes every option as a pointer.
    std::array<void*, 2> values = {log.data(), reinterpret_cast<void*>(log.size() - 1)};

    const ContextScope scope(context_);
    const RelaxedCapture relaxed;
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

  ConstantSymbol constant(const std::string& name) override {
    const ContextScope scope(context_);
    CUdeviceptr address = 0;
    std::size_t bytes = 0;
    const CUresult result =
        driver().module_variable.attempt(&address, &bytes, module_, name.c_str());
    if (result != CUDA_SUCCESS) driver().module_variable.check(result, "constant '" + name + "'");
    return {reinterpret_cast<void*>(address), bytes};
  }

  std::unique_ptr<ConstantLease> lease_constants(Stream stream) override {
    return std::make_unique<GpuLease>(context_, *this, constants_mutex_, last_constant_use_,
                                      stream);
  }

 private:
  CUcontext context_;
  CUmodule module_ = nullptr;
  std::map<std::string, GpuKernel> kernels_;
  std::mutex kernels_mutex_;
  std::mutex constants_mutex_;
  LastUse last_constant_use_;
};

}  // namespace

std::unique_ptr<Module> load_module(CUcontext context, const std::string& image) {
  return std::make_unique<GpuModule>(context, image);
}

CUfunction prepare_launch(Kernel& kernel, const LaunchShape& shape) {
  return static_cast<GpuKernel&>(kernel).prepare(shape);
}

}  // namespace heddle::cuda
