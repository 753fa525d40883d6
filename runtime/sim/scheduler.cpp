#include "scheduler.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <span>
#include <utility>

#include "heddle/error.hpp"
#include "memory.hpp"

namespace heddle::sim {
namespace {

Dim3 to_dim3(const std::uint32_t (&sizes)[3]) { return {sizes[0], sizes[1], sizes[2]}; }

bool same_place(Site a, Site b) {
  return a.line == b.line && (a.file == b.file || std::strcmp(a.file, b.file) == 0);
}

}  // namespace

template <class Result, class Read>
Result Scheduler::read_texture(Result (TextureUnit::*operation)(const Read&) const,
                               const Read& read) {
  try {
    return (launch_->textures.*operation)(read);
  } catch (const Error& error) {
    fault_ = fmt::format("thread {} {}", running_->id, error.what());
  }
  running_->fiber->switch_to(host_);  // For good.
  return {};
}

void Scheduler::run(const Launch& launch) {
  static constexpr Services kServices = {
      [](Scheduler* self, auto... arguments) { return self->meet_block(arguments...); },
      [](Scheduler* self, auto... arguments) { return self->meet_warp(arguments...); },
      [](Scheduler* self, auto... arguments) { return self->run_in_warp(arguments...); },
      [](Scheduler* self, auto... arguments) { return self->give_way(arguments...); },
      [](Scheduler* self, void* target, unsigned bytes) {
        self->own_copies().delay({static_cast<std::byte*>(target), bytes});
      },
      [](Scheduler* self) { self->own_copies().commit(); },
      [](Scheduler* self, unsigned pending) { self->own_copies().wait(pending); },
      [](Scheduler* self, auto... arguments) { return self->misaligned(arguments...); },
      [](Scheduler* self, auto read) { return self->read_texture(&TextureUnit::fetch, read); },
      [](Scheduler* self, auto read) { return self->read_texture(&TextureUnit::sample, read); },
  };
  launch_ = &launch;
  context_ = &launch.module.context();
  *context_ = {.block_size = to_dim3(launch.shape.block),
               .grid_size = to_dim3(launch.shape.grid),
               .scheduler = this,
               .services = &kServices};
  // A launch that failed leaves fibers in the middle of its kernel.
  if (idle_fibers_.size() != fibers_.size()) {
    idle_fibers_.clear();
    fibers_.clear();
  }

  Grid grid(launch.module, launch.shape.shared_bytes, order_);
  grid_ = &grid;
  while ((block_ = grid.begin_turn()) != nullptr) {
    run_turn();
    grid.end_turn();
    if (grid.is_stuck()) report_endless_wait();
  }
}

/// Runs the block until none of its threads is ready.
void Scheduler::run_turn() {
  context_->block_index = block_->index;
  context_->dynamic_shared =
      reinterpret_cast<unsigned char*>(block_->dynamic_shared.bytes().data());

  // The host's stack takes over whenever a fiber must be made, since that may throw.
  while (!block_->ready.empty() && fault_.empty()) {
    if (idle_fibers_.empty()) {
      fibers_.push_back(std::make_unique<Fiber>([this] { run_threads(); }));
      idle_fibers_.push_back(fibers_.back().get());
    }
    host_.switch_to(pick_next());
  }
  if (!fault_.empty()) fail(std::exchange(fault_, {}));
  if (block_->unfinished != 0 && block_->at_signals.empty()) report_stalled_block();
}

/// The body of every fiber.
void Scheduler::run_threads() {
  while (true) {
    launch_->entry(launch_->arguments);
    running_->state = State::ended;
    --block_->unfinished;
    Fiber& fiber = *running_->fiber;
    idle_fibers_.push_back(&fiber);
    fiber.switch_to(pick_next());
  }
}

/// Makes the next ready thread the running one, and returns its fiber. Returns the host's if there
/// is no such thread, or no fiber for it.
Fiber& Scheduler::pick_next() {
  if (block_->ready.empty()) return host_;
  Thread& thread = *block_->ready.back();
  if (thread.fiber == nullptr) {
    if (idle_fibers_.empty()) return host_;
    thread.fiber = idle_fibers_.back();
    idle_fibers_.pop_back();
  }
  block_->ready.pop_back();
  running_ = &thread;
  context_->thread_index = thread.index;
  context_->lane = thread.id % kWarpSize;
  return *thread.fiber;
}

/// Lets other threads run until the running one is ready, and its turn has come.
Meeting Scheduler::wait() {
  Thread& thread = *running_;
  thread.fiber->switch_to(pick_next());
  return thread.meeting;
}

Meeting Scheduler::meet_block(bool vote, Site site) {
  running_->state = State::at_barrier;
  running_->site = site;
  if (block_->barrier_arrivals == 0) block_->barrier_site = site;
  // A thread at another barrier is not counted, so the block stalls, which is reported.
  if (same_place(site, block_->barrier_site)) ++block_->barrier_arrivals;
  block_->barrier_votes += vote ? 1 : 0;

  if (block_->barrier_arrivals == block_->threads.size()) {
    for (Thread& thread : block_->threads) thread.meeting.votes = block_->barrier_votes;
    block_->ready = block_->last_to_first;
    block_->barrier_arrivals = 0;
    block_->barrier_votes = 0;
  }
  return wait();
}

Meeting Scheduler::meet_warp(unsigned mask, unsigned long long value, unsigned source_lane,
                             Site site) {
  Thread& thread = *running_;
  const unsigned lane = thread.id % kWarpSize;
  Thread* warp = &thread - lane;
  // As on a GPU, a mask may name the lanes that a block's last warp lacks.
  const std::size_t lanes = block_->threads.size() - warp->id;
  if (lanes < kWarpSize) mask &= (1U << lanes) - 1;

  thread.state = State::at_shuffle;
  thread.site = site;
  thread.mask = mask;
  thread.value = value;
  thread.source_lane = source_lane;

  unsigned& waiting = block_->shuffling_lanes[thread.id / kWarpSize];
  waiting |= 1U << lane;
  if ((waiting & mask) == mask && lanes_agree(warp, thread)) {
    waiting &= ~mask;
    if (thread.instruction != nullptr) execute(warp);
    release_lanes(warp, mask);
  }
  return wait();
}

/// Whether the lanes that `thread` names wait at the same call, with the same mask.
bool Scheduler::lanes_agree(const Thread* warp, const Thread& thread) {
  for (unsigned rest = thread.mask; rest != 0; rest &= rest - 1) {
    const Thread& other = warp[std::countr_zero(rest)];
    if (other.mask != thread.mask || other.instruction != thread.instruction) return false;
    if (!same_place(other.site, thread.site)) return false;
  }
  return true;
}

void Scheduler::release_lanes(Thread* warp, unsigned mask) {
  unsigned votes = 0;
  for (unsigned lane = 0; lane < kWarpSize; ++lane) {
    if ((mask >> lane & 1) == 0) continue;
    if (warp[lane].value != 0) votes |= 1U << lane;
    block_->ready.push_back(&warp[lane]);
  }
  const std::span<Thread*> released = std::span(block_->ready).last(std::popcount(mask));
  for (Thread* thread : released) {
    const bool source_took_part = (mask >> thread->source_lane & 1) != 0;
    thread->meeting = {source_took_part ? warp[thread->source_lane].value : kGarbage, votes};
  }
  sort_last_to_first(released);
}

void Scheduler::run_in_warp(WarpInstruction instruction, void* operands, Site site) {
  Thread& thread = *running_;
  if (thread.id / kWarpSize == block_->threads.size() / kWarpSize) {
    fault_ =
        fmt::format("thread {} reaches a matrix instruction at {}:{} in a warp of only {} lanes",
                    thread.id, site.file, site.line, block_->threads.size() % kWarpSize);
    thread.fiber->switch_to(host_);
  }
  thread.instruction = instruction;
  thread.operands = operands;
  meet_warp(~0U, 0, 0, site);
  thread.instruction = nullptr;
}

void Scheduler::execute(const Thread* warp) {
  std::array<void*, kWarpSize> operands{};
  for (unsigned lane = 0; lane < kWarpSize; ++lane) operands[lane] = warp[lane].operands;
  warp->instruction(operands.data());
}

/// The block's other threads go as far as they can first, so a warp's accesses cost one turn.
void Scheduler::give_way(Signal why, Site site) {
  running_->state = State::at_signal;
  running_->site = site;
  block_->at_signals.push_back(running_);
  grid_->note(why);
  wait();
}

CopyQueue& Scheduler::own_copies() {
  if (block_->copies.empty()) block_->copies.resize(block_->threads.size());
  return block_->copies[running_->id];
}

void Scheduler::misaligned(const void* pointer, int alignment) {
  fault_ =
      fmt::format("thread {} makes a misaligned access of {} bytes, {} bytes past such a boundary",
                  running_->id, alignment, reinterpret_cast<std::uintptr_t>(pointer) % alignment);
  running_->fiber->switch_to(host_);
}

/// With no thread ready, any that has not ended will wait for ever.
void Scheduler::report_stalled_block() const {
  const auto first_that_is = [&](State state) {
    return std::ranges::find(block_->threads, state, &Thread::state);
  };
  // A stalled shuffle also stalls the next barrier, so it is the likelier cause.
  const auto shuffling = first_that_is(State::at_shuffle);
  const Thread& stuck =
      shuffling != block_->threads.end() ? *shuffling : *first_that_is(State::at_barrier);

  const char* place = stuck.state == State::at_shuffle ? "shuffle" : "barrier";
  if (stuck.instruction != nullptr) place = "matrix instruction";
  std::string message = fmt::format("only some threads reach a {}: {}", place, describe(stuck));
  const auto absent = std::ranges::find_if(block_->threads, [&](const Thread& other) {
    const bool expected =
        stuck.state == State::at_barrier || (other.id / kWarpSize == stuck.id / kWarpSize &&
                                             (stuck.mask >> other.id % kWarpSize & 1) != 0);
    return expected && (other.state != stuck.state || !same_place(other.site, stuck.site));
  });
  if (absent != block_->threads.end()) message += ", but " + describe(*absent);
  fail(message);
}

void Scheduler::report_endless_wait() const {
  fail(fmt::format("a wait can never end: {}, and no resident block (of {}) changes a signal",
                   describe(*block_->at_signals.front()), grid_->resident_blocks()));
}

std::string Scheduler::describe(const Thread& thread) {
  if (thread.state == State::ended) return fmt::format("thread {} has ended", thread.id);
  std::string text =
      fmt::format("thread {} waits at {}:{}", thread.id, thread.site.file, thread.site.line);
  if (thread.state == State::at_shuffle) text += fmt::format(" with mask {:#010x}", thread.mask);
  return text;
}

void Scheduler::fail(const std::string& what) const {
  const Dim3 block = context_->block_index;
  throw Error(Error::Kind::device, fmt::format("kernel '{}', block ({}, {}, {}): {}",
                                               launch_->kernel, block.x, block.y, block.z, what));
}

}  // namespace heddle::sim
