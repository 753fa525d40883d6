#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "copy_queue.hpp"
#include "fiber.hpp"
#include "heddle/sim/context.hpp"
#include "memory.hpp"
#include "module_image.hpp"
#include "order.hpp"

namespace heddle::sim {

constexpr unsigned kWarpSize = 32;

inline std::uint64_t volume(Dim3 size) { return std::uint64_t{size.x} * size.y * size.z; }

/// The place of the `index`th thread or block, with x varying fastest.
Dim3 position(std::uint64_t index, Dim3 size);

struct Thread {
  /// Why it last stopped running.
  enum class State : std::uint8_t { at_barrier, at_shuffle, at_signal, ended };

  unsigned id = 0;
  Dim3 index{};
  unsigned turn = 0;  ///< Its place in the block's order.
  State state = State::ended;
  Fiber* fiber = nullptr;  ///< Null until it starts.

  // What it waits with, and what it gets.
  Site site{};
  unsigned mask = 0;
  unsigned source_lane = 0;
  unsigned long long value = 0;
  Meeting meeting{};
  WarpInstruction instruction = nullptr;  ///< Null at a shuffle or a vote.
  void* operands = nullptr;
};

/// Puts the thread whose turn comes first at the end.
void sort_last_to_first(std::span<Thread*> threads);

/// The state of a resident block. When that ends, it serves another block of the grid.
struct Block {
  Block(Dim3 size, std::size_t dynamic_shared_bytes);

  /// Makes all threads ready to run the kernel from its top.
  void start(Dim3 place, const Permutation& turns);
  /// Makes the threads that stopped at a signal ready again.
  void resume();

  /// A module has each `__shared__` variable once, so blocks take turns with it.
  void save(const std::vector<SharedVariable>& variables);
  void restore(const std::vector<SharedVariable>& variables) const;

  Dim3 index{};
  std::vector<Thread> threads;
  std::vector<Thread*> last_to_first;  ///< The block's order, backwards.
  std::vector<Thread*> ready;          ///< The last one runs next.
  std::vector<Thread*> at_signals;     ///< These go on at the block's next turn.
  std::size_t unfinished = 0;

  std::vector<unsigned> shuffling_lanes;  ///< For each warp, a bit for each lane that waits.
  Site barrier_site{};
  unsigned barrier_arrivals = 0;
  unsigned barrier_votes = 0;

  std::vector<CopyQueue> copies;  ///< For each thread, once any has used its own.
  Allocation dynamic_shared;
  std::vector<std::byte> saved_shared;
};

}  // namespace heddle::sim
