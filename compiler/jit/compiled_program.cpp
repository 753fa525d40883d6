#include "jit/compiled_program.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "heddle/error.hpp"
#include "jit/program_state.hpp"
#include "support/large_stack.hpp"
#include "toolchain/embedded_headers.hpp"
#include "toolchain/host_compiler.hpp"
#include "toolchain/nvrtc.hpp"

namespace heddle {

CompiledProgram::CompiledProgram(const ir::Function& function,
                                 const plan::Specialization& specialization,
                                 const DeviceLimits& target, bool has_line_info)
    : has_line_info_(has_line_info) {
  run_on_large_stack([&] {
    plan_ = std::make_unique<plan::Plan>(plan::make_plan(function, specialization, target));
    lowered_ = lower::lower(*plan_);
    cuda_ = emit::emit_cuda(lowered_, has_line_info);
  });
}

std::unique_ptr<Module> CompiledProgram::load(Device& device) const {
  if (device.is_simulator())
    return device.load(toolchain::compile_for_simulator(cuda_.text, cuda_.kernel_names));
  return device.load(toolchain::compile_for_gpu(cuda_.text, device.limits().capability,
                                                toolchain::Output::cubin, has_line_info_)
                         .image);
}

plan::Specialization specialization_for(const ir::Function& function, const EmitOptions& options) {
  plan::Specialization specialization = plan::any_sizes(function);
  specialization.is_aligned = options.aligned;
  for (const auto& [name, value] : options.sizes) {
    const auto size = std::ranges::find(function.sizes, name);
    if (size == function.sizes.end()) {
      const std::string known =
          function.sizes.empty() ? "none" : fmt::to_string(fmt::join(function.sizes, ", "));
      throw Error(Error::Kind::usage,
                  fmt::format("'{}' has no size '{}'; it has {}", function.name, name, known));
    }
    specialization.sizes[size - function.sizes.begin()] = plan::SizeClass::exactly(value);
  }
  return specialization;
}

std::string Program::emit(const EmitOptions& options) const {
  const plan::Specialization specialization = specialization_for(state_->function, options);
  if (options.stage == Stage::ast) return to_string(state_->modules->main().syntax);
  if (options.stage == Stage::ir) return to_string(state_->function);
  const CompiledProgram compiled(state_->function, specialization, options.target,
                                 options.line_info);
  const std::string& cuda = compiled.cuda().text;
  if (options.stage == Stage::plan) return to_string(compiled.plan());
  if (options.stage == Stage::cuda)
    return options.standalone ? toolchain::paste_headers(cuda) : cuda;
  const toolchain::Compiled ptx = toolchain::compile_for_gpu(
      cuda, options.target.capability, toolchain::Output::ptx, options.line_info);
  if (ptx.log.empty()) return ptx.image;
  // NVRTC's warnings go where a reader of the PTX sees them.
  std::string log = "// " + ptx.log;
  for (std::size_t at = log.find('\n'); at != std::string::npos; at = log.find('\n', at + 1))
    log.insert(at + 1, "// ");
  return log + "\n" + ptx.image;
}

}  // namespace heddle
