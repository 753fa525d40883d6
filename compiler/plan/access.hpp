#pragma once

#include <map>
#include <vector>

#include "ir/walk.hpp"
#include "plan/sizes.hpp"

// The one analysis of how a kernel touches memory, from which every choice is made.

namespace heddle::plan {

/// One summand of an element's offset: `subscript` steps through the axes up to `last_axis`.
struct AddressTerm {
  ir::Value* subscript;
  int last_axis;
};

/// Axes whose subscripts are the quotient and remainder of one number become one term.
std::vector<AddressTerm> address_of(const ir::Value* array, const ir::Values& subscripts);

/// The form of a subscript where no border mode changes it.
ir::Affine without_borders(const ir::Value* subscript);
/// The same, but only for the border operations in `idle`.
ir::Affine without_borders(const ir::Value* subscript, const ir::OpSet& idle);

/// Whether a subscript is one index plus or minus the other, as in a convolution.
bool slides(const ir::Value* subscript, const ir::Value* a, const ir::Value* b);

/// A read or a write of an array that is not private to one element.
struct Access {
  const ir::Op* op;
  const ir::Value* array;
  std::vector<AddressTerm> address;

  bool is_write() const { return op->kind == ir::OpKind::write; }
};

/// Whether an array inside a kernel stands for one that is staged there, and never stored.
bool is_stage_definition(const ir::Op& op);
/// Whether a reduction has too many terms to unroll.
bool is_long(const ir::Op& reduction);

/// Fewer terms than this lie too close together to be worth sharing among threads.
constexpr std::int64_t kFewestStreamedTerms = 8;
/// Whether a reduction in a kernel's body goes along an axis of an array of which each point has
/// its own part. However short it is, the order of its reads then decides the kernel's speed.
bool is_streamed(const ir::Op& reduction, std::int64_t fewest_terms = kFewestStreamedTerms);

class KernelAccesses {
 public:
  explicit KernelAccesses(const ir::Op& kernel);

  const std::vector<Access>& all() const { return accesses_; }
  /// The values that change with an index.
  const ir::ValueSet& dependents_of(const ir::Value* index);

  bool varies(const Access& access, const ir::Value* index);
  /// Whether a step of the index moves to the next element in memory, borders aside.
  bool is_contiguous(const Access& access, const ir::Value* index) {
    return stride_of(access, index) == 1;
  }
  /// The elements that such a step moves along a row, either way; 0 if it does anything else.
  ir::Wide stride_of(const Access& access, const ir::Value* index);
  /// Whether each point reads several elements of an array, near those of its neighbours.
  bool reads_neighbourhood();
  /// Whether the access to `run` consecutive values of the index can be one aligned move, if the
  /// array's start and its rows allow.
  bool can_move_as_run(const Access& access, const ir::Value* index, int run);
  /// Whether each of the kernel's points has elements of its own in a reduction's access.
  bool is_private(const Access& access);
  /// Whether a reduction goes along rows that each point has to itself.
  bool goes_along_rows(const ir::Op& reduction);
  /// How many elements of the array one point reads, counting its short loops.
  double reads_per_point(const ir::Value* array) const;
  /// The rows beyond its own that a point reads, in the array where those are most.
  std::int64_t rows_of_halo() const;

 private:
  const ir::Op& kernel_;
  std::vector<Access> accesses_;
  std::map<const ir::Value*, ir::ValueSet> dependents_;
};

/// Whether a reduction in the kernel's body goes along rows that each point has to itself.
bool reduces_along_rows(const ir::Op& kernel, std::int64_t fewest_terms = kFewestStreamedTerms);

/// A last axis that is no longer than this holds the channels of a point.
constexpr std::int64_t kMostChannels = 4;
bool holds_channels(const ir::Value* last_extent);
/// The axis of two or more along which a stencil's thread takes a column of points.
std::size_t column_axis(std::size_t rank, const ir::Value* last_extent);

/// How far apart the subscripts lie that these reads of one array use on an axis, if they differ
/// only by constants and by the indices of short loops inside `kernel`.
std::optional<std::int64_t> spread_of_reads(const std::vector<const ir::Op*>& reads,
                                            std::size_t axis, const ir::Op& kernel);

/// Whether a scatter can overwrite `target` although its body may read it.
bool is_safe_in_place(const ir::Op& scatter, const ir::Value* target);

}  // namespace heddle::plan
