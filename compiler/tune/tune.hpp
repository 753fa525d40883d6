// The search for a faster plan. A candidate is a schedule, which is read as `--schedule` would read
// it. The search starts at the default plan, and tries the neighbours of the fastest ones first.
#pragma once

#include <filesystem>
#include <functional>
#include <limits>
#include <string>

#include "jit/execute.hpp"
#include "jit/resident_call.hpp"

namespace heddle::tune {

struct Progress {
  double seconds = 0;
  int timed = 0;    ///< Candidates whose results were right.
  int refused = 0;  ///< Those that could not be compiled or launched.
  int wrong = 0;    ///< Those whose results were not the default plan's.
  double default_ms = 0;
  double best_ms = 0;
};

/// Gives the milliseconds of the calls that `enqueue` makes, under that schedule.
using Timer = std::function<double(const std::string& schedule, int calls,
                                   const std::function<void()>& enqueue)>;

struct Options {
  double budget_seconds = 30;
  int most_candidates = std::numeric_limits<int>::max();  ///< To run, besides the default plan.
  int jobs = 0;  ///< Compilations at once; 0 for all cores but one.
  ResidentOptions compilation;
  Timer timer;  ///< The device's clock, if it is empty.
  std::function<void(const Progress&)> on_progress;
};

struct Outcome {
  /// It holds the lines of the source options' schedules and placements, and stands in for them.
  std::string schedule;
  bool beats_default = false;
  /// If any plan seemed faster than the default, both times are from timing them again in turn.
  Progress summary;
};

/// All candidates share the arguments, whose results end up as the best plan's. What the source
/// options' schedules and placements say stays as it is.
Outcome tune(const std::filesystem::path& file, const SourceOptions& source, Device& device,
             const DeviceArguments& arguments, const Options& options);

}  // namespace heddle::tune
