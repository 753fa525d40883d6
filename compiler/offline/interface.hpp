#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "emit/printer.hpp"
#include "heddle/signature.hpp"
#include "offline/variants.hpp"

namespace heddle::offline {

/// One thing that a caller passes, under a name that is safe in C and C++.
struct Argument {
  enum class Kind : std::uint8_t { scalar, size, array, result, count };

  Kind kind = Kind::scalar;
  std::string name;
  DType type = DType::i64;
  int number = 0;              ///< Its place among the signature's parameters, sizes or results.
  const Port* port = nullptr;  ///< Null for a size that only shapes name.
  int first_extent = 0;        ///< Where its shape is in the list of `find_extents`.
  std::optional<std::int64_t> fixed;  ///< A size that the build fixes, and callers leave out.

  bool is_pointer() const { return kind >= Kind::array; }
  int rank() const;
  /// The name in the source, for messages.
  std::string source_name() const;
};

/// The arguments of a generated function in a launcher's order: parameters, sizes, results.
struct Interface {
  /// `name` is that of the generated functions. The signature must outlive this.
  Interface(std::string name, const Signature& signature, const FixedSizes& fixed);

  /// Without the fixed sizes.
  std::vector<Argument> passed() const;
  const Argument& size(int number) const;

  std::string name;
  const Signature& signature;
  std::vector<Argument> arguments;
  int extent_count = 0;
};

/// An element type as kernels spell it, and as a C header does.
std::string cuda_type(DType type);
std::string c_type(DType type);
/// The argument's type, given its elements'.
std::string passed_as(const Argument& argument, const std::string& element);

/// Defines `find_extents(sizes..., extents)`, which lists the shapes of the parameters and results.
void print_extent_function(const ir::Function& function, emit::Printer& printer);
/// Statements that call it, and leave the list in `extents`.
void print_extents(const Interface& interface, emit::Printer& printer);
/// The argument's part of that list, as a heddle::Axes.
std::string axes_of(const Argument& argument);

/// The text of NAME.h, with Heddle's headers still to be pasted in.
std::string library_header(const Interface& interface, const std::string& banner);
/// The definitions of what that declares, which call `generated::dispatch`.
std::string library_entries(const Interface& interface);
/// A `main` that does the same.
std::string executable_main(const ir::Function& function, const Interface& interface);

}  // namespace heddle::offline
