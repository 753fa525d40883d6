// Constant memory for a generated launcher, on the CUDA runtime API.
#pragma once

#include <cuda_runtime.h>

#include <cstddef>
#include <map>
#include <mutex>

#include "heddle/constant_turn.hpp"
#include "heddle/launcher_calls.hpp"

namespace heddle {
namespace cudart {

/// Marks the last use of a bank on each device. Its events are never destroyed, as the CUDA runtime
/// may shut down before a static bank does.
class LastUse {
 public:
  void hold_back(void* stream) {
    refuse_capture(as_stream(stream), "constant");
    cudaEvent_t& event = events_[current_device()];
    if (event == nullptr) {
      check(cudaEventCreateWithFlags(&event, cudaEventDisableTiming), "cudaEventCreateWithFlags");
    }
    current_ = event;
    check(cudaStreamWaitEvent(as_stream(stream), current_, 0), "cudaStreamWaitEvent");
  }

  void record(void* stream) noexcept { forgive(cudaEventRecord(current_, as_stream(stream))); }

 private:
  std::map<int, cudaEvent_t> events_;
  cudaEvent_t current_ = nullptr;
};

}  // namespace cudart

/// Guards some `__constant__` symbols. Every function that fills them must use the same bank.
class ConstantBank {
 public:
  /// Fill the symbols and launch their kernels while it lives.
  class Lease {
   public:
    /// Copies device data to the start of the symbol.
    template <class Symbol>
    void fill(const Symbol& symbol, const void* data, std::size_t bytes,
              const char* name = nullptr) {
      check_constant_fits(name != nullptr ? "'" + std::string(name) + "'" : "an array", bytes,
                          sizeof(Symbol));
      if (bytes == 0) return;
      cudart::check(cudaMemcpyToSymbolAsync(symbol, data, bytes, 0, cudaMemcpyDefault,
                                            cudart::as_stream(turn_.stream())),
                    "cudaMemcpyToSymbolAsync");
    }

   private:
    friend class ConstantBank;
    Lease(ConstantBank& bank, cudaStream_t stream) : turn_(bank.mutex_, bank.last_use_, stream) {}

    ConstantTurn<cudart::LastUse> turn_;
  };

  /// Waits for any other lease of this bank to end, so a thread may hold only one.
  [[nodiscard]] Lease lease(cudaStream_t stream) { return {*this, stream}; }

 private:
  std::mutex mutex_;
  cudart::LastUse last_use_;
};

}  // namespace heddle
