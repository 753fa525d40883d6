// Plays one warp's reads of a shared box against the 32 banks, for each pitch in turn.

#include <algorithm>
#include <array>
#include <set>
#include <utility>

#include "plan/staging.hpp"

namespace heddle::plan {
namespace {

constexpr int kBanks = 32;
constexpr int kWordBytes = 4;

/// How far a subscript moves from one thread to the next along a spread.
std::int64_t step_of(const ir::Value* subscript, const Spread* spread, const Kernel& kernel) {
  const Mapping& mapping = kernel.mapping;
  const ir::Affine form = without_borders(subscript);
  ir::Wide step = 0;
  if (spread != &mapping.lanes)
    step = form.coefficient_of(kernel.op->body->indices[spread - mapping.axes.data()]);
  for (const ir::Op* reduction : mapping.collectives) {
    if (spread == &mapping.lanes) step += form.coefficient_of(reduction->body->indices[0]);
  }
  return static_cast<std::int64_t>(step) * spread->run;
}

/// The elements that a thread reads at once along the box's last axis.
int width_of(const ir::Values& subscripts, const Stage& stage, const Kernel& kernel) {
  const int widest = kWidestAccess / size_of(stage.array->type);
  const Spread& lanes = kernel.mapping.lanes;
  const bool takes_terms_in_order = kernel.mapping.strategy == Strategy::contraction &&
                                    lanes.threads == 1 &&
                                    step_of(subscripts.back(), &lanes, kernel) == lanes.run;
  if (takes_terms_in_order && lanes.items % widest == 0) return widest;
  const Spread* fastest = kernel.mapping.thread_dimensions().front();
  const bool has_runs = step_of(subscripts.back(), fastest, kernel) == fastest->run;
  return has_runs ? std::min(fastest->run, widest) : 1;
}

int conflicts_of(const ir::Values& subscripts, const Stage& stage, const Kernel& kernel) {
  const int bytes = size_of(stage.array->type);
  const std::vector<std::int64_t> extents = stage.extents();
  std::set<std::int64_t> words;
  for (std::int64_t lane = 0; lane < std::min<std::int64_t>(kBanks, kernel.mapping.threads());
       ++lane) {
    // Starting in the middle keeps a reversed read's addresses positive.
    std::int64_t element = std::int64_t{1} << 40;
    std::int64_t rest = lane;
    for (const Spread* spread : kernel.mapping.thread_dimensions()) {
      std::int64_t stride = 1;
      for (std::size_t axis = subscripts.size(); axis-- > 0;) {
        element += rest % spread->threads * step_of(subscripts[axis], spread, kernel) * stride;
        stride *= extents[axis];
      }
      rest /= spread->threads;
    }
    const std::int64_t end = (element + width_of(subscripts, stage, kernel)) * bytes;
    for (std::int64_t word = element * bytes / kWordBytes; word * kWordBytes < end; ++word)
      words.insert(word);
  }
  std::array<int, kBanks> turns{};
  for (const std::int64_t word : words) ++turns[word % kBanks];
  return std::ranges::max(turns) / static_cast<int>((words.size() + kBanks - 1) / kBanks);
}

int worst_conflicts(const Stage& stage, const Kernel& kernel) {
  constexpr int kReadsToTry = 8;
  int worst = 1;
  int tried = 0;
  ir::walk(*kernel.op->body, [&](const ir::Op& op) {
    const auto read = stage.reads.find(&op);
    if (read != stage.reads.end() && tried++ < kReadsToTry)
      worst = std::max(worst, conflicts_of(read->second, stage, kernel));
  });
  return worst;
}

/// For a warp that crosses planes. A spare row costs less than longer rows, if it does as well.
void pad_planes(Stage& stage, const Kernel& kernel) {
  constexpr int kMostSpareRows = 4;
  Stage trial = stage;
  trial.pitch = stage.windows.back().size;
  for (trial.spare_rows = 1; trial.spare_rows <= kMostSpareRows; ++trial.spare_rows) {
    trial.bank_conflicts = worst_conflicts(trial, kernel);
    if (std::pair(trial.bank_conflicts, trial.slots()) <
        std::pair(stage.bank_conflicts, stage.slots()))
      stage = trial;
  }
}

}  // namespace

void pad_against_bank_conflicts(Stage& stage, const Kernel& kernel) {
  constexpr std::int64_t kFarPastAnyLimit = 1 << 20;
  if (stage.windows.empty() || kernel.mapping.thread_dimensions().empty() ||
      stage.slots() > kFarPastAnyLimit)
    return;
  stage.bank_conflicts = worst_conflicts(stage, kernel);
  if (stage.windows.size() == 1) return;

  // Rows that start on 16 bytes let a thread read a run in one access, so those are tried first.
  const std::int64_t size = stage.windows.back().size;
  const int bytes = size_of(stage.array->type);
  std::int64_t best_pitch = size;
  int fewest = kBanks + 1;
  for (const int step : {kWidestAccess / bytes, 1}) {
    const std::int64_t first = size < step ? size : (size + step - 1) / step * step;
    for (stage.pitch = first; fewest > 1 && stage.pitch < first + kBanks * kWordBytes / bytes;
         stage.pitch += step) {
      const int conflicts = worst_conflicts(stage, kernel);
      if (conflicts >= fewest) continue;
      fewest = conflicts;
      best_pitch = stage.pitch;
    }
  }
  stage.pitch = best_pitch;
  stage.bank_conflicts = fewest;
  if (stage.windows.size() > 2) pad_planes(stage, kernel);
}

}  // namespace heddle::plan
