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

std::string SizeSolver::Origin::describe() const {
  if (port == nullptr) return std::string(words);
  return fmt::format("in '{}' (shape {})", port->name, to_string(*shape));
}

SizeSolver::SizeSolver(const Signature& signature)
    : signature_(signature), values_(signature.sizes.size()), origins_(signature.sizes.size()) {}

void SizeSolver::fix(std::size_t size, std::int64_t value, std::string_view origin) {
  fix(size, value, Origin{.words = origin});
}

void SizeSolver::fix(std::size_t size, std::int64_t value, const Origin& origin) {
  const std::string& name = signature_.sizes[size];
  if (!in_range(value)) {
    throw Error(Error::Kind::program,
                fmt::format("the size '{}' is {} {}, but a size is a whole number from 0 to 2^48",
                            name, value, origin.describe()));
  }
  std::optional<Origin>& first = origins_[size];
  if (!first) {
    first = origin;
    values_[size] = value;
  } else if (values_[size] != value) {
    throw Error(Error::Kind::program,
                fmt::format("the size '{}' is {} {}, but {} {}", name, values_[size],
                            first->describe(), value, origin.describe()));
  }
}

void SizeSolver::learn_from(const Port& parameter, const Shape& shape) {
  if (shape.size() != parameter.shape.size()) fail_on_shape(parameter, shape, "");
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (const std::optional<int> size = parameter.shape[axis].size)
      fix(*size, shape[axis], Origin{.port = &parameter, .shape = &shape});
  }
}

const Sizes& SizeSolver::sizes() const {
  std::vector<std::string> unknown;
  for (std::size_t size = 0; size < origins_.size(); ++size) {
    if (!is_fixed(size)) unknown.push_back(signature_.sizes[size]);
  }
  if (unknown.empty()) return values_;
  throw Error(Error::Kind::usage,
              fmt::format("nothing determines the {} '{}'; pass --size {}=N",
                          unknown.size() == 1 ? "size" : "sizes", fmt::join(unknown, "', '"),
                          fmt::join(unknown, "=N --size ")));
}

void SizeSolver::check(const Port& parameter, const Shape& shape) const {
  const Sizes& known = sizes();
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    const Extent& extent = parameter.shape[axis];
    if (shape[axis] == (extent.size ? known[*extent.size] : extent.evaluate(known))) continue;
    const Shape expected = shape_of(parameter, known);
    fail_on_shape(parameter, shape,
                  fmt::format(", not {}{}", to_string(expected), describe_sizes_in(extent)));
  }
}

std::string SizeSolver::describe_sizes_in(const Extent& extent) const {
  std::string text;
  for (std::size_t size = 0; size < origins_.size(); ++size) {
    const std::string& name = signature_.sizes[size];
    if (const std::optional<Origin>& origin = origins_[size];
        origin && mentions(extent.text, name)) {
      text += fmt::format("; '{}' is {} {}", name, values_[size], origin->describe());
    }
  }
  return text;
}

}  // namespace heddle
