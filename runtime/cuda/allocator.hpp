#pragma once

#include <cstddef>

#include "driver.hpp"
#include "heddle/managed_ledger.hpp"

namespace heddle::cuda {

/// Stream-ordered device memory. The pool is Heddle's own, so its settings leave the host
/// program's alone. A GPU without pools gets plain allocations.
class Allocator {
 public:
  Allocator(CUdevice device, CUcontext context);
  ~Allocator();

  Allocator(const Allocator&) = delete;
  Allocator& operator=(const Allocator&) = delete;

  void* allocate(std::size_t bytes, CUstream stream) const;
  void release(void* memory, CUstream stream) const noexcept;

  /// Managed memory is not pooled.
  void* allocate_managed(std::size_t bytes, CUstream stream) const;
  void release_managed(void* memory, CUstream stream) const noexcept;

 private:
  /// Null when memory runs out.
  void* try_allocate(std::size_t bytes, CUstream stream) const;
  /// Hands the pool's unused memory back to the driver.
  void trim(CUstream stream) const;

  CUcontext context_;
  ManagedLedger& managed_;
  std::size_t device_bytes_ = 0;
  CUmemoryPool pool_ = nullptr;
};

}  // namespace heddle::cuda
