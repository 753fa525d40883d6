#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "ir/affine.hpp"
#include "ir/primitive.hpp"
#include "ir/schedule.hpp"
#include "support/source.hpp"

// Array IR says what to compute. It is pure and single-assignment, its sizes are symbolic, and all
// calls are inlined. Operations nest through blocks. Code outside every block that runs per element
// is "host-level": there, an array is a buffer. Inside, it is a small array private to one element.

namespace heddle::ir {

struct Block;
struct Op;
struct Value;
using Values = std::vector<Value*>;

/// From `start` up to but not including `end`, in `i64`; empty if `end <= start`.
struct Range {
  Value* start = nullptr;
  Value* end = nullptr;
  bool operator==(const Range&) const = default;
};

struct Value {
  int id = 0;  ///< Dense, and rising in the order of definition.
  DType type = DType::i64;
  bool is_array = false;  ///< An array of rank 0 is a scalar that lives in device memory.
  Values shape;
  std::string name;   ///< From the source; may be empty, and need not be unique.
  std::string label;  ///< How the entry point's schedule can name it; may be empty.
  Directives directives;

  Op* op = nullptr;  ///< What defines it, unless it is a constant or belongs to a block's head.
  Block* block = nullptr;  ///< Where it is defined, unless it is a constant.
  std::optional<Scalar> constant;
  Range range;  ///< Of an index.

  // Of an integer or bool scalar.
  Interval interval;
  Affine form;
  /// Made only of sizes, constants and integer parameters, so known before anything runs.
  bool is_size_expression = false;

  bool is_index() const { return range.end != nullptr; }
  bool is_integral() const { return !is_array && !is_float(type); }
  int rank() const { return static_cast<int>(shape.size()); }
  std::optional<std::int64_t> as_integer() const;
  bool is(std::int64_t number) const { return as_integer() == number; }
};

struct Block {
  Values indices;    ///< The block runs once for each point of their ranges, the last fastest.
  Values arguments;  ///< A loop's carried values, or a combiner's left and then right operands.
  std::vector<Op*> ops;
  Values yields;
  Op* parent = nullptr;
};

/// An associative operation on `width` consecutive values of a reduction or scan.
struct Combiner {
  /// The `arg` kinds combine (value, index) pairs; an index is at least 0, or -1 for none.
  enum class Kind : std::uint8_t { sum, product, min, max, any, all, argmin, argmax, custom };

  Kind kind = Kind::sum;
  int width = 1;
  Block* body = nullptr;  ///< Of a custom one, which need not commute.
};

/// How a scatter's write meets the element that is already there.
enum class WriteMode : std::uint8_t {
  update,  ///< Replaces it, and no two writes hit the same element.
  assign,
  add,
  min,
  max,
};

enum class OpKind : std::uint8_t {
  size,       ///< The function's size `number`.
  parameter,  ///< The function's parameter `number`.

  primitive,  ///< `primitive` of the operands.
  pick,       ///< Operand 1 + operand 0, clamped, so that it may run outside its guard.
  border,     ///< (index, extent): the position that `border` maps the index to.
  inside,     ///< (index, extent): whether 0 <= index < extent. If not, `site` is a fault, if any.
  read,       ///< (array, subscripts...): an element, in range; or zero where `guard` is false.
  /// (array, exact value, positions...): the exact value, or the hardware's interpolation if the
  /// array is placed for that. `label` is the border mode.
  sample,
  reduce,  ///< Combines what `body` yields, in order. The operands are the identities.

  undefined,  ///< An array whose elements nothing reads before it writes them.
  generate,   ///< Arrays of what `body` yields.
  scan,       ///< As `generate`, but combined inclusively along axis `number`, as by `reduce`.
  filter,     ///< `body` yields (keep, value). Gives the kept values, and their count.
  scatter,    ///< The operands, changed by the writes in `body`, which reads their old values.
  write,      ///< (value, subscripts...), in range, into operand `number` of the nearest scatter.

  branch,  ///< (condition): what `body` yields, else what `otherwise` does.
  loop,    ///< Carries the operands through `body`: once per index, or forever if it has none.
  exit,    ///< Leaves the nearest loop, whose results are the operands.

  assertion,  ///< (condition, numbers for the message...): a fault at `site` unless it holds.
  print,      ///< (value, indices...), under `label`.
  external,   ///< The function's imported function `number`, of the operands.
  /// Combines, as `reduce` does, what `body` yields at each point of the enclosing kernel up to
  /// this one, `along` one of its indices. Only the planner makes it.
  running,
  /// As `running`, but gives the total over all of the kernel's last index, by combiners that
  /// commute. What uses the total ignores that index and runs once, even if its range is empty.
  /// In a kernel that is mapped in parts, the total is over the part's own stretch of that index.
  fold,
};

struct Op {
  OpKind kind = OpKind::primitive;
  Values operands;
  Values results;
  Value* guard = nullptr;
  Value* along = nullptr;
  Value* scratch = nullptr;  ///< An array that the blocks of a planned kernel use among themselves.
  Block* body = nullptr;
  Block* otherwise = nullptr;
  std::vector<Combiner> combiners;

