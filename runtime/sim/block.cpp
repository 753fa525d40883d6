#include "block.hpp"

#include <algorithm>
#include <cstring>

namespace heddle::sim {

Dim3 position(std::uint64_t index, Dim3 size) {
  return {static_cast<unsigned>(index % size.x), static_cast<unsigned>(index / size.x % size.y),
          static_cast<unsigned>(index / size.x / size.y)};
}

void sort_last_to_first(std::span<Thread*> threads) {
  std::sort(threads.data(), threads.data() + threads.size(),
            [](const Thread* a, const Thread* b) { return a->turn > b->turn; });
}

Block::Block(Dim3 size, std::size_t dynamic_shared_bytes)
    : threads(volume(size)),
      last_to_first(threads.size()),
      shuffling_lanes((threads.size() + kWarpSize - 1) / kWarpSize),
      dynamic_shared(dynamic_shared_bytes) {
  for (unsigned id = 0; id < threads.size(); ++id) {
    threads[id].id = id;
    threads[id].index = position(id, size);
  }
}

void Block::start(Dim3 place, const Permutation& turns) {
  index = place;
  for (std::uint64_t turn = 0, id = turns.first; turn < turns.count; ++turn, id = turns.after(id)) {
    Thread& thread = threads[id];
    thread.turn = turn;
    thread.fiber = nullptr;
    last_to_first[turns.count - 1 - turn] = &thread;
  }
  ready = last_to_first;
  unfinished = threads.size();
  copies.clear();
  fill_with_garbage(dynamic_shared.bytes());
}

void Block::resume() {
  ready.swap(at_signals);
  sort_last_to_first(ready);
}

void Block::save(const std::vector<SharedVariable>& variables) {
  saved_shared.clear();
  for (const SharedVariable& variable : variables) {
    saved_shared.insert(saved_shared.end(), variable.memory.begin(), variable.memory.end());
  }
}

void Block::restore(const std::vector<SharedVariable>& variables) const {
  const std::byte* saved = saved_shared.data();
  for (const SharedVariable& variable : variables) {
    std::memcpy(variable.memory.data(), saved, variable.memory.size());
    saved += variable.memory.size();
  }
}

}  // namespace heddle::sim
