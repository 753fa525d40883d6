#include "values/names.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <utility>

#include "files/scalar_text.hpp"
#include "heddle/error.hpp"

namespace heddle {
namespace {

std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 1; j < row.size(); ++j) {
      const std::size_t replace = diagonal + (letter == b[j - 1] ? 0 : 1);
      diagonal = std::exchange(row[j], std::min({replace, row[j] + 1, row[j - 1] + 1}));
    }
  }
  return row.back();
}

std::string suggestion(const std::vector<std::string>& names, std::string_view name) {
  if (names.empty()) return "it has none";
  const auto distance = [&](const std::string& known) {
    return edit_distance(lower_case(name), lower_case(known));
  };
  const std::string& nearest = *std::ranges::min_element(names, {}, distance);
  const bool close = 2 * distance(nearest) <= std::max(name.size(), nearest.size());
  if (close) return fmt::format("did you mean '{}'?", nearest);
  return fmt::format("it has '{}'", fmt::join(names, "', '"));
}

}  // namespace

Assignment split_assignment(std::string_view text, std::string_view form) {
  const std::size_t equals = text.find('=');
  if (equals == std::string_view::npos || equals == 0 || equals + 1 == text.size()) {
    const char* hint =
        text.ends_with(']') || text.ends_with(',') ? "; quote a list that has spaces" : "";
    throw Error(Error::Kind::usage, fmt::format("expected {}, but found '{}'{}", form, text, hint));
  }
  return {std::string(text.substr(0, equals)), std::string(text.substr(equals + 1))};
}

std::vector<std::string> names_of(const std::vector<Port>& ports) {
  std::vector<std::string> names(ports.size());
  std::ranges::transform(ports, names.begin(), &Port::name);
  return names;
}

std::size_t find_name(const Signature& signature, std::string_view role,
                      const std::vector<std::string>& names, std::string_view name) {
  const auto found = std::ranges::find(names, name);
  if (found != names.end()) return found - names.begin();
  throw Error(Error::Kind::usage, fmt::format("'{}' has no {} '{}'; {}", signature.name, role, name,
                                              suggestion(names, name)));
}

std::string declared_type(const Port& port) {
  if (port.size) return "size";
  if (port.shape.empty()) return std::string(name_of(port.type));
  std::vector<std::string> extents(port.shape.size());
  std::ranges::transform(port.shape, extents.begin(), &Extent::text);
  return fmt::format("{}[{}]", name_of(port.type), fmt::join(extents, ", "));
}

}  // namespace heddle
