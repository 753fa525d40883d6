#include "api/binding.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "api/backend.hpp"
#include "values/convert.hpp"
#include "values/names.hpp"
#include "values/sizes.hpp"

namespace heddle::api {
namespace {

[[noreturn]] void refuse(const Port& port, std::string_view why) {
  throw Error(Error::Kind::usage, fmt::format("'{}' {}", port.name, why));
}

[[noreturn]] void refuse_count(const Signature& signature, std::size_t given) {
  std::vector<std::string> names = names_of(signature.parameters);
  for (const Port& result : signature.results) {
    names.push_back(result.name +
                    (result.filtered ? " (and its count, unless it is a std::vector)" : ""));
  }
  throw Error(Error::Kind::usage,
              fmt::format("'{}' takes {}, but the call has {} argument{}", signature.name,
                          fmt::join(names, ", "), given, given == 1 ? "" : "s"));
}

void check_layout(const Port& port, const Argument& argument) {
  if (std::ranges::any_of(argument.shape, [](std::int64_t extent) { return extent < 0; }))
    refuse(port, "has a negative extent in its shape " + to_string(argument.shape));
  if (element_count(argument.shape) == 0) return;
  if (argument.data == nullptr) refuse(port, "is a null pointer");
  const std::size_t element = size_of(argument.type);
  if ((reinterpret_cast<std::uintptr_t>(argument.data) | argument.pitch) % element != 0)
    refuse(port, fmt::format("needs an address and a pitch that are multiples of {}", element));
  const std::size_t row = argument.shape.empty() ? element : argument.shape.back() * element;
  if (argument.pitch != 0 && argument.pitch < row)
    refuse(port, fmt::format("has rows of {} bytes, but a pitch of {}", row, argument.pitch));
}

void check_memory(const Port& port, const Argument& argument, const Backend& backend) {
  check_layout(port, argument);
  if (!argument.is_on_device()) return;
  if (argument.owner != nullptr && argument.owner != &backend) {
    refuse(port, fmt::format("lives on {}, but the call runs on {}", argument.owner->name(),
                             backend.name()));
  }
  if (argument.owner == nullptr && backend.device() == nullptr && machine_has_gpu())
    refuse(port, "is a device view, but the call runs on the interpreter");
}

void check_type(const Port& port, const Argument& argument) {
  if (argument.type == port.type) return;
  refuse(port, fmt::format("is declared {}, but its argument holds {}", declared_type(port),
                           name_of(argument.type)));
}

Scalar scalar_of(const Port& port, const Argument& argument) {
  if (argument.is_on_device()) refuse(port, "is a scalar parameter, so it must be on the host");
  const Scalar value = load_scalar(argument.type, argument.data);
  if (argument.type == port.type) return value;
  HostArray given(argument.type, {});
  given.set(0, value);
  return convert(std::move(given), port.type, port.name).get(0);
}

/// Pairs each yield with one of the arguments that follow the parameters.
std::vector<Output> match_outputs(const Signature& signature, std::span<const Argument> arguments) {
  std::size_t next = signature.parameters.size();
  const auto take = [&] {
    if (next >= arguments.size()) refuse_count(signature, arguments.size());
    return &arguments[next++];
  };
  std::vector<Output> outputs;
  outputs.reserve(signature.results.size());
  for (const Port& result : signature.results) {
    outputs.push_back({&result, take()});
    if (!result.filtered) continue;
    const Argument* count = outputs.back().is_resized() ? nullptr : take();
    outputs.push_back({&result, count, sizeof(std::int64_t), true});
  }
  if (next != arguments.size()) refuse_count(signature, arguments.size());
  return outputs;
}

void check_output(const Output& output, const Backend& backend, SizeSolver& solver) {
  const Port& port = *output.port;
  const Argument& argument = *output.argument;
  check_memory(port, argument, backend);
  if (!argument.is_writable)
    refuse(port, "is a result, so its argument can be neither const nor a temporary");
  if (output.is_count) {
    if (argument.type != DType::i64 || !argument.shape.empty())
      refuse(port, "must be followed by its count, an std::int64_t");
    return;
  }
  check_type(port, argument);
  if (output.is_resized()) return;
  solver.learn_from(port, argument.shape);
  solver.check(port, argument.shape);
}

void check_results_are_apart(std::span<const Output> outputs) {
  for (std::size_t at = 0; at < outputs.size(); ++at) {
    for (const Output& earlier : outputs.first(at)) {
      const Argument* first = earlier.argument;
      const Argument* second = outputs[at].argument;
      if (first == nullptr || second == nullptr) continue;
      const bool is_one_vector = first->vector != nullptr && first->vector == second->vector;
      if (is_one_vector || rows_of(*first).overlaps(rows_of(*second)))
        refuse(*outputs[at].port, fmt::format("overlaps the result '{}'", earlier.port->name));
    }
  }
}

}  // namespace

bool Rows::overlaps(const Rows& other) const {
  if (count == 0 || other.count == 0) return false;
  const auto start = [](const Rows& rows, std::size_t row) {
    return reinterpret_cast<std::uintptr_t>(rows.data) + row * rows.pitch;
  };
  const auto end = [&](const Rows& rows, std::size_t row) { return start(rows, row) + rows.bytes; };
  if (end(*this, count - 1) <= start(other, 0) || end(other, other.count - 1) <= start(*this, 0))
    return false;
  // Two views may interleave, like the halves of an image, and still share no byte.
  for (std::size_t mine = 0, theirs = 0; mine < count && theirs < other.count;) {
    if (end(*this, mine) <= start(other, theirs)) {
      ++mine;
    } else if (end(other, theirs) <= start(*this, mine)) {
      ++theirs;
    } else {
      return true;
    }
  }
  return false;
}

void Rows::pack_into(void* dense) const {
  for (std::size_t row = 0; row < count; ++row)
    std::memcpy(static_cast<std::byte*>(dense) + row * bytes, data + row * pitch, bytes);
}

void Rows::unpack_from(const void* dense) const {
  for (std::size_t row = 0; row < count; ++row)
    std::memcpy(data + row * pitch, static_cast<const std::byte*>(dense) + row * bytes, bytes);
}

Rows rows_of(const Argument& argument) {
  auto* data = static_cast<std::byte*>(argument.data);
  const std::size_t total = element_count(argument.shape) * size_of(argument.type);
  if (total == 0) return {data};
  const std::size_t row =
      argument.shape.empty() ? total : argument.shape.back() * size_of(argument.type);
  if (argument.pitch == 0 || argument.pitch == row) return {data, 1, total, total};
  return {data, total / row, row, argument.pitch};
}

Rows Output::rows_for_kept(std::int64_t count) const {
  void* data = is_resized() ? argument->resize(count) : argument->data;
  return rows_of({.type = port->type, .shape = {count}, .data = data});
}

Binding bind_arguments(const Signature& signature, std::span<const Argument> arguments,
                       const Backend& backend) {
  Binding binding{.outputs = match_outputs(signature, arguments)};
  binding.parameters = arguments.first(signature.parameters.size());
  binding.scalars.resize(binding.parameters.size());

  SizeSolver solver(signature);
  for (std::size_t at = 0; at < binding.parameters.size(); ++at) {
    const Port& port = signature.parameters[at];
    check_memory(port, arguments[at], backend);
    solver.learn_from(port, arguments[at].shape);
    if (port.shape.empty()) {
      binding.scalars[at] = scalar_of(port, arguments[at]);
    } else {
      check_type(port, arguments[at]);
    }
    if (port.size) solver.fix(*port.size, binding.scalars[at].integer, "in the call");
  }
  binding.sizes = solver.sizes();
  for (std::size_t at = 0; at < binding.parameters.size(); ++at)
    solver.check(signature.parameters[at], arguments[at].shape);

  for (Output& output : binding.outputs) {
    if (output.argument != nullptr) check_output(output, backend, solver);
    if (output.is_count) continue;
    const std::int64_t count = output.is_resized()
                                   ? element_count(shape_of(*output.port, binding.sizes))
                                   : element_count(output.argument->shape);
    output.capacity = count * size_of(output.port->type);
  }
  check_results_are_apart(binding.outputs);
  return binding;
}

}  // namespace heddle::api
