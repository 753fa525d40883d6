#pragma once

#include <span>

#include "ir/rewriter.hpp"

namespace heddle::plan {

/// A pass that can rebuild host-level statements as one streamed stencil.
class StreamBuilder : public ir::Rewriter {
 public:
  using Rewriter::Rewriter;

 protected:
  /// What one step does, in the source's values.
  struct Step {
    std::vector<const ir::Op*> ops;
    const ir::Value* index = nullptr;  ///< Null if there is only one step.
    ir::Values carried;                ///< As they are before the step; null for a new array.
    ir::Values next;                   ///< As they are after it.
  };

  /// Why these statements are not even of the right kinds; empty if they are.
  static std::string misfit(const Step& step);

  /// A stream checks a single position at its array's points, so the host speaks for an empty one.
  void check_for_empty_axes(const Step& step);
  /// A kernel that does the steps in `range`, which are at most `most`, and gives the arrays after.
  ir::Values build_stream(const Step& step, const ir::Values& initial, ir::Range range, int most);

  ir::Values rewrite(const ir::Op& op) override;

 private:
  ir::Values build_steps(const Step& step, ir::Values initial, ir::Range range, int most);
  void find_shapes(const Step& step);
  bool is_on_grid(const ir::Value* array) const;
  void store_result(int target, ir::Value* array, const ir::Values& point);
  ir::Block* over_all_points(const ir::Values& shape, const ir::Builder::Body& body);
  ir::Values rewrite_update(const ir::Op& update);
  ir::Value* covers_point(const ir::Op& update, const ir::Op& write);
  ir::Value* rewrite_read(const ir::Op& read);
  ir::Value* read_near(ir::Value* field, ir::Values at, ir::Value* guard, std::size_t axis);
  ir::Values unroll(const ir::Op& reduction);
  ir::Value* field_for(const ir::Value* array);

  bool is_building_ = false;
  /// The least and greatest extents of the step's arrays.
  ir::Values shortest_;
  ir::Values longest_;
  std::vector<std::string> names_;
  /// The arrays that the steps only read travel along with the others.
  std::map<const ir::Value*, ir::Value*> passengers_;
  ir::Values point_;
  /// In an update, where it writes along each axis on which it has only one position.
  ir::Values fixed_;
};

}  // namespace heddle::plan
