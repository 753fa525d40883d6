// The CUDA driver, loaded at run time so that Heddle starts on a machine without one.
#pragma once

#include <cuda.h>
#include <cudaTypedefs.h>

#include <string_view>

namespace heddle::cuda {

/// Throws an Error that names the call and gives the driver's message, then `detail`.
[[noreturn]] void throw_driver_error(std::string_view call, CUresult result,
                                     std::string_view detail = {});

/// The driver's function as it was in a CUDA version, such as 3020 for 3.2.
void* find_driver_function(const char* name, int version);

template <class Pointer>
class DriverCall;

/// One function of the driver. Calling it throws if it fails.
template <class... Parameters>
class DriverCall<CUresult (*)(Parameters...)> {
 public:
  DriverCall(const char* name, int version)
      : name_(name), function_(reinterpret_cast<Pointer>(find_driver_function(name, version))) {}

  void operator()(Parameters... arguments) const { check(function_(arguments...)); }

  /// For a caller that handles a failure, or that may not throw.
  CUresult attempt(Parameters... arguments) const noexcept { return function_(arguments...); }

  void check(CUresult result, std::string_view detail = {}) const {
    if (result != CUDA_SUCCESS) throw_driver_error(name_, result, detail);
  }

 private:
  using Pointer = CUresult (*)(Parameters...);

  const char* name_;
  Pointer function_;
};

// A function's signature can change between CUDA versions under the same name. One number picks
// both the type and the function, so that they cannot disagree.
// NOLINTBEGIN(bugprone-macro-parentheses): `member` is being declared.
#define HEDDLE_DRIVER_CALL(member, name, version) \
  DriverCall<PFN_##name##_v##version> member { #name, version }
// NOLINTEND(bugprone-macro-parentheses)

struct Driver {
  HEDDLE_DRIVER_CALL(device_count, cuDeviceGetCount, 2000);
  HEDDLE_DRIVER_CALL(device_at, cuDeviceGet, 2000);
  HEDDLE_DRIVER_CALL(device_name, cuDeviceGetName, 2000);
  HEDDLE_DRIVER_CALL(device_attribute, cuDeviceGetAttribute, 2000);
  HEDDLE_DRIVER_CALL(device_memory, cuDeviceTotalMem, 3020);
  HEDDLE_DRIVER_CALL(linear_texture_width, cuDeviceGetTexture1DLinearMaxWidth, 11010);

  HEDDLE_DRIVER_CALL(retain_primary_context, cuDevicePrimaryCtxRetain, 7000);
  HEDDLE_DRIVER_CALL(current_context, cuCtxGetCurrent, 4000);
  HEDDLE_DRIVER_CALL(push_context, cuCtxPushCurrent, 4000);
  HEDDLE_DRIVER_CALL(pop_context, cuCtxPopCurrent, 4000);
  HEDDLE_DRIVER_CALL(wait_for_context, cuCtxSynchronize, 2000);
  HEDDLE_DRIVER_CALL(wait_for_stream, cuStreamSynchronize, 2000);
  HEDDLE_DRIVER_CALL(stream_id, cuStreamGetId, 12000);
  HEDDLE_DRIVER_CALL(create_stream, cuStreamCreate, 2000);
  HEDDLE_DRIVER_CALL(destroy_stream, cuStreamDestroy, 4000);
  HEDDLE_DRIVER_CALL(capture_status, cuStreamIsCapturing, 10000);
  HEDDLE_DRIVER_CALL(exchange_capture_mode, cuThreadExchangeStreamCaptureMode, 10010);

  HEDDLE_DRIVER_CALL(load_module, cuModuleLoadDataEx, 2010);
  HEDDLE_DRIVER_CALL(unload_module, cuModuleUnload, 2000);
  HEDDLE_DRIVER_CALL(module_function, cuModuleGetFunction, 2000);
  HEDDLE_DRIVER_CALL(module_variable, cuModuleGetGlobal, 3020);
  HEDDLE_DRIVER_CALL(function_attribute, cuFuncGetAttribute, 2020);
  HEDDLE_DRIVER_CALL(set_function_attribute, cuFuncSetAttribute, 9000);
  HEDDLE_DRIVER_CALL(resident_blocks, cuOccupancyMaxActiveBlocksPerMultiprocessor, 6050);
  HEDDLE_DRIVER_CALL(launch, cuLaunchKernel, 4000);

