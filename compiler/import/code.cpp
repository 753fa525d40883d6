#include "import/code.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

namespace heddle::imports {

int Code::add(const Request& request, const std::string& function, const Binding& binding) {
  const auto known = std::ranges::find(wrapper_texts_, binding.wrapper_tail);
  if (known != wrapper_texts_.end()) return static_cast<int>(known - wrapper_texts_.begin());

  Unit& unit = unit_for(request);
  const std::string prefix = fmt::format("{}::{}::", kLibraryNamespace, unit.name);
  const std::string name = unused_name(prefix, function);
  unit.pieces.insert(binding.pieces.begin(), binding.pieces.end());
  unit.macros.insert(binding.macros.begin(), binding.macros.end());
  unit.constant_bytes.insert(binding.constant_bytes.begin(), binding.constant_bytes.end());
  unit.wrappers += binding.wrapper_head + name + binding.wrapper_tail + "\n";
  needs_half_types_ = needs_half_types_ || binding.needs_half_types;

  Wrapper wrapper{.name = prefix + name, .results = binding.results};
  for (const std::vector<DType>& members : binding.parameters)
    wrapper.operands.insert(wrapper.operands.end(), members.begin(), members.end());
  wrappers_.push_back(wrapper);
  wrapper_texts_.push_back(binding.wrapper_tail);
  return static_cast<int>(wrappers_.size()) - 1;
}

Code::Unit& Code::unit_for(const Request& request) {
  const auto known = std::ranges::find(units_, request.code_namespace, &Unit::name);
  if (known != units_.end()) return *known;
  Unit& unit = units_.emplace_back(Unit{.name = request.code_namespace});
  for (const std::filesystem::path header : request.headers)
    unit.headers.push_back(header.filename());
  return unit;
}

std::string Code::unused_name(const std::string& prefix, const std::string& function) const {
  const std::string base = "hd_" + function.substr(function.rfind(':') + 1);
  std::string name = base;
  for (int number = 2; std::ranges::count(wrappers_, prefix + name, &Wrapper::name) > 0; ++number)
    name = fmt::format("{}_{}", base, number);
  return name;
}

std::string Code::source_of(const Unit& unit) {
  std::string text;
  for (const Piece& piece : unit.pieces) text += piece.text + "\n";
  for (const std::string& macro : unit.macros) text += fmt::format("#undef {}\n", macro);
  return fmt::format("// From {}.\nnamespace {} {{\n\n{}{}}}  // namespace {}\n",
                     fmt::join(unit.headers, ", "), unit.name, text, unit.wrappers, unit.name);
}

std::string Code::source() const {
  if (units_.empty()) return "";
  std::string text = fmt::format("#include \"heddle/device/imported{}.cuh\"\n\n",
                                 needs_half_types_ ? "_half" : "");
  // Without a name, the namespace lets one program link several files that import one header.
  text += fmt::format("namespace {} {{\nnamespace {{\n", kLibraryNamespace);
  text += "#pragma nv_diagnostic push\n#pragma nv_diag_suppress declared_but_not_referenced\n\n";
  for (const Unit& unit : units_) text += source_of(unit) + "\n";
  return text + fmt::format("#pragma nv_diagnostic pop\n}}  // namespace\n}}  // namespace {}\n\n",
                            kLibraryNamespace);
}

std::int64_t Code::constant_bytes() const {
  std::int64_t total = 0;
  for (const Unit& unit : units_) {
    for (const auto& [name, bytes] : unit.constant_bytes) total += bytes;
  }
  return total;
}

}  // namespace heddle::imports
