// The entry point's interface, and the inlining of calls.

#include <algorithm>
#include <utility>

#include "heddle/signature.hpp"
#include "ir/walk.hpp"
#include "sema/translator.hpp"

namespace heddle::sema {
namespace {

using ir::Value;
using ir::Values;

/// The members of a tuple are separate parameters or results to a caller outside.
std::string member_name(const std::string& name, std::size_t member, std::size_t count) {
  return count == 1 ? name : fmt::format("{}_{}", name, member);
}

std::string describe_parameter(const FunctionInfo& function, std::size_t at) {
  return fmt::format("'{}' of '{}'", function.parameters[at]->name.text,
                     function.syntax->name.text);
}

}  // namespace

std::vector<DType> elements_of(const Types& types) {
  std::vector<DType> elements;
  for (const Type& type : types) elements.push_back(type.element);
  return elements;
}

Values values_of(const Operands& operands) {
  Values values;
  for (const Operand& operand : operands) {
    values.push_back(operand.value);
    if (operand.count != nullptr) values.push_back(operand.count);
  }
  return values;
}

Operands operands_of(const Values& values) {
  Operands operands;
  for (Value* value : values) operands.push_back(Operand::of(value));
  return operands;
}

ir::Function translate(const Checked& checked, const Schedules& schedules,
                       const FunctionInfo& entry, Diagnostics& diagnostics) {
  return Translator(checked, schedules, entry, diagnostics).run();
}

Translator::Translator(const Checked& checked, const Schedules& schedules,
                       const FunctionInfo& entry, Diagnostics& diagnostics)
    : checked_(checked),
      schedules_(schedules),
      entry_(entry),
      diagnostics_(diagnostics),
      function_({.name = entry.syntax->name.text, .location = entry.syntax->name.location}),
      build_(function_),
      arrays_(build_, diagnostics) {}

Translator::Nest::Nest(Translator& translator, bool is_conditional)
    : translator_(translator),
      open_count_(translator.open_indices_.size()),
      certain_(translator.arrays_.certain_indices),
      is_chosen_(translator.arrays_.is_chosen) {
  if (is_conditional) translator.arrays_.certain_indices.reset();
}

Translator::Nest::~Nest() {
  translator_.open_indices_.resize(open_count_);
  translator_.arrays_.certain_indices = std::move(certain_);
  translator_.arrays_.is_chosen = is_chosen_;
}

ir::Function Translator::run() {
  try {
    frame_ = enter(entry_);
    bind_entry_sizes();
    for (std::size_t at = 0; at < entry_.parameters.size(); ++at) {
      bind_entry_parameter(entry_.syntax->parameters[at], entry_.parameters[at]);
    }
    build_.close_block(entry_results(run_body(entry_)));
    attach_imported_code();
  } catch (Diagnostic& past_a_limit) {
    diagnostics_.add(std::move(past_a_limit));
  }
  return std::move(function_);
}

void Translator::bind_entry_sizes() {
  Symbols sizes = entry_.sizes;
  std::ranges::copy_if(entry_.parameters, std::back_inserter(sizes), [](const Symbol* parameter) {
    return parameter->kind == Symbol::Kind::size;
  });
  for (const Symbol* size : sizes) {
    const int number = static_cast<int>(function_.sizes.size());
    function_.sizes.push_back(size->name.text);
    bind(size, {Operand::of(build_.size(number, {0, kLargestSize}))});
  }
}

void Translator::bind_entry_parameter(const syntax::Parameter& parameter, const Symbol* symbol) {
  ir::Parameter port{.name = symbol->name.text};
  if (parameter.default_value) {
    port.default_value =
        value_as(*parameter.default_value, symbol->types[0].element).value->constant;
    if (!port.default_value) {
      diagnostics_.error(parameter.default_value->location, "a default must be a constant");
    }
  }
  if (symbol->kind == Symbol::Kind::size) {
    port.size = frame_.bindings[symbol].operands[0].value->op->number;
    function_.parameters.push_back(port);
    return;
  }
  Operands members;
  for (const syntax::TypeName& type : parameter.types) {
    port.name = member_name(symbol->name.text, members.size(), parameter.types.size());
    const auto is_namesake = [&](const Symbol* other) {
      return other->types.size() == 1 && other->name.text == port.name;
    };
    if (parameter.types.size() > 1 && std::ranges::any_of(entry_.parameters, is_namesake)) {
      diagnostics_.error(
          symbol->name.location,
          fmt::format("a caller knows a member of this tuple as '{}', which is another parameter",
                      port.name),
          "rename one of them");
    }
    function_.parameters.push_back(port);
    const int number = static_cast<int>(function_.parameters.size()) - 1;
    members.push_back(Operand::of(build_.parameter(number, type.element, shape_of(type))));
  }
  bind(symbol, members);
}

Values Translator::entry_results(const Operands& results) {
  Operands stored;
  for (const Operand& result : results) {
    const std::size_t at = stored.size();
    const bool is_named = entry_.results.size() == results.size();
    const std::string whole =
        entry_.results.empty() ? "result" : entry_.results[is_named ? at : 0]->name.text;
    const std::string name = is_named ? whole : member_name(whole, at, results.size());
    function_.results.push_back({name, result.count != nullptr});
    stored.push_back(arrays_.store(result, function_.location));
    ir::suggest_name(stored.back().value, name);

    // A caller sizes the results from the sizes alone.
    const auto is_parameter = [](const ir::Op* op) { return op->kind == ir::OpKind::parameter; };
    if (std::ranges::any_of(ir::slice(result.shape, function_.body()), is_parameter)) {
      diagnostics_.error(
          entry_.results.empty() ? function_.location
                                 : entry_.results[is_named ? at : 0]->name.location,
          fmt::format("the shape of '{}' depends on a parameter that is not a size", name),
          "give that parameter the type 'size'");
    }
  }
  return values_of(stored);
}

Values Translator::shape_of(const syntax::TypeName& type) {
  Values shape;
  for (const syntax::ExprPtr& extent : type.shape) {
    shape.push_back(arrays_.as_extent(integer_of(*extent), extent->location));
  }
  return shape;
}

Operands Translator::call(const FunctionInfo& function, std::vector<Operands> arguments,
                          const std::vector<Location>& locations) {
  const ir::Math outer_math = build_.math;
  Frame caller = std::exchange(frame_, enter(function));
  for (std::size_t at = arguments.size(); at < function.parameters.size(); ++at) {
    arguments.push_back(values_as(*function.syntax->parameters[at].default_value,
                                  elements_of(function.parameters[at]->types)));
  }
  // Sizes come first, since any shape may use them.
  bind_sizes(function, arguments, locations);
  for (std::size_t at = 0; at < arguments.size(); ++at) {
    bind_argument(function, at, std::move(arguments[at]), locations[at]);
  }

  Operands results = run_body(function);
  frame_ = std::move(caller);
  build_.math = outer_math;
  return results;
}

/// A size that is no parameter takes the extent of the first axis that it names.
void Translator::bind_sizes(const FunctionInfo& function, const std::vector<Operands>& arguments,
                            const std::vector<Location>& locations) {
  for (std::size_t at = 0; at < arguments.size(); ++at) {
    if (function.parameters[at]->kind != Symbol::Kind::size) continue;
    arrays_.require_nonnegative(arguments[at][0].value, locations[at],
                                "the size " + describe_parameter(function, at));
    bind(function.parameters[at], arguments[at]);
  }
  const auto bind_extents = [&](const syntax::TypeName& type, const Operand& argument) {
    for (std::size_t axis = 0; axis < type.shape.size(); ++axis) {
      const Symbol* size = info(*type.shape[axis]).symbol;
      if (size != nullptr && size->kind == Symbol::Kind::size && !frame_.bindings.contains(size)) {
        bind(size, {Operand::of(argument.shape[axis])});
      }
    }
  };
  for (std::size_t at = 0; at < arguments.size(); ++at) {
    for (std::size_t member = 0; member < arguments[at].size(); ++member) {
      bind_extents(function.syntax->parameters[at].types[member], arguments[at][member]);
    }
  }
}

void Translator::bind_argument(const FunctionInfo& function, std::size_t at, Operands members,
                               Location location) {
  const syntax::Parameter& parameter = function.syntax->parameters[at];
  for (std::size_t member = 0; member < members.size(); ++member) {
    Operand& argument = members[member];
    argument = arrays_.conform(argument, shape_of(parameter.types[member]), location,
                               describe_parameter(function, at));
    const bool stays_lazy = argument.is_selection || !arrays_.can_define(argument.shape);
    if (!stays_lazy || is_scheduled(parameter.name.text))
      argument = arrays_.store(argument, location);
    if (argument.value != nullptr && argument.is_array())
      ir::suggest_name(argument.value, parameter.name.text);
  }
  bind(function.parameters[at], std::move(members));
}

/// Until it is assigned, a result holds placeholders of its shape.
void Translator::declare_result(const syntax::Parameter& result, const Symbol* symbol) {
  Operands placeholders;
  for (const syntax::TypeName& type : result.types) {
    const Values shape = type.is_filtered ? Values{build_.integer(0)} : shape_of(type);
    arrays_.check_definable(shape, type.location);
    placeholders.push_back(Operand::of(shape.empty() ? build_.zero(type.element)
                                                     : build_.undefined(type.element, shape)));
    if (type.is_filtered) placeholders.back().count = build_.undefined(DType::i64, {});
  }
  frame_.bindings[symbol] = {placeholders, false};
}

Operands Translator::run_body(const FunctionInfo& function) {
  const syntax::Function& source = *function.syntax;
  if (source.value) {
    Operands results = values_as(*source.value, elements_of(function.returned));
    // A lazy array would be built by its reader, under that function's schedule.
    for (Operand& result : results) {
      if (arrays_.can_define(result.shape) || is_scheduled("result"))
        result = arrays_.store(result, source.value->location);
    }
    attach_schedule("result", results);
    return results;
  }

  for (std::size_t at = 0; at < function.results.size(); ++at) {
    declare_result(source.results[at], function.results[at]);
  }
  translate(source.body);

  Operands results;
  for (const Symbol* symbol : function.results) {
    const Binding& binding = frame_.bindings.at(symbol);
    if (!binding.is_defined) {
      diagnostics_.error(
          symbol->name.location,
          fmt::format("the result '{}' is not assigned on every path", symbol->name.text),
          fmt::format("give it a value first, such as '{} = 0;'", symbol->name.text));
    }
    results.insert(results.end(), binding.operands.begin(), binding.operands.end());
  }
  return results;
}

void Translator::bind(const Symbol* symbol, Operands operands) {
  if (symbol->kind != Symbol::Kind::index && symbol->kind != Symbol::Kind::size)
    attach_schedule(symbol->name.text, operands);
  frame_.bindings[symbol] = {std::move(operands)};
}

const Operands& Translator::read_variable(const Symbol* symbol, Location location) {
  Binding& binding = frame_.bindings.at(symbol);
  if (!binding.is_defined) {
    diagnostics_.error(location, fmt::format("'{}' may not be assigned yet", symbol->name.text),
                       fmt::format("assign all of it first, as in '{} = 0;'", symbol->name.text));
    binding.is_defined = true;
  }
  return binding.operands;
}

}  // namespace heddle::sema
