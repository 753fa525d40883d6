#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <unordered_set>
#include <vector>

#include "block.hpp"
#include "module_image.hpp"
#include "order.hpp"

namespace heddle::sim {

/// Decides which block of a launch has the next turn, and gives it its shared memory.
///
/// Blocks run one after another, in the chosen order, until one stops at a signal. That one may be
/// waiting for any block before it, so the rest then start in rising order, as on a GPU. Several
/// are resident at once, and take their turns at random.
class Grid {
 public:
  Grid(const ModuleImage& module, std::size_t dynamic_shared_bytes, Order& order);

  /// A block with threads ready to run, or null once all have ended.
  Block* begin_turn();
  /// Follows when that block has ended, or all of it that could run has stopped at signals.
  void end_turn();

  /// Tells what a thread of the running block has done.
  void note(Signal signal);
  /// Whether every resident block has polled in vain for so long that none will ever go on.
  bool is_stuck() const;
  std::size_t resident_blocks() const { return residents_.size(); }

 private:
  /// What a block has done since a signal last changed, or a block ended.
  struct Idleness {
    unsigned turns = 0;
    unsigned paused_turns = 0;
  };
  struct Resident {
    std::unique_ptr<Block> block;
    Idleness idleness;
  };

  bool can_start_block() const;
  void start_block();
  void resume_block();
  void save_shared_variables();
  std::uint64_t take_block_number();
  void go_on_in_rising_order();
  void reset_idleness();

  const ModuleImage& module_;
  std::size_t dynamic_shared_bytes_;
  Order& order_;

  Permutation numbers_;
  std::uint64_t next_number_;
  std::uint64_t started_ = 0;
  bool is_interleaving_ = false;
  std::unordered_set<std::uint64_t> started_early_;  ///< Before the order became the rising one.

  std::size_t most_residents_;
  std::vector<Resident> residents_;
  std::vector<std::unique_ptr<Block>> spare_blocks_;
  std::size_t running_ = 0;
  bool has_paused_ = false;  ///< In this turn.
  /// The unfinished block whose values the module's `__shared__` variables hold.
  Block* shared_owner_ = nullptr;

  /// A block that sits out some turns, so that a long queue forms behind it.
  const Block* straggler_ = nullptr;
  std::size_t straggler_turns_ = 0;
};

}  // namespace heddle::sim
