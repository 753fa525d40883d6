#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "ir/builder.hpp"
#include "support/diagnostics.hpp"

namespace heddle::sema {

/// A value during translation. An array may be lazy: a recipe for its elements, built only where
/// they are read. That is why sub-arrays and temporaries cost no memory.
struct Operand {
  /// The element at subscripts that are in range where `guard` holds, and zero where it does not.
  /// A null guard holds everywhere.
  using Reader = std::function<ir::Value*(const ir::Values& subscripts, ir::Value* guard)>;

  DType type = DType::f32;
  ir::Values shape;
  ir::Value* value = nullptr;  ///< The scalar or the stored array; null if lazy.
  std::shared_ptr<const Reader> reader;
  bool is_selection = false;   ///< Lazy, but with nothing to compute.
  ir::Value* count = nullptr;  ///< Of a filtered array.

  static Operand of(ir::Value* value) { return {value->type, value->shape, value}; }
  bool is_array() const { return !shape.empty(); }
};
using Operands = std::vector<Operand>;

/// How subscripts are kept inside an array.
struct Access {
  std::string mode;  ///< A border mode, or empty for a checked access.
  Location array;
};

/// Subscripts that are in range wherever `guard` holds.
struct Position {
  ir::Values subscripts;
  ir::Value* guard = nullptr;
};

/// The operations on operands: shapes, bounds and storage.
class Arrays {
 public:
  using Elementwise = std::function<ir::Value*(const ir::Values&)>;

  Arrays(ir::Builder& builder, Diagnostics& diagnostics)
      : build_(builder), diagnostics_(diagnostics) {}

  /// The indices that are sure to take every value of their range. Where code runs only under a
  /// condition, it is unset, and no access is rejected before it runs.
  std::optional<ir::Values> certain_indices = ir::Values{};
  /// Both sides of a `?:` over arrays are built. While one is, this holds where it is the chosen
  /// one, and nothing in it faults elsewhere. Null means everywhere.
  ir::Value* is_chosen = nullptr;

  Operand lazy(DType type, ir::Values shape, Elementwise element_at);
  /// A scalar stands for every element.
  ir::Value* element(const Operand& operand, const ir::Values& subscripts,
                     ir::Value* guard = nullptr);
  /// Applies `compute` element by element; the arrays among the operands must have one shape.
  Operand map(DType type, Operands operands, Location location, Elementwise compute);
  Operand convert(const Operand& operand, DType type);
  Operand from_items(const Operands& items, Location location);

  Position locate(const ir::Values& shape, const ir::Values& subscripts, const Access& access);
  Operand subscript(const Operand& array, const ir::Values& subscripts, const Access& access);
  ir::Value* sample(const Operand& array, const ir::Values& positions, const Access& access,
                    DType type);

  /// The operand with exactly this shape, which is proved or checked; a scalar fills it.
  Operand conform(const Operand& operand, const ir::Values& shape, Location location,
                  std::string_view what);
  void require_equal(ir::Value* found, ir::Value* wanted, Location location, std::string_view what);
  /// Checks that an integer can be an extent, and gives one that is safe to go on with.
  ir::Value* as_extent(ir::Value* value, Location location);
  /// Stands in for an extent that had an error.
  ir::Value* unknown_extent();
  void require_nonnegative(ir::Value* value, Location location, std::string_view what);

  /// Gives a lazy array storage.
  Operand store(const Operand& operand, Location location);
  /// The same for a variable. One element's variable cannot share an array with all the others.
  Operand store_in_variable(const Operand& operand, Location location);
  /// Whether an array of this shape may be defined here.
  bool can_define(const ir::Values& shape) const;
  void check_definable(const ir::Values& shape, Location location);

  /// Counts work, and throws a Diagnostic once the inlined program is too large.
  void spend();

 private:
  using Read = std::tuple<std::shared_ptr<const Operand::Reader>, ir::Values, ir::Value*>;

  ir::Value* lazy_element(const Operand& operand, const ir::Values& subscripts, ir::Value* guard);
  void shape_error(Location location, std::string message, std::string fix = {});
  ir::Value* check_index(ir::Value* index, const ir::Values& shape, std::size_t axis,
                         const Access& access);
  void reject_if_outside(const ir::Value* index, const ir::Value* extent, const std::string& where,
                         Location location);

  ir::Builder& build_;
  Diagnostics& diagnostics_;
  std::size_t work_ = 0;
  bool has_unknown_extent_ = false;
  /// While a lazy element is built: those that it has needed so far, under its innermost guard.
  std::optional<std::map<Read, ir::Value*>> reads_;
};

/// Names for the indices of an array that the source does not index itself.
std::vector<std::string> default_index_names(std::size_t rank, const ir::Values& taken = {});

}  // namespace heddle::sema
