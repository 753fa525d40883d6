#include "grid.hpp"

#include <algorithm>
#include <utility>

#include "memory.hpp"

namespace heddle::sim {
namespace {

/// More than a warp can look back over at once.
constexpr std::uint64_t kMostResidentBlocks = 40;
/// Each may need a stack, and a process may have only so many mappings.
constexpr std::uint64_t kMostResidentThreads = kMostResidentBlocks * 256;

/// While there is no straggler, one in so many new blocks becomes it.
constexpr std::uint64_t kStragglerOdds = 8;
/// It sits out about so many turns of each other block.
constexpr std::size_t kStragglerRounds = 12;

/// A loop that does not pause may be reading rather than polling, so it is given much longer.
constexpr unsigned kMostPausedTurns = 1 << 10;
constexpr unsigned kMostIdleTurns = 1 << 16;

}  // namespace

Grid::Grid(const ModuleImage& module, std::size_t dynamic_shared_bytes, Order& order)
    : module_(module),
      dynamic_shared_bytes_(dynamic_shared_bytes),
      order_(order),
      numbers_(order.permute(volume(module.context().grid_size))),
      next_number_(numbers_.first),
      most_residents_(std::min(kMostResidentBlocks,
                               kMostResidentThreads / volume(module.context().block_size))) {}

Block* Grid::begin_turn() {
  if (can_start_block()) {
    start_block();
  } else if (!residents_.empty()) {
    resume_block();
  } else {
    return nullptr;
  }
  has_paused_ = false;
  shared_owner_ = residents_[running_].block.get();
  return shared_owner_;
}

void Grid::end_turn() {
  Resident& resident = residents_[running_];
  if (resident.block->unfinished != 0) {
    ++resident.idleness.turns;
    if (has_paused_) ++resident.idleness.paused_turns;
    if (!is_interleaving_) go_on_in_rising_order();
    return;
  }
  if (straggler_ == resident.block.get()) straggler_turns_ = 0;
  shared_owner_ = nullptr;
  spare_blocks_.push_back(std::move(resident.block));
  std::swap(resident, residents_.back());
  residents_.pop_back();
  reset_idleness();
}

void Grid::note(Signal signal) {
  if (signal == Signal::pause) has_paused_ = true;
  if (signal == Signal::change) reset_idleness();
}

bool Grid::is_stuck() const {
  const auto has_polled_in_vain = [](const Resident& resident) {
    return resident.idleness.paused_turns > kMostPausedTurns ||
           resident.idleness.turns > kMostIdleTurns;
  };
  return !residents_.empty() && std::ranges::all_of(residents_, has_polled_in_vain);
}

bool Grid::can_start_block() const {
  return started_ < numbers_.count && residents_.size() < most_residents_;
}

void Grid::start_block() {
  const Context& context = module_.context();
  if (spare_blocks_.empty()) {
    spare_blocks_.push_back(std::make_unique<Block>(context.block_size, dynamic_shared_bytes_));
  }
  running_ = residents_.size();
  residents_.push_back({std::move(spare_blocks_.back()), {}});
  spare_blocks_.pop_back();

  Block& block = *residents_.back().block;
  block.start(position(take_block_number(), context.grid_size),
              order_.permute(block.threads.size()));
  save_shared_variables();
  for (const SharedVariable& variable : module_.shared_variables()) {
    fill_with_garbage(variable.memory);
  }

  if (is_interleaving_ && straggler_turns_ == 0 && order_.draw(kStragglerOdds) == 0) {
    straggler_ = &block;
    straggler_turns_ = kStragglerRounds * most_residents_;
  }
}

void Grid::resume_block() {
  running_ = order_.draw(residents_.size());
  if (straggler_turns_ > 0) {
    --straggler_turns_;
    if (residents_[running_].block.get() == straggler_) {
      running_ = (running_ + 1) % residents_.size();
    }
  }
  Block& block = *residents_[running_].block;
  if (&block != shared_owner_) {
    save_shared_variables();
    block.restore(module_.shared_variables());
  }
  block.resume();
}

void Grid::save_shared_variables() {
  if (shared_owner_ != nullptr) shared_owner_->save(module_.shared_variables());
}

std::uint64_t Grid::take_block_number() {
  while (is_interleaving_ && started_early_.contains(next_number_)) ++next_number_;
  ++started_;
  return std::exchange(next_number_, numbers_.after(next_number_));
}

void Grid::go_on_in_rising_order() {
  for (std::uint64_t i = 0, number = numbers_.first; i < started_; ++i) {
    started_early_.insert(number);
    number = numbers_.after(number);
  }
  numbers_ = {.count = numbers_.count, .first = 0, .step = 1};
  next_number_ = 0;
  is_interleaving_ = true;
}

void Grid::reset_idleness() {
  for (Resident& resident : residents_) resident.idleness = {};
}

}  // namespace heddle::sim
