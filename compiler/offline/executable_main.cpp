// The `main` of a built executable: its signature as data, and one call.

#include <fmt/format.h>

#include <bit>

#include "jit/independent_rows.hpp"
#include "offline/interface.hpp"

namespace heddle::offline {
namespace {

using Kind = Argument::Kind;

std::string spell_shape(const Argument& argument) {
  std::vector<std::string> extents;
  for (int at = argument.first_extent; const Extent& extent : argument.port->shape) {
    extents.push_back(fmt::format(R"({{"{}", {}, extent_at({})}})", extent.text,
                                  extent.size ? std::to_string(*extent.size) : "std::nullopt",
                                  at++));
  }
  return fmt::format("{{{}}}", fmt::join(extents, ", "));
}

std::string spell_port(const Argument& argument) {
  const Port& port = *argument.port;
  std::string text = fmt::format(R"(.name = "{}", .type = heddle::DType::{})", port.name,
                                 port.type == DType::boolean ? "boolean" : name_of(port.type));
  if (!port.shape.empty()) text += ", .shape = " + spell_shape(argument);
  if (port.size) text += fmt::format(", .size = {}", *port.size);
  if (port.default_value) {
    text += fmt::format(", .default_value = std::bit_cast<heddle::Scalar>({:#x}ull)",
                        std::bit_cast<std::uint64_t>(*port.default_value));
  }
  return "{" + text + (port.filtered ? ", .filtered = true}" : "}");
}

void print_extent_at(const Interface& interface, emit::Printer& printer) {
  std::string sizes;
  for (std::size_t at = 0; at < interface.signature.sizes.size(); ++at)
    sizes += fmt::format("sizes[{}], ", at);
  printer.line("  [[maybe_unused]] const auto extent_at = [](int at) {");
  printer.line("    return [at](const heddle::Sizes& sizes) {");
  printer.line(fmt::format("      i64 extents[{}];", std::max(interface.extent_count, 1)));
  printer.line(fmt::format("      generated::find_extents({}extents);", sizes));
  printer.line("      return extents[at];\n    };\n  };");
}

void print_signature(const Interface& interface, emit::Printer& printer) {
  printer.line("  heddle::Signature& signature = program.signature;");
  printer.line(fmt::format("  signature.name = \"{}\";", interface.signature.name));
  for (int at = 0; const std::string& size : interface.signature.sizes) {
    printer.line(fmt::format("  signature.sizes.push_back(\"{}\");", size));
    if (const std::optional<std::int64_t> fixed = interface.size(at++).fixed)
      printer.line(fmt::format("  program.fixed_sizes[\"{}\"] = {};", size, *fixed));
  }
  for (const Argument& argument : interface.arguments) {
    if (argument.port == nullptr || argument.kind == Kind::count) continue;
    printer.line(fmt::format("  signature.{}.push_back({});",
                             argument.kind == Kind::result ? "results" : "parameters",
                             spell_port(argument)));
  }
}

void print_independent_rows(const ir::Function& function, const Interface& interface,
                            emit::Printer& printer) {
  const std::optional<IndependentRows> rows = find_independent_rows(function);
  // Kernels for a fixed number of rows cannot compute fewer.
  if (!rows || interface.size(rows->size).fixed) return;
  std::vector<std::string> flags;
  for (const bool is_cut : rows->is_cut_into) flags.emplace_back(is_cut ? "true" : "false");
  printer.line(fmt::format(
      "  program.independent_rows = heddle::IndependentRows{{.size = {}, .is_cut_into = {{{}}}}};",
      rows->size, fmt::join(flags, ", ")));
}

std::string value_of(const Argument& argument) {
  if (argument.kind == Kind::size) return fmt::format("call.sizes[{}]", argument.number);
  if (argument.kind == Kind::count) return fmt::format("call.count({})", argument.number);
  const char* input = argument.kind == Kind::array ? "array" : "scalar";
  return fmt::format("call.{}<{}>({})", argument.kind == Kind::result ? "result" : input,
                     cuda_type(argument.type), argument.number);
}

void print_launch(const Interface& interface, emit::Printer& printer) {
  std::string arguments;
  for (const Argument& argument : interface.passed()) arguments += value_of(argument) + ", ";
  printer.line("  program.open_device = heddle::cudart::open_device;");
  printer.line("  program.launch = [](const heddle::LauncherArguments& call) {");
  printer.line(
      fmt::format("    generated::dispatch({}heddle::cudart::as_stream(call.stream));", arguments));
  printer.line("  };");
}

}  // namespace

std::string executable_main(const ir::Function& function, const Interface& interface) {
  emit::Printer printer;
  printer.line("int main(int argc, char** argv) {");
  print_extent_at(interface, printer);
  printer.line("  heddle::BuiltProgram program;");
  print_signature(interface, printer);
  print_independent_rows(function, interface, printer);
  print_launch(interface, printer);
  printer.line("  return heddle::run_executable(program, argc, argv);\n}");
  return printer.take();
}

}  // namespace heddle::offline
