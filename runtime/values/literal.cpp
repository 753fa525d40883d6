#include "values/literal.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "files/scalar_text.hpp"
#include "heddle/error.hpp"
#include "values/print.hpp"

namespace heddle {
namespace {

constexpr std::size_t kMostAxes = 8;
constexpr std::int64_t kUnknown = -1;

/// Finds a literal's shape and the text of its elements.
class LiteralParser {
 public:
  LiteralParser(std::string_view text, std::string_view name)
      : text_(text), rest_(text), name_(name) {
    parse_value(0);
    skip_spaces();
    if (!rest_.empty()) fail("expected nothing more");
  }

  const Shape& shape() const { return shape_; }
  const std::vector<std::string_view>& elements() const { return elements_; }

 private:
  void parse_value(std::size_t depth) {
    if (take('[')) {
      parse_list(depth);
      return;
    }
    if (depth < shape_.size()) fail("expected '['");
    const std::string_view element = rest_.substr(0, rest_.find_first_of("[], \t\r\n"));
    if (!is_scalar_text(element)) fail("expected a number");
    elements_.push_back(element);
    rest_.remove_prefix(element.size());
  }

  void parse_list(std::size_t depth) {
    if (depth == shape_.size()) {
      if (!elements_.empty()) fail("expected a number, not a list");
      if (depth == kMostAxes) fail(fmt::format("an array has at most {} axes", kMostAxes));
      shape_.push_back(kUnknown);
    }
    std::int64_t length = 0;
    while (!take(']')) {
      parse_value(depth + 1);
      ++length;
      if (!take(',') && !rest_.starts_with(']')) fail("expected ',' or ']'");
    }
    if (shape_[depth] != kUnknown && shape_[depth] != length) {
      fail(fmt::format("a list of {} follows a list of {}", length, shape_[depth]));
    }
    shape_[depth] = length;
  }

  void skip_spaces() {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
  }

  bool take(char symbol) {
    skip_spaces();
    if (!rest_.starts_with(symbol)) return false;
    rest_.remove_prefix(1);
    return true;
  }

  [[noreturn]] void fail(std::string_view what) const {
    const std::string where = rest_.empty()
                                  ? "at its end"
                                  : fmt::format("at character {}", text_.size() - rest_.size() + 1);
    throw Error(Error::Kind::program,
                fmt::format("in the value of '{}', {}: {}", name_, where, what));
  }

  std::string_view text_;
  std::string_view rest_;
  std::string_view name_;
  Shape shape_;
  std::vector<std::string_view> elements_;
};

}  // namespace

HostArray parse_literal(std::string_view text, DType type, std::string_view name) {
  const LiteralParser literal(text, name);
  HostArray array(type, literal.shape());
  for (std::int64_t at = 0; at < array.count(); ++at) {
    const std::string_view element = literal.elements()[at];
    const std::optional<Scalar> value = parse_scalar(type, element);
    if (!value) {
      throw Error(Error::Kind::program, fmt::format("{} is {}, which does not fit {}",
                                                    format_element_name(name, array.shape(), at),
                                                    element, describe_range(type)));
    }
    array.set(at, *value);
  }
  return array;
}

}  // namespace heddle