  Primitive primitive = Primitive::add;
  Border border = Border::clamp;
  WriteMode mode = WriteMode::update;
  bool reversed = false;  ///< A scan whose element i combines those from i to the end.
  int steps = 0;          ///< Of the loop in a streamed stencil: the most that it takes.
  bool uses_tensor_cores =
      false;  ///< A reduction whose operands the planner has prepared for them.
  Math math;  ///< Of a primitive on `f32`.
  int number = 0;
  int site = 0;  ///< Counts from 1 in Function::sites; 0 is none.
  std::string label;

  Block* parent = nullptr;
  Location location;

  Value* result() const { return results.front(); }
  bool is(Primitive wanted) const { return kind == OpKind::primitive && primitive == wanted; }
  /// Of a read or a write.
  Values subscripts() const;
  std::vector<Block*> blocks() const;
};

/// A place where a run can fail.
struct Site {
  Location location;
  /// The message. The fault's numbers go between its parts.
  std::vector<std::string> parts;

  /// The whole diagnostic.
  std::string describe(std::int64_t first, std::int64_t second) const;
};

struct Parameter {
  std::string name;
  std::optional<int> size;  ///< For a `size` parameter, its place among the sizes.
  std::optional<Scalar> default_value;
};

struct Result {
  std::string name;
  bool is_filtered = false;  ///< Then it has two yields: the values and their count.
};

/// A pure function on scalars that is written in C++.
struct External {
  /// As generated code calls it. It returns a lone result, and sets several through references
  /// that follow its operands.
  std::string name;
  std::vector<DType> results;
  std::function<void(const Scalar* operands, Scalar* results)> evaluate;
};

/// What a function keeps through every pass.
struct Interface {
  std::string name;
  Location location;
  std::vector<std::string> sizes;
  std::vector<Parameter> parameters;
  std::vector<Result> results;
  std::vector<Site> sites;
  std::vector<std::shared_ptr<const Directive>> directives;
  std::vector<External> externals;
  std::string imported_source;  ///< CUDA that defines the externals, and includes no host header.
  std::int64_t imported_constant_bytes = 0;  ///< What that CUDA takes of constant memory.
};

/// Owns its nodes, whose addresses survive a move.
class Function : public Interface {
 public:
  explicit Function(Interface interface);

  Block& body() const { return nodes_->blocks.front(); }
  int value_count() const { return static_cast<int>(nodes_->values.size()); }
  std::size_t op_count() const { return nodes_->ops.size(); }

  Value* new_value(DType type);
  Op* new_op(Op op);
  Block* new_block();

 private:
  struct Nodes {
    std::deque<Value> values;
    std::deque<Op> ops;
    std::deque<Block> blocks;
  };
  std::unique_ptr<Nodes> nodes_;
};

/// `count` of the items, from `first` on.
template <class T>
std::vector<T> part_of(const std::vector<T>& items, std::size_t first, std::size_t count) {
  const auto start = items.begin() + static_cast<std::ptrdiff_t>(first);
  return {start, start + static_cast<std::ptrdiff_t>(count)};
}

/// Whether a scalar is a float or an atom of the affine forms, rather than a sum of such.
inline bool is_atom(const Value* value) {
  return is_float(value->type) || value->form.coefficient_of(value) != 0;
}

/// Whether a value is an index that goes through all of an extent.
inline bool covers(const Value* index, const Value* extent) {
  return index->is_index() && index->range.start->is(0) && index->range.end == extent;
}

std::vector<Range> ranges_of(const Block& block);
/// The type that a primitive computes in: that of its first operand, or `select`'s second.
DType operand_type(const Op& op);
/// The number of points of a constant range.
std::optional<std::int64_t> trip_count(const Range& range);
/// The number of elements of a constant shape, saturated.
std::optional<std::int64_t> constant_count(const Values& shape);
/// The number of points of a block whose ranges are all constant, saturated.
std::optional<std::int64_t> trip_count(const Block& block);
/// Whether the order of a reduction's terms matters to no more than rounding.
bool commutes(const Op& reduction);
/// Whether it is a `min` or `max` of two scalars.
bool is_extremum(const Op& op);
/// Whether it is one of `<`, `<=`, `>` and `>=`.
bool is_ordering(const Op& op);
/// The operation that a combiner of width 1 applies.
Primitive primitive_of(Combiner::Kind kind);
/// The operation of a mode that combines: `add`, `min` or `max`.
Primitive primitive_of(WriteMode mode);
std::string_view name_of(Combiner::Kind kind);
std::string_view name_of(WriteMode mode);

/// The text of `heddle emit --stage ir`.
std::string to_string(const Function& function);
/// The shortest text that reads back as the same value.
std::string to_string(DType type, Scalar value);
/// An integer in the source's notation, such as "n - k + 1".
std::string describe(const Value* value);

/// Throws an internal error that names `after` unless the function is well formed.
void verify(const Function& function, std::string_view after);

}  // namespace heddle::ir
