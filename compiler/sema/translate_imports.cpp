// Calls of imported functions, and the code that comes with them.

#include <algorithm>
#include <memory>

#include "import/host_code.hpp"
#include "sema/translator.hpp"

namespace heddle::sema {

Operands Translator::imported_constant(const Symbol& constant, const DTypes& types) {
  Operands members;
  for (std::size_t at = 0; at < types.size(); ++at) {
    const Literal truth{.integer = constant.imported->value[at].integer};
    const Literal value = constant.types[at].literal.value_or(truth);
    members.push_back(Operand::of(build_.constant(types[at], value.as(types[at]))));
  }
  return members;
}

ir::Values Translator::call_imported(const ImportedCall& callee, const ir::Values& operands) {
  const int number = imported_code_.add(*callee.request, callee.name, callee.binding);
  if (number == std::ssize(function_.externals)) {
    const imports::Wrapper& wrapper = imported_code_.wrappers().back();
    function_.externals.push_back({.name = wrapper.name, .results = wrapper.results});
  }
  return build_.external(number, operands);
}

Operands Translator::call_imported(const syntax::Call& call, const ImportedCall& callee) {
  Operands operands;
  for (std::size_t at = 0; at < call.arguments.size(); ++at) {
    const Operands members = values_as(*call.arguments[at], callee.binding.parameters[at]);
    operands.insert(operands.end(), members.begin(), members.end());
  }
  if (std::ranges::none_of(operands, &Operand::is_array))
    return operands_of(call_imported(callee, values_of(operands)));

  Operands results;
  for (const DType type : callee.binding.results) {
    const auto member = [this, &callee, at = results.size()](const ir::Values& elements) {
      return call_imported(callee, elements)[at];
    };
    results.push_back(arrays_.map(type, operands, call.callee.location, member));
  }
  return results;
}

void Translator::attach_imported_code() {
  function_.imported_source = imported_code_.source();
  function_.imported_constant_bytes = imported_code_.constant_bytes();
  const auto host = std::make_shared<imports::HostCode>(std::move(imported_code_));
  for (int number = 0; number < std::ssize(function_.externals); ++number) {
    function_.externals[number].evaluate = [host, number](const Scalar* operands, Scalar* results) {
      host->call(number, operands, results);
    };
  }
}

}  // namespace heddle::sema
