// The layout of the generated file, and its comments.

#include "emit/emit.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "emit/printer.hpp"
#include "ir/walk.hpp"

namespace heddle::emit {
namespace {

/// The header that declares the functions whose names start so.
const std::vector<std::pair<std::string_view, std::vector<std::string_view>>>& device_headers() {
  static const std::vector<std::pair<std::string_view, std::vector<std::string_view>>> kHeaders = {
      {"atomic", {"atomic_"}},
      {"border", {"inside", "clamp_index", "wrap_index", "mirror_index", "reflect_index"}},
      {"combine", {"combine_threads", "Arg"}},
      {"fast_math", {"fast_"}},
      {"fault", {"check_index", "abandoned"}},
      {"run", {"load_run", "store_run", "are_aligned"}},
      {"scalar", {}},
      {"shared", {"dynamic_shared"}},
      {"texture", {"fetch", "sample_filtered"}}};
  return kHeaders;
}

bool calls_any(const Printer& printer, const std::vector<std::string_view>& prefixes) {
  return std::ranges::any_of(printer.calls(), [&](const std::string& name) {
    return std::ranges::any_of(prefixes, [&](std::string_view prefix) {
      return name.starts_with(fmt::format("heddle::{}", prefix));
    });
  });
}

std::string file_name(const SourceFile& file) {
  return std::filesystem::path(file.name()).filename().string();
}

/// The statements that a kernel was made from.
void quote_source(const ir::Op& kernel, Printer& printer) {
  constexpr std::size_t kMostLines = 16;
  constexpr std::size_t kWidestLine = 110;
  std::map<std::pair<std::string, int>, const SourceFile*> lines;
  const auto add = [&](const ir::Op& op) {
    const Location& location = op.location;
    for (int line = location.line();
         line <= location.file->line_at(location.end) && lines.size() <= kMostLines; ++line) {
      lines[{location.file->name(), line}] = location.file;
    }
  };
  add(kernel);
  ir::walk(*kernel.body, add);

  const SourceFile* current = nullptr;
  for (const auto& [place, file] : lines) {
    if (file != std::exchange(current, file)) printer.comment(file_name(*file));
    printer.comment(fmt::format("{:>4} | {}", place.second,
                                file->line_text(place.second).substr(0, kWidestLine)));
  }
  if (lines.size() > kMostLines) printer.comment("     | ...");
}

void print_kernel(const lower::Kernel& kernel, Printer& printer) {
  const plan::Kernel& plan = *kernel.plan;
  quote_source(*plan.op, printer);
  printer.comment(
      fmt::format("Plan: {}; {}", describe_strategy(plan.mapping), describe_launch(plan)));
  std::vector<lower::VariablePtr> parameters;
  for (const lower::Argument& argument : kernel.arguments) parameters.push_back(argument.parameter);
  printer.line(
      fmt::format("extern \"C\" __global__ void __launch_bounds__({})", plan.mapping.threads()));
  printer.function(printer.names.of(*kernel.name), parameters, kernel.body, true);
  printer.line("");
}

void print_launcher(const lower::Lowered& lowered, Printer& printer) {
  const lower::Launcher launcher = lower::lower_launcher(lowered);
  printer.line("namespace hd {");
  printer.line("");
  if (!lowered.constant_symbols.empty())
    printer.line("static heddle::ConstantBank constant_bank;\n");
  printer.comment(
      "Arrays and results are dense, row-major and in device memory, and no result overlaps "
      "another");
  printer.comment("argument. A failure is thrown as a heddle::Error.");
  printer.function("void " + safe_name(lowered.plan->function.name), launcher.parameters,
                   launcher.body, false);
  printer.line("");
  printer.line("}  // namespace hd");
}

std::string describe_sizes(const plan::Plan& plan) {
  std::vector<std::string> fixed;
  for (std::size_t at = 0; at < plan.function.sizes.size(); ++at) {
    const ir::Interval& interval = plan.specialization.sizes[at].interval;
    if (interval.is_constant())
      fixed.push_back(fmt::format("{} = {}", plan.function.sizes[at],
                                  static_cast<std::int64_t>(interval.least)));
  }
  return fixed.empty() ? "" : fmt::format(", with {}", fmt::join(fixed, ", "));
}

}  // namespace

Cuda emit_cuda(const lower::Lowered& lowered) {
  const plan::Plan& plan = *lowered.plan;
  Cuda cuda;
  Printer printer;
  for (const plan::ConstantArray& constant : plan.constants) {
    const lower::Variable& symbol = *lowered.constant_symbols.at(constant.array);
    printer.line(printer.declaration(symbol) + ";");
    cuda.constant_names[&symbol] = printer.names.of(symbol);
  }
  if (!plan.constants.empty()) printer.line("");
  for (const lower::Kernel& kernel : lowered.kernels)
    cuda.kernel_names.push_back(printer.names.declare(*kernel.name));
  for (const lower::Kernel& kernel : lowered.kernels) print_kernel(kernel, printer);
  const std::string kernels = printer.take();
  print_launcher(lowered, printer);
  const std::string launcher = printer.take();

  printer.comment(fmt::format("Generated by Heddle from '{}' in {}, for sm_{}{}.",
                              plan.function.name, file_name(*plan.function.location.file),
                              plan.target.capability, describe_sizes(plan)));
  printer.line("");
  for (const auto& [header, prefixes] : device_headers()) {
    const bool is_needed = prefixes.empty() || calls_any(printer, prefixes) ||
                           (header == "fault" && !lowered.fault_numbers.empty());
    if (is_needed) printer.line(fmt::format("#include \"heddle/device/{}.cuh\"", header));
  }
  printer.line("");
  printer.line("#ifndef __CUDACC_RTC__");
  if (printer.calls().contains("printf")) printer.line("#include <cstdio>\n");
  printer.line("#include \"heddle/launcher.hpp\"");
  if (!plan.constants.empty()) printer.line("#include \"heddle/launcher_constants.hpp\"");
  if (calls_any(printer, {"bind_texture"}))
    printer.line("#include \"heddle/launcher_textures.hpp\"");
  printer.line("#endif\n\nusing namespace heddle::types;\n");
  cuda.text = printer.take() + kernels + "#ifndef __CUDACC_RTC__\n" + launcher + "#endif\n";
  return cuda;
}

}  // namespace heddle::emit
