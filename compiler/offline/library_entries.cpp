// A library's two entry points: hd_NAME for C, on pointers and sizes, and hd::NAME for C++, on
// arrays that know their shapes.

#include <fmt/format.h>

#include "emit/names.hpp"
#include "offline/interface.hpp"
#include "values/names.hpp"

namespace heddle::offline {
namespace {

using Kind = Argument::Kind;

/// An expression for a size, from the first array that has it as an extent.
std::optional<std::string> size_from_shapes(const Interface& interface, const Argument& size) {
  if (size.kind != Kind::size || size.port != nullptr) return std::nullopt;
  for (const Argument& array : interface.arguments) {
    for (int axis = 0; axis < array.rank(); ++axis) {
      if (array.port->shape[axis].size == size.number)
        return fmt::format("{}.shape[{}]", array.name, axis);
    }
  }
  return std::nullopt;
}

std::string c_head(const Interface& interface) {
  std::string parameters;
  for (const Argument& argument : interface.passed())
    parameters += fmt::format("{} {}, ", passed_as(argument, c_type(argument.type)), argument.name);
  return fmt::format("heddle_status hd_{}({}struct CUstream_st* stream)", interface.name,
                     parameters);
}

std::string typed_head(const Interface& interface, std::string_view default_stream) {
  std::string parameters;
  for (const Argument& argument : interface.passed()) {
    if (size_from_shapes(interface, argument)) continue;
    std::string type = c_type(argument.type);
    if (argument.is_pointer()) {
      type = fmt::format("heddle::DeviceSpan<{}{}, {}>",
                         argument.kind == Kind::array ? "const " : "", type, argument.rank());
    }
    parameters += fmt::format("\n    {} {},", type, argument.name);
  }
  return fmt::format("void {}({}\n    CUstream_st* stream{})", emit::safe_name(interface.name),
                     parameters, default_stream);
}

/// `pointer_member` leads from an array argument to its pointer.
std::string dispatch_call(const Interface& interface, std::string_view pointer_member) {
  std::string arguments;
  for (const Argument& argument : interface.passed()) {
    const std::string type = passed_as(argument, cuda_type(argument.type));
    std::string value = argument.name + std::string(argument.is_pointer() ? pointer_member : "");
    const bool is_half = argument.type == DType::f16 || argument.type == DType::bf16;
    const bool is_long = is_integer(argument.type) && size_of(argument.type) == 8;
    if (argument.is_pointer() && (is_half || is_long)) {
      value = fmt::format("reinterpret_cast<{}>({})", type, value);
    } else if (is_half) {
      value = fmt::format("{}{{{}.bits}}", type, value);
    }
    arguments += value + ", ";
  }
  return fmt::format("generated::dispatch({}stream);", arguments);
}

void print_typed_body(const Interface& interface, emit::Printer& printer) {
  for (const Argument& argument : interface.arguments) {
    if (!argument.is_pointer()) continue;
    printer.line(
        fmt::format("  heddle::check_usable(\"{}\", {});", argument.source_name(), argument.name));
  }
  for (const Argument& argument : interface.passed()) {
    if (const std::optional<std::string> value = size_from_shapes(interface, argument))
      printer.line(fmt::format("  const i64 {} = {};", argument.name, *value));
  }
  print_extents(interface, printer);
  for (const Argument& argument : interface.arguments) {
    if (argument.rank() == 0) continue;
    printer.line(fmt::format(R"(  heddle::check_shape("{}", "{}", {}, {});)",
                             argument.source_name(), declared_type(*argument.port), argument.name,
                             axes_of(argument)));
  }
  printer.line("  " + dispatch_call(interface, ".data"));
}

std::string describe(const Argument& argument) {
  if (argument.fixed) return fmt::format("is fixed at {}", *argument.fixed);
  if (argument.kind == Kind::size) return "size";
  if (argument.kind == Kind::count) return "result i64: the number of elements that were kept";
  return (argument.kind == Kind::result ? "result " : "") + declared_type(*argument.port);
}

}  // namespace

std::string library_header(const Interface& interface, const std::string& banner) {
  emit::Printer printer;
  printer.comment(banner);
  printer.line(fmt::format("#ifndef HD_{0}_H\n#define HD_{0}_H\n", interface.name));
  printer.line("#include \"heddle/offline.h\"\n");
  printer.line("#ifdef __cplusplus\nextern \"C\" {\n#endif\n");
  printer.comment("Arrays and results are dense, row-major and in device memory. A result may");
  printer.comment("overlap a parameter. The work goes into the stream, on the current device.");
  for (const Argument& argument : interface.arguments)
    printer.comment(fmt::format("  {:<12} {}", argument.name, describe(argument)));
  printer.line(c_head(interface) + ";");
  printer.line("\n#ifdef __cplusplus\n}\n\nnamespace hd {\n");
  printer.comment("The same, but it checks shapes, and throws a heddle::Error.");
  return printer.take() + typed_head(interface, " = nullptr") +
         ";\n\n}  // namespace hd\n#endif\n\n#endif\n";
}

std::string library_entries(const Interface& interface) {
  emit::Printer printer;
  printer.line(fmt::format("extern \"C\" {} {{", c_head(interface)));
  printer.line("  return heddle::status_of([&] {");
  printer.line("    " + dispatch_call(interface, ""));
  printer.line("  });\n}\n\nnamespace hd {\n");
  const std::string start = printer.take() + typed_head(interface, "") + " {\n";
  print_typed_body(interface, printer);
  return start + printer.take() + "}\n\n}  // namespace hd\n";
}

}  // namespace heddle::offline
