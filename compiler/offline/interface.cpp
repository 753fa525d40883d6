#include "offline/interface.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <deque>
#include <utility>

#include "emit/names.hpp"

namespace heddle::offline {
namespace {

using Kind = Argument::Kind;

/// Keeps the user's names clear of each other, and of those that the entry points use.
class ArgumentNames {
 public:
  ArgumentNames() {
    for (const char* taken :
         {"stream", "extents", "arrays", "architecture", "is_aligned", "heddle_status",
          "heddle_f16", "heddle_bf16", "int8_t", "uint8_t", "int16_t", "uint16_t", "int32_t",
          "uint32_t", "int64_t", "uint64_t", "I", "complex", "noreturn"})
      add(taken);
  }

  std::string add(const std::string& hint) {
    return names_.declare(variables_.emplace_back(lower::Variable{hint}));
  }

 private:
  std::deque<lower::Variable> variables_;
  emit::Names names_;
};

}  // namespace

int Argument::rank() const {
  return port == nullptr || kind == Kind::count ? 0 : static_cast<int>(port->shape.size());
}

std::string Argument::source_name() const {
  if (port == nullptr) return name;
  return kind == Kind::count ? port->name + "_count" : port->name;
}

Interface::Interface(std::string name, const Signature& signature, const FixedSizes& fixed)
    : name(std::move(name)), signature(signature) {
  ArgumentNames names;
  const auto add = [&](Kind kind, const std::string& hint, int number, const Port* port) {
    Argument argument{.kind = kind, .name = names.add(hint), .number = number, .port = port};
    if (kind != Kind::size && kind != Kind::count) argument.type = port->type;
    if (kind == Kind::size && fixed.contains(hint)) argument.fixed = fixed.at(hint);
    argument.first_extent = extent_count;
    extent_count += argument.rank();
    arguments.push_back(std::move(argument));
  };

  for (int at = 0; const Port& port : signature.parameters) {
    const Kind kind = port.shape.empty() ? Kind::scalar : Kind::array;
    add(port.size ? Kind::size : kind, port.name, port.size.value_or(at), &port);
    ++at;
  }
  for (int at = 0; const std::string& size : signature.sizes) {
    if (std::ranges::count(signature.parameters, std::optional(at), &Port::size) == 0)
      add(Kind::size, size, at, nullptr);
    ++at;
  }
  for (int at = 0; const Port& port : signature.results) {
    add(Kind::result, port.name, at, &port);
    if (port.filtered) add(Kind::count, port.name + "_count", at, &port);
    ++at;
  }
}

std::vector<Argument> Interface::passed() const {
  std::vector<Argument> passed = arguments;
  std::erase_if(passed, [](const Argument& argument) { return argument.fixed.has_value(); });
  return passed;
}

const Argument& Interface::size(int number) const {
  return *std::ranges::find_if(arguments, [number](const Argument& argument) {
    return argument.kind == Kind::size && argument.number == number;
  });
}

std::string cuda_type(DType type) {
  if (type == DType::i32) return "int";
  if (type == DType::f32) return "float";
  return type == DType::f64 ? "double" : std::string(name_of(type));
}

std::string c_type(DType type) {
  if (is_integer(type))
    return fmt::format("{}int{}_t", is_signed_integer(type) ? "" : "u", 8 * size_of(type));
  const bool is_half = type == DType::f16 || type == DType::bf16;
  return (is_half ? "heddle_" : "") + cuda_type(type);
}

std::string passed_as(const Argument& argument, const std::string& element) {
  if (!argument.is_pointer()) return element;
  return fmt::format("{}{}*", argument.kind == Kind::array ? "const " : "", element);
}

}  // namespace heddle::offline
