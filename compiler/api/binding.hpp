#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "heddle/argument.hpp"
#include "heddle/signature.hpp"

namespace heddle::api {

/// Memory as `count` runs of `bytes`, each `pitch` bytes after the last. Dense memory is one run.
struct Rows {
  std::byte* data = nullptr;
  std::size_t count = 0;
  std::size_t bytes = 0;
  std::size_t pitch = 0;

  bool is_dense() const { return count <= 1; }
  std::size_t total_bytes() const { return count * bytes; }
  bool overlaps(const Rows& other) const;

  /// Between host memory and a dense copy of it.
  void pack_into(void* dense) const;
  void unpack_from(const void* dense) const;
};

Rows rows_of(const Argument& argument);

/// Where one value that the function yields goes: a result, or the count of a filtered one.
struct Output {
  const Port* port = nullptr;
  const Argument* argument = nullptr;  ///< Null for a count that only sizes a vector.
  std::size_t capacity = 0;            ///< In bytes.
  bool is_count = false;

  bool is_filtered() const { return port->filtered && !is_count; }
  bool is_resized() const { return is_filtered() && argument->resize; }
  /// The host memory for the `count` elements that a filter kept.
  Rows rows_for_kept(std::int64_t count) const;
};

/// A call's arguments, checked against the signature.
struct Binding {
  Sizes sizes;
  std::span<const Argument> parameters;
  std::vector<Scalar> scalars;  ///< The value of each scalar parameter, in the parameter's type.
  std::vector<Output> outputs;
};

Binding bind_arguments(const Signature& signature, std::span<const Argument> arguments,
                       const Backend& backend);

}  // namespace heddle::api
