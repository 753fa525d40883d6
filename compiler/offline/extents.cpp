// The shapes of a function's parameters and results, as generated code computes them.

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "ir/walk.hpp"
#include "lower/element_code.hpp"
#include "offline/interface.hpp"

namespace heddle::offline {
namespace {

using lower::Variable;

ir::Values extents_of_ports(const ir::Function& function) {
  std::map<int, const ir::Value*> parameters;
  for (const ir::Op* op : function.body().ops) {
    if (op->kind == ir::OpKind::parameter) parameters[op->number] = op->result();
  }
  ir::Values extents;
  const auto add = [&](const ir::Value* port) {
    extents.insert(extents.end(), port->shape.begin(), port->shape.end());
  };
  for (const auto& [number, parameter] : parameters) add(parameter);
  for (const ir::Value* result : function.body().yields) add(result);
  return extents;
}

}  // namespace

void print_extent_function(const ir::Function& function, emit::Printer& printer) {
  std::vector<lower::VariablePtr> parameters;
  parameters.reserve(function.sizes.size() + 1);
  for (const std::string& size : function.sizes)
    parameters.push_back(
        std::make_shared<Variable>(Variable{size, Variable::Kind::value, DType::i64}));
  parameters.push_back(
      std::make_shared<Variable>(Variable{"extents", Variable::Kind::output, DType::i64}));

  const ir::Values extents = extents_of_ports(function);
  const ir::OpSet needed = ir::slice(extents, function.body());
  lower::Code code;
  for (const ir::Op* op : function.body().ops) {
    if (op->kind == ir::OpKind::size) {
      code.bind(op->result(), use(parameters[op->number]));
    } else if (needed.contains(op)) {
      code.define(op->result(), lower_scalar(*op, code));
    }
  }
  for (std::int64_t at = 0; const ir::Value* extent : extents)
    code.assign(subscript(use(parameters.back()), {lower::number(at++)}), code[extent]);
  printer.function("void find_extents", parameters, code.finish(), false);
}

void print_extents(const Interface& interface, emit::Printer& printer) {
  std::vector<std::string> arguments;
  for (int number = 0; number < std::ssize(interface.signature.sizes); ++number) {
    const Argument& size = interface.size(number);
    arguments.push_back(size.fixed ? std::to_string(*size.fixed) : size.name);
    if (size.fixed) continue;
    printer.line(fmt::format("  heddle::check_size(\"{}\", {});", interface.signature.sizes[number],
                             size.name));
  }
  arguments.emplace_back("extents");
  printer.line(fmt::format("  i64 extents[{}];", std::max(interface.extent_count, 1)));
  printer.line(fmt::format("  generated::find_extents({});", fmt::join(arguments, ", ")));
}

std::string axes_of(const Argument& argument) {
  if (argument.rank() == 0) return "{}";
  return fmt::format("{{extents + {}, {}}}", argument.first_extent, argument.rank());
}

}  // namespace heddle::offline
