// Files and lists have shapes, which fix the sizes. Only then can a number or `random` become an
// array.

#include "values/arguments.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <utility>

#include "files/array_file.hpp"
#include "files/scalar_text.hpp"
#include "heddle/error.hpp"
#include "values/convert.hpp"
#include "values/generate.hpp"
#include "values/literal.hpp"
#include "values/names.hpp"
#include "values/sizes.hpp"

namespace heddle {
namespace {

constexpr std::string_view kRandom = "random";

/// One parameter on its way to a value.
struct Binding {
  const Port* port = nullptr;
  std::string text;                 ///< Empty if it was not given.
  std::optional<HostArray> shaped;  ///< The value, if it has a shape of its own.
};

void refuse_bare_size(const Signature& signature, const Assignment& given) {
  const std::vector<std::string> parameters = names_of(signature.parameters);
  if (std::ranges::count(signature.sizes, given.name) >
      std::ranges::count(parameters, given.name)) {
    throw Error(Error::Kind::usage,
                fmt::format("'{0}' is a size, not a parameter; write --size {0}={1}", given.name,
                            given.value));
  }
}

void check_none_missing(const std::vector<Binding>& bindings) {
  std::vector<std::string> missing;
  for (const Binding& binding : bindings) {
    const Port& port = *binding.port;
    if (binding.text.empty() && !port.default_value && !port.size) {
      missing.push_back(fmt::format("'{}' ({})", port.name, declared_type(port)));
    }
  }
  if (missing.empty()) return;
  throw Error(
      Error::Kind::usage,
      fmt::format("no value for {}; pass NAME=VALUE, with a file, a number, a list or random",
                  fmt::join(missing, ", ")));
}

std::vector<Binding> match_names(const Signature& signature,
                                 const std::vector<std::string>& texts) {
  std::vector<Binding> bindings;
  bindings.reserve(signature.parameters.size());
  for (const Port& port : signature.parameters) bindings.push_back({.port = &port});

  const std::vector<std::string> names = names_of(signature.parameters);
  for (const std::string& text : texts) {
    const Assignment given = split_assignment(text, "NAME=VALUE");
    refuse_bare_size(signature, given);
    Binding& binding = bindings[find_name(signature, "parameter", names, given.name)];
    if (!binding.text.empty()) {
      throw Error(Error::Kind::usage, fmt::format("'{}' is given twice", given.name));
    }
    binding.text = given.value;
  }
  check_none_missing(bindings);
  return bindings;
}

/// A table always has two axes, but one row or column will do for a vector, and one cell for a
/// scalar.
HostArray fit_table(HostArray table, const Port& port, const std::string& path) {
  const Shape& shape = table.shape();
  if (port.shape.empty() && table.count() == 1) return reshaped(table, {});
  if (port.shape.size() != 1) return table;
  if (shape[0] == 1 || shape[1] == 1) return reshaped(table, {table.count()});
  throw Error(
      Error::Kind::program,
      fmt::format("'{}' is declared {} and needs one row or one column, but '{}' has {} rows "
                  "of {}{}",
                  port.name, declared_type(port), path, shape[0], shape[1],
                  shape[1] == 2 ? "; if its commas mark decimals, write points" : ""));
}

HostArray read_file_value(const Port& port, const std::string& path, FileFormat format,
                          std::vector<std::string>& notes) {
  HostArray array = read_array(path, port.type, notes);
  if (is_table(format)) return fit_table(std::move(array), port, path);
  if (is_image(format) && array.shape().size() == 3 && port.shape.size() == 2) {
    notes.push_back(fmt::format("'{}' has {} channels and '{}' has two axes, so it gets the luma",
                                path, array.shape()[2], port.name));
    array = luma(array, is_float(port.type));
  }
  return convert(std::move(array), port.type, port.name);
}

/// Nothing for a default, `random` or a number that fills an array.
std::optional<HostArray> read_shaped_value(const Port& port, const std::string& text,
                                           std::vector<std::string>& notes) {
  if (text == kRandom && port.size) {
    throw Error(Error::Kind::usage, fmt::format("the size '{}' cannot be random", port.name));
  }
  if (text.empty() || text == kRandom) return std::nullopt;
  if (const std::optional<FileFormat> format = format_of(text)) {
    return read_file_value(port, text, *format, notes);
  }
  if (is_scalar_text(text) && !port.shape.empty()) return std::nullopt;
  if (is_scalar_text(text) || text.starts_with('['))
    return parse_literal(text, port.type, port.name);
  throw Error(Error::Kind::program,
              fmt::format("the value '{}' of '{}' is not a number, true, false, a list such as "
                          "[1,2], random, or a file that ends in {}",
                          text, port.name, kFileExtensions));
}

/// A `size` parameter's default gives way to everything else.
Sizes solve_sizes(const Signature& signature, const std::map<std::string, std::int64_t>& fixed,
                  const std::vector<Binding>& bindings) {
  SizeSolver solver(signature);
  for (const auto& [name, value] : fixed) {
    solver.fix(find_name(signature, "size", signature.sizes, name), value, "from --size");
  }
  for (const auto& [port, text, shaped] : bindings) {
    if (!shaped) continue;
    solver.learn_from(*port, shaped->shape());
    if (port->size) solver.fix(*port->size, shaped->get(0).integer, "as a parameter");
  }
  for (const Port& port : signature.parameters) {
    if (port.size && port.default_value && !solver.is_fixed(*port.size)) {
      solver.fix(*port.size, port.default_value->integer, "by default");
    }
  }
  for (const auto& [port, text, shaped] : bindings) {
    if (shaped) solver.check(*port, shaped->shape());
  }
  return solver.sizes();
}

HostArray generate_value(const Binding& binding, const Sizes& sizes, std::uint64_t seed) {
  const Port& port = *binding.port;
  const Shape shape = shape_of(port, sizes);
  if (port.size) return filled_array(port.type, shape, {.integer = sizes[*port.size]});
  if (binding.text == kRandom) return random_array(port.type, shape, seed, port.name);
  if (binding.text.empty() && port.default_value) {
    return filled_array(port.type, shape, *port.default_value);
  }
  return filled_array(port.type, shape, parse_literal(binding.text, port.type, port.name).get(0));
}

}  // namespace

Arguments bind_arguments(const Signature& signature, const ArgumentTexts& texts) {
  std::vector<Binding> bindings = match_names(signature, texts.values);
  const std::map<std::string, std::int64_t> fixed = parse_sizes(signature, texts.sizes);

  Arguments arguments;
  for (Binding& binding : bindings) {
    binding.shaped = read_shaped_value(*binding.port, binding.text, arguments.notes);
  }
  arguments.sizes = solve_sizes(signature, fixed, bindings);
  for (Binding& binding : bindings) {
    arguments.values.push_back(binding.shaped
                                   ? std::move(*binding.shaped)
                                   : generate_value(binding, arguments.sizes, texts.seed));
  }
  return arguments;
}

}  // namespace heddle
