#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "fiber.hpp"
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

/// Runs a grid, one block and one thread at a time.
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
  static constexpr unsigned kWarpSize = 32;

  /// Why a thread last stopped running.
  enum class State : std::uint8_t { at_barrier, at_shuffle, ended };

  struct Thread {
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
  };

  void create_threads();
  void run_block();
  [[noreturn]] void run_threads();
  Fiber& pick_next();
  Meeting wait();

  Meeting meet_block(bool vote, Site site);
  Meeting meet_warp(unsigned mask, unsigned long long value, unsigned source_lane, Site site);
  static bool lanes_agree(const Thread* warp, const Thread& thread);
  void release_lanes(Thread* warp, unsigned mask);
  void misaligned(const void* pointer, int alignment);
  template <class Result, class Read>
  Result read_texture(Result (TextureUnit::*operation)(const Read&) const, const Read& read);

  static std::string describe(const Thread& thread);
  [[noreturn]] void fail(const std::string& what) const;
  void check_all_ended() const;

  Order order_;
  Fiber host_;
  std::vector<std::unique_ptr<Fiber>> fibers_;
  std::vector<Fiber*> idle_fibers_;

  const Launch* launch_ = nullptr;
  Context* context_ = nullptr;
  std::vector<Thread> threads_;
  std::vector<Thread*> last_to_first_;  ///< The block's order, backwards.
  std::vector<Thread*> ready_;          ///< The last one runs next.
  Thread* running_ = nullptr;

  std::vector<unsigned> shuffling_lanes_;  ///< For each warp, a bit for each lane that waits.
  Site barrier_site_{};
  unsigned barrier_arrivals_ = 0;
  unsigned barrier_votes_ = 0;
  /// An exception cannot leave a fiber, so the host's stack throws this message.
  std::string fault_;
};

}  // namespace heddle::sim
