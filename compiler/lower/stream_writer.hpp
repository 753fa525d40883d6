#pragma once

#include "lower/kernel_writer.hpp"

namespace heddle::lower {

/// Writes one tile of a streamed stencil (plan/stream.hpp). It serves the reads of fields from
/// their windows, and leaves all others to the kernel's writer.
class KernelWriter::StreamWriter : private Memory {
 public:
  explicit StreamWriter(KernelWriter& kernel);

  void write_tile();

 private:
  /// A field's variables.
  struct Storage {
    Expr window;
    Expr ahead;  ///< The planes that are on their way from memory.
    Expr rows;   ///< In shared memory.
  };

  void describe_walk();
  void declare_storage(const plan::Field& field);
  std::vector<std::int64_t> cell_extents(const plan::Field* with_margins) const;
  void take_planes(const Expr& front);
  Expr interior_condition(const Expr& front, ir::OpSet& assumed);
  void take_plane(const Expr& front);
  void bind_index(const ir::Value* index, const Expr& value);
  void take_step(const Expr& front);
  void compute(const ir::Op& statement, const Expr& plane);
  void share(const plan::Field& field);
  void hand_over();

  void for_each_row(const Code::Action& action);
  void for_each_column(const Code::Action& action);
  void for_each_cell(const Code::Action& action);
  Expr position(std::size_t axis) const;
  const ir::Value* shortest_extent(std::size_t axis) const;
  Expr has_elements(const ir::Value* array) const;
  Expr held_inside(const ir::Value* array, std::size_t axis, const Expr& position) const;
  Expr cell(const plan::Field& field, const Expr& step, std::vector<int> offsets) const;
  Expr own_cell(const plan::Field& field, const Expr& step, int age) const;

  void take_input(std::size_t carried, const Expr& front);
  void load(const ir::Value* array, const Expr& cells, const Expr& plane);
  void cut_short();
  void store_results(const Expr& front);
  Expr count_own_cells(const ir::Values& shape, const Exprs& point);
  void store(const ir::Op& write, const Exprs& point, const Expr& count);
  bool checks_alignment() const;
  Expr are_arrays_aligned() const;
  int alignment_of(const ir::Value* array) const;
  Expr element_offset(const ir::Value* array, const Exprs& point) const;

  Expr read(const ir::Op& read) override;
  Expr read_field(const ir::Op& read, std::vector<int> offsets);
  Expr is_moved_to(const plan::Neighbour& neighbour, std::size_t axis, int offset) const;
  void write(const ir::Op& write) override { kernel_.write(write); }
  Expr sample(const ir::Op& sample) override { return kernel_.sample(sample); }

  KernelWriter& kernel_;
  Code& code_;
  const plan::Stream& stream_;
  const ir::Block& body_;
  const std::vector<Axis>& axes_;
  /// The first axis that a tile spans; the one before it, if any, is walked along.
  std::size_t first_across_;
  ElementCode element_;
  std::map<const plan::Field*, Storage> storage_;

  Exprs firsts_;  ///< The position of the thread's first cell, for each axis across.
  Expr step_count_;
  Expr parity_;
  bool is_interior_ = false;
  Expr step_;
  const ir::Op* statement_ = nullptr;
  Exprs cell_;  ///< The current plane's position, and then which of the thread's cells is meant.
};

}  // namespace heddle::lower
