#pragma once

#include <map>
#include <set>
#include <span>

#include "lower/element_code.hpp"
#include "lower/lowered.hpp"
#include "plan/access.hpp"
#include "plan/footprint.hpp"
#include "plan/masks.hpp"

namespace heddle::lower {

/// Whether a kernel writes into its target's own buffer although it also reads the target.
bool reads_in_place(const ir::Op& kernel, const ir::Value* array);

/// Such as "kTileJ".
std::string constant_name(std::string_view what, const ir::Value* index);

/// Lowers one kernel. A block takes a tile; it stages what the plan says; it goes through each
/// collective reduction; and then each thread computes and writes its items.
class KernelWriter : private Memory {
 public:
  KernelWriter(const plan::Kernel& plan, const Lowered& lowered, const ir::LastUses& last_uses,
               const UnsafeExtrema& extrema);
  Kernel run();

 private:
  class StreamWriter;
  using AfterStep = std::function<void(const Expr& origin)>;
  using Ops = std::vector<const ir::Op*>;

  /// One index, as the current thread sees it.
  struct Axis {
    const ir::Value* index = nullptr;
    plan::Spread spread;
    Expr origin;  ///< The tile's first value.
    Expr first;   ///< The thread's first value.
    Expr end;
    bool has_whole_tiles = false;
    bool is_reduced = false;
    bool holds_items = false;      ///< Arrays in registers have an element for each item.
    bool keeps_dimension = false;  ///< They have a dimension for it even with one item.
    /// Its one tile is not full, so that most threads would be at its edge.
    bool is_always_guarded = false;
  };

  /// Code to run for each of a thread's items.
  struct Pass {
    std::vector<Axis> axes;
    Ops ops;
    Code::Action finish;  ///< After `ops`, for each item.
    std::vector<plan::TermLimit> limits;
  };

  /// Subscripts that differ only by a constant, and the extent, if any, that they must stay within.
  struct Reach {
    plan::Offsets offsets;
    const ir::Value* extent = nullptr;
  };

  /// A scalar that is kept for each item between passes.
  struct PerItem {
    const ir::Value* value;
    Expr storage;
    std::vector<const ir::Value*> indices;  ///< Whose item numbers are its subscripts.
    bool is_shared = false;  ///< Its last subscript is then split around the thread's number.
  };

  /// A staged box, as the kernel holds it.
  struct Tile {
    Expr storage;
    Exprs origins;
    Exprs buffer;  ///< The one in use, if there are several.
  };

  // kernel_writer.cpp
  void declare_arguments();
  void declare_host_value(const ir::Value* value);
  void declare_array(const ir::Value* array);
  Expr add_argument(Argument argument, Variable parameter);
  Expr texture_for(const ir::Op& access) const;
  void drop_unused_arguments();
  void set_launch_shape();
  void take_tiles();
  void open_tiles(std::span<const std::size_t> axes, const Code::Action& inside);
  void go_through_tiles(std::size_t axis, const Code::Action& in_tile);
  void enter_tile(std::size_t axis, const Expr& origin);
  std::size_t grid_dimension_of(std::size_t axis) const;
  Axis make_axis(const ir::Value* index, const plan::Spread& spread, const Expr& thread,
                 const Expr& origin, const Expr& end);
  Expr thread_along(const plan::Spread& spread) const;
  Expr thread_number() const;
  void write_tile();
  void finish_items(const Expr& condition);
  bool must_run(const ir::Op& op) const;
  Ops ops_for(ir::Values roots, ir::OpSet wanted, const ir::Block* inner = nullptr) const;
  void barrier() { code_.evaluate(call("__syncthreads", DType::boolean, {})); }

  // collectives.cpp
  void write_collective(const ir::Op& reduction);
  void declare_kept_terms();
  ir::Values uses_in_terms(const ir::Op& reduction,
                           const std::function<bool(const ir::Op*)>& is_chosen) const;
  void keep_invariants(const ir::Op& reduction, const Expr& has_terms);
  void go_through_terms(const ir::Op& reduction, Expr start, Expr end,
                        const std::vector<PerItem>& totals);
  std::vector<plan::TermLimit> limits_of(const ir::Op& reduction) const;
  std::pair<Expr, Expr> steps_that_count(const ir::Op& reduction, const Expr& start,
                                         const Expr& end);
  void with_subtotals(const ir::Op& reduction, const plan::Spread& spread,
                      const std::vector<PerItem>& totals,
                      const std::function<void(const AfterStep&)>& take_steps);
  void take_terms(const ir::Op& reduction, const Axis& terms, const std::vector<PerItem>& totals);
  std::pair<Expr, Expr> range_of(const ir::Op& reduction);
  void combine_threads(const ir::Op& reduction, const std::vector<PerItem>& totals, int count,
                       std::int64_t stride);

  std::vector<Axis> with_terms(const Axis& terms) const;

