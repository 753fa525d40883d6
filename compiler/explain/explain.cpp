#include <fmt/core.h>

#include "explain/parts.hpp"
#include "explain/schedule_block.hpp"
#include "jit/program_state.hpp"
#include "support/large_stack.hpp"

namespace heddle {
namespace explain {
namespace {

void add_sizes(const plan::Plan& plan, Report& report) {
  for (std::size_t at = 0; at < plan.function.sizes.size(); ++at) {
    const plan::SizeClass& size = plan.specialization.sizes[at];
    (size.interval.is_constant() ? report.fixed_sizes : report.typical_sizes)
        .emplace_back(plan.function.sizes[at], size.typical);
  }
}

void add_kernels(const CompiledProgram& compiled, const ir::Function& source, Report& report) {
  const plan::Plan& plan = compiled.plan();
  if (plan.kernels.empty()) return;
  const auto usage = toolchain::kernel_usage(compiled.cuda().text, plan.target.capability);
  for (std::size_t at = 0; at < compiled.lowered().kernels.size(); ++at) {
    const lower::Kernel& kernel = compiled.lowered().kernels[at];
    const std::string& name = compiled.cuda().kernel_names[at];
    KernelReport entry = report_kernel(kernel, plan, name, usage.at(name));
    entry.fused = fused_into(*kernel.plan, plan, source);
    entry.stored = stored_by(*kernel.plan, plan);
    entry.warnings = find_warnings(*kernel.plan, plan, entry);
    report.kernels.push_back(std::move(entry));
  }
}

}  // namespace

std::string label_or_name(const ir::Value* array) {
  return array->label.empty() ? plan::name_of(array) : array->label;
}

SourceLine source_line(const SourceFile& file, int line) {
  return {std::filesystem::path(file.name()).filename().string(), line,
          std::string(file.line_text(line))};
}

}  // namespace explain

explain::Report Program::explain(const EmitOptions& options) const {
  const ir::Function& function = state_->function;
  const CompiledProgram compiled(function, specialization_for(function, options), options.target);
  explain::Report report{.entry = function.name,
                         .architecture = fmt::format("sm_{}", options.target.capability),
                         .multiprocessors = options.target.multiprocessors};
  run_on_large_stack([&] {
    explain::add_sizes(compiled.plan(), report);
    explain::add_kernels(compiled, function, report);
    report.loops = explain::report_loops(compiled.lowered());
    explain::add_schedule(compiled, *state_->modules, state_->schedule_files, report);
  });
  return report;
}

}  // namespace heddle
