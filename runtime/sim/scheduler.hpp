#pragma once

#include <memory>
#include <string>
#include <vector>

#include "block.hpp"
#include "fiber.hpp"
#include "grid.hpp"
#include "heddle/device.hpp"
#include "heddle/sim/context.hpp"
#include "module_image.hpp"
#include "order.hpp"
#include "textures.hpp"

namespace heddle::sim {

struct Launch {
  const ModuleImage& module;
  const std::string& kernel;
  Entry entry;
  LaunchShape shape;
  void** arguments;
  const TextureUnit& textures;
};

/// Runs a grid, one thread at a time. `Grid` says of which block.
///
/// A thread runs until it ends or must wait for others. Those that a shuffle wakes run before all
/// the rest, so a warp gets as far ahead as the barriers allow, and a missing barrier shows. A
/// thread takes a fiber when it starts and returns it when it ends, so a kernel that never waits
/// runs on one fiber, without switching.
class Scheduler {
 public:
  explicit Scheduler(const Order& order) : order_(order) {}

  /// Throws an Error if the kernel breaks a rule of CUDA's.
  void run(const Launch& launch);

 private:
  using State = Thread::State;

  void run_turn();
  [[noreturn]] void run_threads();
  Fiber& pick_next();
  Meeting wait();

  Meeting meet_block(bool vote, Site site);
  Meeting meet_warp(unsigned mask, unsigned long long value, unsigned source_lane, Site site);
  static bool lanes_agree(const Thread* warp, const Thread& thread);
  void release_lanes(Thread* warp, unsigned mask);
  void run_in_warp(WarpInstruction instruction, void* operands, Site site);
  static void execute(const Thread* warp);
  void give_way(Signal why, Site site);
  CopyQueue& own_copies();
  void misaligned(const void* pointer, int alignment);
  template <class Result, class Read>
  Result read_texture(Result (TextureUnit::*operation)(const Read&) const, const Read& read);

  static std::string describe(const Thread& thread);
  [[noreturn]] void fail(const std::string& what) const;
  [[noreturn]] void report_stalled_block() const;
  [[noreturn]] void report_endless_wait() const;

  Order order_;
  Fiber host_;
  std::vector<std::unique_ptr<Fiber>> fibers_;
  std::vector<Fiber*> idle_fibers_;

  const Launch* launch_ = nullptr;
  Context* context_ = nullptr;
  Grid* grid_ = nullptr;
  Block* block_ = nullptr;
  Thread* running_ = nullptr;

  /// An exception cannot leave a fiber, so the host's stack throws this message.
  std::string fault_;
};

}  // namespace heddle::sim
