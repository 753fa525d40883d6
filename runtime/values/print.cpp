#include "values/print.hpp"

#include <fmt/core.h>

#include <cmath>

#include "files/scalar_text.hpp"

namespace heddle {
namespace {

constexpr double kMostShown = 1000;
constexpr std::int64_t kShownAtEachEnd = 3;

enum class Style : std::uint8_t { whole, abridged, json };

/// Counts innermost empty lists as entries, since they take room too.
bool is_large(const Shape& shape) {
  double entries = 1;
  for (const std::int64_t extent : shape) {
    if (extent == 0) break;
    entries *= static_cast<double>(extent);
  }
  return entries > kMostShown;
}

std::string format_element(const HostArray& array, std::int64_t at, Style style) {
  const Scalar value = array.get(at);
  const std::string text = format_scalar(array.type(), value);
  const bool quoted = style == Style::json && is_float(array.type()) && !std::isfinite(value.real);
  return quoted ? fmt::format("\"{}\"", text) : text;
}

/// Appends sub-array number `place` of those that start at `axis`.
void append_part(std::string& text, const HostArray& array, std::size_t axis, std::uint64_t place,
                 Style style) {
  const Shape& shape = array.shape();
  if (axis == shape.size()) {
    text += format_element(array, static_cast<std::int64_t>(place), style);
    return;
  }
  const std::int64_t extent = shape[axis];
  // Outer axes show less, or the line would grow sixfold with each.
  const std::int64_t shown = axis + 2 < shape.size() ? 1 : kShownAtEachEnd;
  text += '[';
  for (std::int64_t i = 0; i < extent; ++i) {
    if (i > 0) text += ", ";
    if (style == Style::abridged && i == shown && extent > 2 * shown) {
      text += "..., ";
      i = extent - shown;
    }
    append_part(text, array, axis + 1, place * extent + i, style);
  }
  text += ']';
}

std::string format_in_style(const HostArray& array, Style style) {
  std::string text;
  append_part(text, array, 0, 0, style);
  return text;
}

}  // namespace

std::string format_array(const HostArray& array) {
  if (!is_large(array.shape())) return format_in_style(array, Style::whole);
  return fmt::format("{} ({}{})", format_in_style(array, Style::abridged), name_of(array.type()),
                     to_string(array.shape()));
}

std::string format_array_as_json(const HostArray& array) {
  return format_in_style(array, Style::json);
}

std::string format_element_name(std::string_view name, const Shape& shape, std::int64_t at) {
  if (shape.empty()) return std::string(name);
  Shape index(shape.size());
  for (std::size_t axis = shape.size(); axis-- > 0; at /= shape[axis])
    index[axis] = at % shape[axis];
  return fmt::format("{}{}", name, to_string(index));
}

}  // namespace heddle