  HEDDLE_DRIVER_CALL(create_graph, cuGraphCreate, 10000);
  HEDDLE_DRIVER_CALL(destroy_graph, cuGraphDestroy, 10000);
  HEDDLE_DRIVER_CALL(add_kernel_node, cuGraphAddKernelNode, 12000);
  HEDDLE_DRIVER_CALL(instantiate_graph, cuGraphInstantiateWithFlags, 11040);
  HEDDLE_DRIVER_CALL(destroy_graph_instance, cuGraphExecDestroy, 10000);
  HEDDLE_DRIVER_CALL(update_kernel_node, cuGraphExecKernelNodeSetParams, 12000);
  HEDDLE_DRIVER_CALL(launch_graph, cuGraphLaunch, 10000);

  HEDDLE_DRIVER_CALL(memory_info, cuMemGetInfo, 3020);
  HEDDLE_DRIVER_CALL(allocate, cuMemAlloc, 3020);
  HEDDLE_DRIVER_CALL(release, cuMemFree, 3020);
  HEDDLE_DRIVER_CALL(create_pool, cuMemPoolCreate, 11020);
  HEDDLE_DRIVER_CALL(destroy_pool, cuMemPoolDestroy, 11020);
  HEDDLE_DRIVER_CALL(set_pool_attribute, cuMemPoolSetAttribute, 11020);
  HEDDLE_DRIVER_CALL(trim_pool, cuMemPoolTrimTo, 11020);
  HEDDLE_DRIVER_CALL(allocate_from_pool, cuMemAllocFromPoolAsync, 11020);
  HEDDLE_DRIVER_CALL(release_to_pool, cuMemFreeAsync, 11020);
  HEDDLE_DRIVER_CALL(allocate_managed, cuMemAllocManaged, 6000);
  HEDDLE_DRIVER_CALL(prefetch, cuMemPrefetchAsync, 8000);
  HEDDLE_DRIVER_CALL(allocate_pinned, cuMemHostAlloc, 2020);
  HEDDLE_DRIVER_CALL(release_pinned, cuMemFreeHost, 2000);
  HEDDLE_DRIVER_CALL(pointer_attributes, cuPointerGetAttributes, 7000);

  HEDDLE_DRIVER_CALL(upload, cuMemcpyHtoDAsync, 3020);
  HEDDLE_DRIVER_CALL(download, cuMemcpyDtoHAsync, 3020);
  HEDDLE_DRIVER_CALL(copy, cuMemcpyDtoDAsync, 3020);
  HEDDLE_DRIVER_CALL(copy_2d, cuMemcpy2DAsync, 3020);
  HEDDLE_DRIVER_CALL(copy_3d, cuMemcpy3DAsync, 3020);
  HEDDLE_DRIVER_CALL(fill, cuMemsetD8Async, 3020);

  HEDDLE_DRIVER_CALL(create_array, cuArray3DCreate, 3020);
  HEDDLE_DRIVER_CALL(destroy_array, cuArrayDestroy, 2000);
  HEDDLE_DRIVER_CALL(create_texture, cuTexObjectCreate, 5000);
  HEDDLE_DRIVER_CALL(destroy_texture, cuTexObjectDestroy, 5000);

  HEDDLE_DRIVER_CALL(create_event, cuEventCreate, 2000);
  HEDDLE_DRIVER_CALL(destroy_event, cuEventDestroy, 4000);
  HEDDLE_DRIVER_CALL(record_event, cuEventRecord, 2000);
  HEDDLE_DRIVER_CALL(wait_for_event, cuEventSynchronize, 2000);
  HEDDLE_DRIVER_CALL(hold_back_stream, cuStreamWaitEvent, 3020);
  HEDDLE_DRIVER_CALL(elapsed_time, cuEventElapsedTime, 2000);
};

#undef HEDDLE_DRIVER_CALL

/// Loads and starts the driver on first use. Throws an Error that says why if it cannot.
const Driver& driver();

int device_attribute(CUdevice device, CUdevice_attribute attribute);

}  // namespace heddle::cuda
