#include "scheduler.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <span>
#include <utility>

#include "heddle/error.hpp"
#include "memory.hpp"

namespace heddle::sim {
namespace {

Dim3 to_dim3(const std::uint32_t (&sizes)[3]) { return {sizes[0], sizes[1], sizes[2]}; }

std::uint64_t volume(Dim3 size) { return std::uint64_t{size.x} * size.y * size.z; }

Dim3 position(std::uint64_t index, Dim3 size) {
  return {static_cast<unsigned>(index % size.x), static_cast<unsigned>(index / size.x % size.y),
          static_cast<unsigned>(index / size.x / size.y)};
}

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
      [](Scheduler* self, auto... arguments) { return self->misaligned(arguments...); },
      [](Scheduler* self, auto read) { return self->read_texture(&TextureUnit::fetch, read); },
      [](Scheduler* self, auto read) { return self->read_texture(&TextureUnit::sample, read); },
  };
  const Allocation dynamic_shared(launch.shape.shared_bytes);
  launch_ = &launch;
  context_ = &launch.module.context();
  *context_ = {.block_size = to_dim3(launch.shape.block),
               .grid_size = to_dim3(launch.shape.grid),
               .dynamic_shared = reinterpret_cast<unsigned char*>(dynamic_shared.bytes().data()),
               .scheduler = this,
               .services = &kServices};
  create_threads();

  const Permutation blocks = order_.permute(volume(context_->grid_size));
  for (std::uint64_t i = 0, block = blocks.first; i < blocks.count; ++i) {
    context_->block_index = position(block, context_->grid_size);
    fill_with_garbage(dynamic_shared.bytes());
    for (const SharedVariable& variable : launch.module.shared_variables()) {
      fill_with_garbage(variable.memory);
    }
    run_block();
    block = blocks.after(block);
  }
}

void Scheduler::create_threads() {
  // A launch that failed leaves fibers in the middle of its kernel.
  if (idle_fibers_.size() != fibers_.size()) {
    idle_fibers_.clear();
    fibers_.clear();
  }
  threads_.assign(volume(context_->block_size), {});
  for (unsigned id = 0; id < threads_.size(); ++id) {
    threads_[id].id = id;
    threads_[id].index = position(id, context_->block_size);
  }
  last_to_first_.resize(threads_.size());
  shuffling_lanes_.assign((threads_.size() + kWarpSize - 1) / kWarpSize, 0);
  barrier_arrivals_ = 0;
  barrier_votes_ = 0;
}

void Scheduler::run_block() {
  const Permutation turns = order_.permute(threads_.size());
  for (std::uint64_t turn = 0, id = turns.first; turn < turns.count; ++turn, id = turns.after(id)) {
    Thread& thread = threads_[id];
    thread.turn = turn;
    thread.fiber = nullptr;
    last_to_first_[turns.count - 1 - turn] = &thread;
  }
  ready_ = last_to_first_;

  // The host's stack takes over whenever a fiber must be made, since that may throw.
  while (!ready_.empty() && fault_.empty()) {
    if (idle_fibers_.empty()) {
      fibers_.push_back(std::make_unique<Fiber>([this] { run_threads(); }));
      idle_fibers_.push_back(fibers_.back().get());
    }
    host_.switch_to(pick_next());
  }
  if (!fault_.empty()) fail(std::exchange(fault_, {}));
  check_all_ended();
}

/// The body of every fiber.
void Scheduler::run_threads() {
  while (true) {
    launch_->entry(launch_->arguments);
    running_->state = State::ended;
    Fiber& fiber = *running_->fiber;
    idle_fibers_.push_back(&fiber);
    fiber.switch_to(pick_next());
  }
}

