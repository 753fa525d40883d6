#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "jit/compiled_program.hpp"
#include "jit/device_sender.hpp"

namespace heddle {

/// A compiled program on a device, with all that its calls would otherwise have to look up.
/// Any number of threads may execute it at once.
class Executable {
 public:
  struct LoadedKernel {
    Kernel* kernel = nullptr;
    std::string label;
  };

  Executable(CompiledProgram program, Device& device);

  const CompiledProgram& program() const { return program_; }
  Device& device() const { return device_; }
  Module& module() const { return *module_; }
  GraphCache<DeviceSender>& graphs() const { return graphs_; }

  /// For example "blur (blur.hd:2)".
  const std::string& label() const { return label_; }
  /// In the order of Lowered::kernels.
  const LoadedKernel& kernel(std::size_t at) const { return kernels_[at]; }
  bool can_fault() const { return !program_.lowered().fault_numbers.empty(); }
  /// The first place where the host needs a value from the device.
  const std::optional<Location>& first_wait() const { return first_wait_; }

 private:
  CompiledProgram program_;
  Device& device_;
  std::unique_ptr<Module> module_;
  mutable GraphCache<DeviceSender>
      graphs_;  ///< After the module, whose kernels it must not outlive.
  std::string label_;
  std::vector<LoadedKernel> kernels_;
  std::optional<Location> first_wait_;
};

}  // namespace heddle
