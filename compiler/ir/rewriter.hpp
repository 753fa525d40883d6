#pragma once

#include <unordered_map>

#include "ir/builder.hpp"
#include "ir/walk.hpp"

namespace heddle::ir {

/// Copies a function through the builder. A pass overrides `rewrite` for the operations that it
/// changes. A block may be copied several times; its values then map to the latest copy.
class Rewriter {
 public:
  explicit Rewriter(const Function& source);
  Rewriter(const Rewriter&) = delete;
  Rewriter& operator=(const Rewriter&) = delete;
  virtual ~Rewriter() = default;

  /// The new function, without its dead code, and verified.
  Function run(std::string_view pass_name);

 protected:
  /// Builds the counterpart of `op`, and gives the counterparts of its results.
  virtual Values rewrite(const Op& op) { return copy(op); }
  /// Builds the counterparts of a block's operations, and gives those of its yields.
  virtual Values rewrite_block(const Block& block);

  /// Builds the same operation again; what is inside it goes through `rewrite`.
  Values copy(const Op& op);
  /// Calls `rewrite`, and maps the results.
  void visit(const Op& op);
  /// Rewrites a block into the open one, at the given indices and arguments.
  Values inline_block(const Block& block, const Values& indices, const Values& arguments = {});
  /// Rewrites into the open block those operations of `block` that are in `chosen`.
  void visit_only(const Block& block, const OpSet& chosen);
  /// Adds to the open block a counterpart of each index of `block`.
  Values add_indices(const Block& block);
  Block* copy_block(const Block& block);
  std::vector<Combiner> copy_combiners(const Op& op);
  /// Combines two sets of values as `op`, a reduction or scan, does.
  Values combine(const Op& op, const Values& left, const Values& right);

  Value* mapped(const Value* value);
  Values mapped(const Values& values);
  Range mapped(const Range& range) { return {mapped(range.start), mapped(range.end)}; }
  /// Computes a form over old atoms, as an `i64`.
  Value* value_of(const Affine& form);
  void map(const Value* old, Value* replacement);
  void map(const Values& old, const Values& replacements);

  /// The point of a box that is the `position`-th in row-major order.
  Values point_at(const std::vector<Range>& box, Value* position);
  Value* point_count(const std::vector<Range>& box);
  std::vector<Range> mapped_ranges(const Values& indices);

  Builder& build() { return builder_; }

 private:
  Values copy_structured(const Op& op);
  Values copy_loop(const Op& op);

  const Function& source_;
  Function target_;
  Builder builder_;
  Values counterparts_;
};

/// Drops the operations, results and carried values that nothing needs.
void remove_dead_code(Function& function);

}  // namespace heddle::ir
