// The layout of the generated file, and its comments.

#include "emit/emit.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <iterator>

#include "emit/device_headers.hpp"
#include "emit/printer.hpp"
#include "ir/walk.hpp"

namespace heddle::emit {
namespace {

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

/// `qualifiers` go before `__global__`.
void print_kernel(const lower::Kernel& kernel, std::string_view qualifiers, Printer& printer) {
  const plan::Kernel& plan = *kernel.plan;
  quote_source(*plan.op, printer);
  printer.comment(
      fmt::format("Plan: {}; {}", describe_strategy(plan.mapping), describe_launch(plan)));
  std::vector<lower::VariablePtr> parameters;
  for (const lower::Argument& argument : kernel.arguments) parameters.push_back(argument.parameter);
  printer.line(fmt::format("{}__global__ void __launch_bounds__({}{})", qualifiers,
                           plan.mapping.threads(),
                           plan.least_blocks > 0 ? fmt::format(", {}", plan.least_blocks) : ""));
  printer.function(printer.names.of(*kernel.name), parameters, kernel.body, true);
  printer.line("");
}

/// The kernel's text, with a body that is empty unless the preprocessor finds the condition true.
std::string with_body_only_if(std::string kernel, std::string_view condition) {
  if (condition.empty()) return kernel;
  const std::size_t head_end = kernel.find("{\n", kernel.find("__global__ void"));
  kernel.insert(kernel.rfind("}\n"), "#endif\n");
  return kernel.insert(head_end + 2, fmt::format("#if {}\n", condition));
}

/// What a launcher with these calls needs.
std::vector<std::string> host_includes(const plan::Plan& plan, const Printer& printer) {
  std::vector<std::string> lines;
  if (printer.calls().contains("printf")) lines.emplace_back("#include <cstdio>\n");
  lines.emplace_back("#include \"heddle/launcher.hpp\"");
  if (!plan.constants.empty()) lines.emplace_back("#include \"heddle/launcher_constants.hpp\"");
  if (printer.calls().contains("heddle::bind_texture"))
    lines.emplace_back("#include \"heddle/launcher_textures.hpp\"");
  return lines;
}

std::vector<std::string> device_includes(const lower::Lowered& lowered, const Printer& printer) {
  std::vector<std::string> lines;
  for (const std::string_view header :
       device_headers(printer.calls(), !lowered.fault_numbers.empty()))
    lines.push_back(fmt::format("#include \"heddle/device/{}.cuh\"", header));
  return lines;
}

void print_launcher(const lower::Lowered& lowered, Printer& printer) {
  const lower::Launcher launcher = lower::lower_launcher(lowered, true);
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

Cuda emit_cuda(const lower::Lowered& lowered, bool has_line_info) {
  const plan::Plan& plan = *lowered.plan;
  Cuda cuda;
  Printer printer;
  printer.has_line_info = has_line_info;
  for (const plan::ConstantArray& constant : plan.constants) {
    const lower::Variable& symbol = *lowered.constant_symbols.at(constant.array);
    printer.line(printer.declaration(symbol) + ";");
    cuda.constant_names[&symbol] = printer.names.of(symbol);
  }
  if (!plan.constants.empty()) printer.line("");
  for (const lower::Kernel& kernel : lowered.kernels)
    cuda.kernel_names.push_back(printer.names.declare(*kernel.name));
  for (const lower::Kernel& kernel : lowered.kernels)
    print_kernel(kernel, "extern \"C\" ", printer);
  const std::string kernels = printer.take();
  print_launcher(lowered, printer);
  const std::string launcher = printer.take();

  printer.comment(fmt::format("Generated by Heddle from '{}' in {}, for sm_{}{}.",
                              plan.function.name, file_name(*plan.function.location.file),
                              plan.target.capability, describe_sizes(plan)));
  printer.line("");
  for (const std::string& line : device_includes(lowered, printer)) printer.line(line);
  printer.line("");
  printer.line("#ifndef __CUDACC_RTC__");
  for (const std::string& line : host_includes(plan, printer)) printer.line(line);
  printer.line("#endif\n\nusing namespace heddle::types;\n");
  cuda.text = printer.take() + plan.function.imported_source + kernels +
              "#ifndef __CUDACC_RTC__\n" + launcher + "#endif\n";
  return cuda;
}

Section emit_section(const lower::Lowered& lowered, std::string_view device_condition,
                     bool has_line_info) {
  const plan::Plan& plan = *lowered.plan;
  Section section;
  Printer printer;
  printer.has_line_info = has_line_info;
  for (const plan::ConstantArray& constant : plan.constants) {
    lower::Variable symbol = *lowered.constant_symbols.at(constant.array);
    symbol.hint = printer.names.declare(*lowered.constant_symbols.at(constant.array));
    section.constants.push_back(std::move(symbol));
  }
  for (const lower::Kernel& kernel : lowered.kernels) printer.names.declare(*kernel.name);
  for (const lower::Kernel& kernel : lowered.kernels) {
    print_kernel(kernel, "", printer);
    section.text += with_body_only_if(printer.take(), device_condition);
  }
  const lower::Launcher launcher = lower::lower_launcher(lowered, false);
  printer.function("void launch", launcher.parameters, launcher.body, false);
  section.text += printer.take();
  section.includes = device_includes(lowered, printer);
  std::ranges::move(host_includes(plan, printer), std::back_inserter(section.includes));
  return section;
}

}  // namespace heddle::emit
