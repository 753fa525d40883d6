#include "values/sizes.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "files/scalar_text.hpp"
#include "heddle/error.hpp"
#include "values/names.hpp"

namespace heddle {
namespace {

bool in_range(std::int64_t size) { return size >= 0 && size <= kLargestSize; }

bool is_name_character(char c) {
  return c == '_' || (c >= '0' && c <= '9') || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

bool mentions(std::string expression, const std::string& name) {
  std::ranges::replace_if(expression, std::not_fn(is_name_character), ' ');
  return fmt::format(" {} ", expression).find(fmt::format(" {} ", name)) != std::string::npos;
}

[[noreturn]] void fail_on_shape(const Port& parameter, const Shape& shape, std::string_view why) {
  const std::string given = shape.empty() ? "is a scalar" : "has shape " + to_string(shape);
  throw Error(Error::Kind::program,
              fmt::format("'{}' is declared {}, but its value {}{}", parameter.name,
                          declared_type(parameter), given, why));
}

}  // namespace

std::map<std::string, std::int64_t> parse_sizes(const Signature& signature,
                                                const std::vector<std::string>& texts) {
  std::map<std::string, std::int64_t> sizes;
  for (const std::string& text : texts) {
    const auto [name, number] = split_assignment(text, "--size NAME=N");
    find_name(signature, "size", signature.sizes, name);
    const std::optional<Scalar> value = parse_scalar(DType::i64, number);
    if (!value || !in_range(value->integer)) {
      throw Error(Error::Kind::usage,
                  fmt::format("--size {}: a size is a whole number from 0 to 2^48", text));
    }
    if (!sizes.emplace(name, value->integer).second) {
      throw Error(Error::Kind::usage, fmt::format("the size '{}' is given twice", name));
    }
  }
  return sizes;
}

SizeSolver::SizeSolver(const Signature& signature)
    : signature_(signature), known_(signature.sizes.size()) {}

void SizeSolver::fix(std::size_t size, std::int64_t value, const std::string& origin) {
  const std::string& name = signature_.sizes[size];
  if (!in_range(value)) {
    throw Error(Error::Kind::program,
                fmt::format("the size '{}' is {} {}, but a size is a whole number from 0 to 2^48",
                            name, value, origin));
  }
  std::optional<Known>& known = known_[size];
  if (!known) known = Known{value, origin};
  if (known->value != value) {
    throw Error(Error::Kind::program, fmt::format("the size '{}' is {} {}, but {} {}", name,
                                                  known->value, known->origin, value, origin));
  }
}

void SizeSolver::learn_from(const Port& parameter, const Shape& shape) {
  if (shape.size() != parameter.shape.size()) fail_on_shape(parameter, shape, "");
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (const std::optional<int> size = parameter.shape[axis].size) {
      fix(*size, shape[axis], fmt::format("in '{}' (shape {})", parameter.name, to_string(shape)));
    }
  }
}

Sizes SizeSolver::sizes() const {
  Sizes sizes;
  std::vector<std::string> unknown;
  for (std::size_t size = 0; size < known_.size(); ++size) {
    if (const std::optional<Known>& known = known_[size]) {
      sizes.push_back(known->value);
    } else {
      unknown.push_back(signature_.sizes[size]);
    }
  }
  if (unknown.empty()) return sizes;
  throw Error(Error::Kind::usage,
              fmt::format("nothing determines the {} '{}'; pass --size {}=N",
                          unknown.size() == 1 ? "size" : "sizes", fmt::join(unknown, "', '"),
                          fmt::join(unknown, "=N --size ")));
}

void SizeSolver::check(const Port& parameter, const Shape& shape) const {
  const Shape expected = shape_of(parameter, sizes());
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] == expected[axis]) continue;
    fail_on_shape(
        parameter, shape,
        fmt::format(", not {}{}", to_string(expected), describe_sizes_in(parameter.shape[axis])));
  }
}

std::string SizeSolver::describe_sizes_in(const Extent& extent) const {
  std::string text;
  for (std::size_t size = 0; size < known_.size(); ++size) {
    const std::string& name = signature_.sizes[size];
    if (const std::optional<Known>& known = known_[size]; known && mentions(extent.text, name)) {
      text += fmt::format("; '{}' is {} {}", name, known->value, known->origin);
    }
  }
  return text;
}

}  // namespace heddle
