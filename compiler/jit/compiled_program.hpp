#pragma once

#include <memory>

#include "emit/emit.hpp"
#include "jit/program.hpp"

namespace heddle {

/// The back half of the pipeline: one plan of a function, lowered and spelt as CUDA.
class CompiledProgram {
 public:
  CompiledProgram(const ir::Function& function, const plan::Specialization& specialization,
                  const DeviceLimits& target, bool has_line_info = false);

  const plan::Plan& plan() const { return *plan_; }
  const lower::Lowered& lowered() const { return lowered_; }
  const emit::Cuda& cuda() const { return cuda_; }

  std::unique_ptr<Module> load(Device& device) const;

 private:
  std::unique_ptr<plan::Plan> plan_;
  lower::Lowered lowered_;
  emit::Cuda cuda_;
  bool has_line_info_;
};

/// The sizes that `options` fix, with the others left open.
plan::Specialization specialization_for(const ir::Function& function, const EmitOptions& options);

}  // namespace heddle