  // main_loops.cpp
  int buffer_count() const;
  void overlap_steps(const ir::Op& reduction, const Expr& start, const Expr& end,
                     const std::function<Axis(const Expr&)>& terms_at,
                     const std::vector<PerItem>& totals);
  void start_copies(const plan::Stage& stage, const Expr& buffer);
  bool can_overrun(const ir::Op& reduction, const Ops& ops) const;
  void take_product_tiles();
  Expr product_origin(std::size_t axis);
  void for_each_product_column(const AfterStep& take_tile);
  void multiply(const ir::Op& reduction);

  // folds.cpp
  bool is_folded(std::size_t axis) const;
  void write_fold();
  void for_each_folded_tile(const AfterStep& take_tile);
  void fold_tile();

  // scans.cpp
  const Axis& scanned_axis() const;
  void declare_carries();
  void write_scan(const ir::Op& scan);
  ir::Values needed_after(const ir::Op& scan, const Ops& ops) const;
  void scan_lines(const ir::Op& scan, const ir::Combiner& combiner, std::size_t first,
                  const std::vector<PerItem>& totals, const std::vector<Axis>& lines);
  Expr chain_for(const std::vector<Axis>& lines);

  // items.cpp
  void for_each_item(const Pass& pass);
  Expr interior_condition(const Pass& pass, ir::OpSet& assumed, const std::vector<Reach>& own = {});
  void add_reaches(const Pass& pass, std::vector<Reach>& reaches, ir::OpSet& assumed);
  Expr are_inside(const Pass& pass, const std::vector<Reach>& reaches) const;
  Expr alignment_condition(const Ops& wide, int run);
  Ops wide_accesses(const Pass& pass) const;
  void loop_over_items(const Pass& pass, std::size_t at, bool is_guarded, const Ops& wide);
  int unrolling_of(const Axis& axis, bool is_guarded) const;
  void write_run(const Pass& pass, const Expr& start, const Expr& first_item, const Ops& wide);
  void bind_item_values();
  PerItem declare_per_item(const ir::Value* like, const Expr& initial,
                           const std::vector<Axis>& axes, const std::string& hint = "");
  void for_each_own_item(const std::vector<Axis>& axes, const Code::Action& action);
  Expr current_item(const PerItem& per_item) const;
  Exprs current_items(const std::vector<PerItem>& values) const;
  static Expr position_of(const Axis& axis, const Expr& item);

  // memory.cpp
  Expr read(const ir::Op& read) override;
  void write(const ir::Op& write) override;
  Expr sample(const ir::Op& sample) override;
  Expr read_stored(const ir::Value* array, const Exprs& subscripts, const Expr& offset);
  Expr address_of_run(const ir::Op& access, const ir::Value* index, const Expr& start);
  const ir::Value* array_of(const ir::Op& access) const;
  Expr declare_shared(std::string hint, DType type, std::vector<std::int64_t> extents);
  void declare_shared_memory();
  void for_each_slot(std::int64_t count, const std::function<void(const Expr&)>& body);
  void fill_stages(const ir::Op* reduction, const std::vector<Axis>& axes);
  Expr extreme_of(const ir::Affine& base, ir::Space space, const std::vector<Axis>& axes,
                  bool greatest, bool is_clipped) const;
  void locate_box(const plan::Stage& stage, const std::vector<Axis>& axes);
  void for_each_box_slot(const std::vector<std::int64_t>& sizes,
                         const std::function<void(Exprs)>& body);
  void fill_stage(const plan::Stage& stage, const std::vector<Axis>& axes);
  void fill_slot(const plan::Stage& stage, const Exprs& slot,
                 const std::vector<std::pair<Expr, Expr>>& needed);

  // updates.cpp
  void open_updates();
  void finish_updates();
  void update(const ir::Op& write, const Expr& offset, const Expr& value);
  Exprs bin_extents() const;
  void count_bins();
  Expr bin_of(const ir::Op& write) const;
  Expr target_of_bin(Expr bin);
  void for_each_bin(const std::function<void(const Expr&)>& body);
  void with_bins(const Code::Action& take_tiles);

  const plan::Kernel& plan_;
  const plan::Mapping& mapping_;
  const ir::Op& op_;
  const ir::Op* fold_;
  const Lowered& lowered_;
  plan::KernelAccesses accesses_;
  Kernel kernel_;
  Code code_;
  Faults faults_;
  ElementCode element_;

  std::map<const ir::Value*, Expr> pointers_;
  std::map<std::pair<const ir::Value*, Filter>, Expr> textures_;
  std::map<const plan::Stage*, Tile> tiles_;
  Expr bins_;
  Expr bin_count_;
  Expr has_bins_;
  Exprs updates_;  ///< For each target of atomics in global memory.
  Expr product_;

  std::vector<Axis> axes_;  ///< Those whose tile has more than one value.
  bool takes_many_tiles_ = false;
  std::vector<PerItem> per_item_;
  std::map<const ir::Value*, PerItem> kept_terms_;
  std::vector<PerItem> fold_totals_;
  std::vector<Axis> all_axes_;
  std::map<const ir::Value*, PerItem> carries_;
  std::int64_t record_offset_ = 0;
  std::map<const ir::Value*, Expr> item_numbers_;
  std::map<const ir::Op*, Expr> run_elements_;
};

}  // namespace heddle::lower
