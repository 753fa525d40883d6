// What the compiler asks heddle-import, and what it answers. Clang is only on the other side.
#pragma once

#include <compare>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "heddle/dtype.hpp"

namespace heddle::imports {

/// Both sides must have the same. It changes with the structures below.
constexpr int kProtocolVersion = 2;

/// Holds the stand-ins for the C++ and CUDA libraries, and within it all imported code.
constexpr const char* kLibraryNamespace = "heddle_import";

/// A line of a header. Without a file, it is nowhere.
struct Place {
  std::string file;
  int line = 0;
  int column = 0;  ///< In bytes, from 1.
  std::string text;
};

struct Remark {
  Place place;
  std::string message;
  bool is_error = false;
};

struct Failure {
  std::string message;
  std::vector<Remark> remarks;
};

struct Parameter {
  enum class Kind : std::uint8_t {
    number,
    enumeration,
    structure,
    any,                ///< `T`.
    generic_structure,  ///< `Vector<T, N>`, whose `type` reads `Vector<$T, $N>`.
  };

  Kind kind = Kind::any;
  std::string type;  ///< As C++ spells it.
  std::vector<DType> members;
};

struct Overload {
  Place place;
  std::vector<Parameter> parameters;
  std::size_t least_arguments = 0;
  std::size_t most_arguments = 0;
  std::string obstacle;  ///< Why no call can use it, such as "is a host function".
};

struct Number {
  DType type = DType::i32;
  std::int64_t integer = 0;  ///< As in a Scalar.
  double real = 0;
};

/// A function or a variable of the headers.
struct Entity {
  Place place;
  std::vector<Overload> overloads;  ///< Of a function.
  std::vector<Number> value;        ///< Of a constant: one number, or a structure's.
  std::string enumeration;          ///< The constant's type, if it is one.
  std::string obstacle;             ///< Why a variable has no value.
};

/// What the headers declare. System headers add no names.
struct Index {
  std::map<std::string, Entity> entities;  ///< Under each qualified name that reaches them.
  std::set<std::string> own_files;
  std::set<std::string> system_files;
  std::set<std::string> absent_files;  ///< An #include would have found these, had they existed.
  std::vector<Remark> errors;
  int failed_header = 0;  ///< The one that has the first error.
};

struct Call {
  std::string function;
  std::vector<std::string> argument_types;  ///< As C++ spells them.
};

/// Some lines of imported code. The union of several calls' pieces, in order, serves them all.
struct Piece {
  std::vector<std::int64_t> order;
  std::string text;

  auto operator<=>(const Piece&) const = default;
};

/// What a call means, and the code that it reaches.
struct Binding {
  /// If this has a message, there is no code. There are `results` only if the function takes the
  /// call, but cannot be copied.
  Failure failure;
  Place place;  ///< Of the function. Nowhere if the arguments fit none of the headers'.
  std::vector<std::vector<DType>> parameters;  ///< The members of each that is passed.
  std::vector<DType> results;
  /// A function over Heddle's scalars that makes the call: what stands before and after its name.
  std::string wrapper_head;
  std::string wrapper_tail;
  std::set<Piece> pieces;
  std::set<std::string> macros;  ///< Those of the headers that the pieces define.
  std::map<std::string, std::int64_t> constant_bytes;  ///< Of each `__constant__` variable.
  bool needs_half_types = false;
};

struct Request {
  int version = kProtocolVersion;
  /// Holds Heddle's headers. Indexing leaves the parsed headers there, and a call needs them.
  std::string folder;
  std::string cuda_include_folder;
  std::vector<std::string> headers;
  std::vector<std::string> include_folders;
  std::vector<std::string> definitions;
  std::string code_namespace;  ///< Where the pieces will stand.
  Call call;                   ///< Without a function, the answer is an Index, else a Binding.
};

/// As a wrapper spells it.
std::string cuda_name_of(DType type);

/// For Request, Index and Binding.
template <class Message>
std::string encode(const Message& message);
/// Nothing if the bytes are not such a message.
template <class Message>
std::optional<Message> decode(const std::string& bytes);

}  // namespace heddle::imports
