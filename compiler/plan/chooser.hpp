// The heuristics that spread a kernel over threads. They read how it touches memory, never what
// the program is called or what it is for.
#pragma once

#include "plan/access.hpp"
#include "plan/bins.hpp"
#include "plan/mapping.hpp"
#include "plan/permutation.hpp"

namespace heddle::plan {

constexpr int kBlock = 256;
/// Bytes that a thread should have in flight to hide the latency of device memory.
constexpr int kBytesInFlight = 64;

/// The least power of two that covers `count`, within limits.
int cover(double count, int least, int most);
/// How many runs each thread must take, and at least one.
int turns_to_cover(double terms, const Spread& spread);

class Chooser {
 public:
  Chooser(const ir::Op& kernel, const std::vector<const ir::Op*>& collectives, Estimates& estimates,
          const Context& context);

  Mapping choose();

 private:
  // choose_mapping.cpp
  double length(std::size_t axis) { return estimates_.length(indices_[axis]->range); }
  std::size_t last() const { return indices_.size() - 1; }
  std::vector<Access> streams_along(const ir::Value* index);
  int run_along(const ir::Value* index, const ir::Block& body);
  int bytes_per_point(const ir::Value* index);
  bool has_long_loop() const;
  void fill_block(int threads);
  void keep_busy(Spread& spread);
  double tiles_along(std::size_t axis);
  double resident_grid() const;
  void choose_for_map();
  void choose_for_gather();
  void choose_for_stencil();
  void choose_for_bins(const BinChoice& bins);
  void fit_tile_to_bins(const BinChoice& bins);

  // choose_for_reductions.cpp
  double count_terms(const ir::Op& reduction);
  std::optional<std::size_t> sliding_axis(const ir::Value* index);
  void choose_for_window(const ir::Op& reduction, std::size_t axis);
  void choose_for_reduction();
  bool all_commute() const;
  bool are_rectangular() const;
  void choose_for_rows(const ir::Op& reduction, double terms);
  void fit_row(const ir::Op& reduction, double terms);
  void take_several_rows(double bytes_of_one);
  void choose_for_columns(const ir::Op& reduction, double terms);
  void choose_for_pairs(const ir::Op& reduction, double terms, bool has_inner_loops);
  void choose_for_contraction(const ir::Op& reduction, double terms);
  int run_in_stages(const ir::Op& reduction, std::size_t axis, int items);
  void choose_for_tensor_cores();
  void split_fold();
  void split_to_fill_gpu(double terms, double waves);

  // choose_for_transposes.cpp
  void choose_for_transpose(const Permutation& permutation);
  void spread_tile(const std::vector<int>& tile);

  // choose_for_scans.cpp
  int scan_items();
  void choose_for_row_scan();
  void choose_for_column_scan(std::size_t axis);

  const ir::Op& kernel_;
  const ir::Values& indices_;
  const std::vector<const ir::Op*>& collectives_;
  Estimates& estimates_;
  const Context& context_;
  KernelAccesses accesses_;
  double points_;
  Mapping mapping_;
};

}  // namespace heddle::plan