/// Makes the next ready thread the running one, and returns its fiber. Returns the host's if there
/// is no such thread, or no fiber for it.
Fiber& Scheduler::pick_next() {
  if (ready_.empty()) return host_;
  Thread& thread = *ready_.back();
  if (thread.fiber == nullptr) {
    if (idle_fibers_.empty()) return host_;
    thread.fiber = idle_fibers_.back();
    idle_fibers_.pop_back();
  }
  ready_.pop_back();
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
  if (barrier_arrivals_ == 0) barrier_site_ = site;
  // A thread at another barrier is not counted, so the block stalls, which is reported.
  if (same_place(site, barrier_site_)) ++barrier_arrivals_;
  barrier_votes_ += vote ? 1 : 0;

  if (barrier_arrivals_ == threads_.size()) {
    for (Thread& thread : threads_) thread.meeting.votes = barrier_votes_;
    ready_ = last_to_first_;
    barrier_arrivals_ = 0;
    barrier_votes_ = 0;
  }
  return wait();
}

Meeting Scheduler::meet_warp(unsigned mask, unsigned long long value, unsigned source_lane,
                             Site site) {
  Thread& thread = *running_;
  const unsigned lane = thread.id % kWarpSize;
  Thread* warp = &thread - lane;
  // As on a GPU, a mask may name the lanes that a block's last warp lacks.
  const std::size_t lanes = threads_.size() - warp->id;
  if (lanes < kWarpSize) mask &= (1U << lanes) - 1;

  thread.state = State::at_shuffle;
  thread.site = site;
  thread.mask = mask;
  thread.value = value;
  thread.source_lane = source_lane;

  unsigned& waiting = shuffling_lanes_[thread.id / kWarpSize];
  waiting |= 1U << lane;
  if ((waiting & mask) == mask && lanes_agree(warp, thread)) {
    waiting &= ~mask;
    release_lanes(warp, mask);
  }
  return wait();
}

/// Whether the lanes that `thread` names wait at the same call, with the same mask.
bool Scheduler::lanes_agree(const Thread* warp, const Thread& thread) {
  for (unsigned rest = thread.mask; rest != 0; rest &= rest - 1) {
    const Thread& other = warp[std::countr_zero(rest)];
    if (other.mask != thread.mask || !same_place(other.site, thread.site)) return false;
  }
  return true;
}

void Scheduler::release_lanes(Thread* warp, unsigned mask) {
  unsigned votes = 0;
  for (unsigned lane = 0; lane < kWarpSize; ++lane) {
    if ((mask >> lane & 1) == 0) continue;
    if (warp[lane].value != 0) votes |= 1U << lane;
    ready_.push_back(&warp[lane]);
  }
  const std::span<Thread*> released = std::span(ready_).last(std::popcount(mask));
  for (Thread* thread : released) {
    const bool source_took_part = (mask >> thread->source_lane & 1) != 0;
    thread->meeting = {source_took_part ? warp[thread->source_lane].value : kGarbage, votes};
  }
  std::sort(released.data(), released.data() + released.size(),
            [](const Thread* a, const Thread* b) { return a->turn > b->turn; });
}

void Scheduler::misaligned(const void* pointer, int alignment) {
  fault_ =
      fmt::format("thread {} makes a misaligned access of {} bytes, {} bytes past such a boundary",
                  running_->id, alignment, reinterpret_cast<std::uintptr_t>(pointer) % alignment);
  running_->fiber->switch_to(host_);
}

/// With no thread ready, any that has not ended will wait for ever.
void Scheduler::check_all_ended() const {
  if (idle_fibers_.size() == fibers_.size()) return;
  const auto first_that_is = [&](State state) {
    return std::ranges::find(threads_, state, &Thread::state);
  };
  // A stalled shuffle also stalls the next barrier, so it is the likelier cause.
  const auto shuffling = first_that_is(State::at_shuffle);
  const Thread& stuck =
      shuffling != threads_.end() ? *shuffling : *first_that_is(State::at_barrier);

  std::string message =
      fmt::format("only some threads reach a {}: {}",
                  stuck.state == State::at_shuffle ? "shuffle" : "barrier", describe(stuck));
  const auto absent = std::ranges::find_if(threads_, [&](const Thread& other) {
    const bool expected =
        stuck.state == State::at_barrier || (other.id / kWarpSize == stuck.id / kWarpSize &&
                                             (stuck.mask >> other.id % kWarpSize & 1) != 0);
    return expected && (other.state != stuck.state || !same_place(other.site, stuck.site));
  });
  if (absent != threads_.end()) message += ", but " + describe(*absent);
  fail(message);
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
