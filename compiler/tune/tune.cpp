#include "tune/tune.hpp"

#include <fmt/core.h>
#include <sched.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <future>
#include <list>
#include <map>
#include <mutex>
#include <thread>

#include "heddle/error.hpp"
#include "tune/builder.hpp"
#include "tune/neighbours.hpp"
#include "tune/result_check.hpp"

namespace heddle::tune {
namespace {

using Clock = std::chrono::steady_clock;

constexpr double kBatchMs = 2;
constexpr double kShortestMs = 1e-6;
constexpr int kMostCallsPerBatch = 256;
constexpr int kBatches = 3;
/// One such call is timing enough.
constexpr double kLongCallMs = 50;
/// A candidate whose first call is this much slower than the best is timed no further.
constexpr double kHopeless = 1.25;
/// Each move counts as this much slower than the one before it, so that a gain within the noise
/// does not hold up the remaining moves from an earlier candidate.
constexpr double kCostOfLaterMove = 0.001;
constexpr std::size_t kFinalists = 3;
constexpr int kFinalRounds = 5;
/// Less than this share of the default's time is no gain.
constexpr double kLeastGain = 0.01;

double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

/// One core stays free to launch the calls that are timed.
int spare_cores() {
  cpu_set_t cores;
  if (sched_getaffinity(0, sizeof cores, &cores) != 0) return 1;
  return std::max(CPU_COUNT(&cores) - 1, 1);
}

/// A plan on the device.
struct Candidate {
  Candidate(Planned planned, Device& device)
      : lines(std::move(planned.lines)),
        schedule(std::move(planned.schedule)),
        program(std::move(planned.program)),
        executable(std::move(planned.compiled), device) {}

  explain::Lines lines;
  std::string schedule;
  Program program;
  Executable executable;
  double ms = 0;
  int calls_per_batch = 1;
};

struct Built {
  std::optional<Planned> planned;  ///< Nothing if it is refused, or its code is not new.
  bool is_refused = false;
  double seconds = 0;
};

/// Other threads plan and compile. Only the caller's uses the device, so nothing disturbs a timing.
class Search {
 public:
  Search(const std::filesystem::path& file, const SourceOptions& source, Device& device,
         DeviceArguments arguments, const Options& options)
      : options_(options),
        jobs_(options.jobs > 0 ? options.jobs : spare_cores()),
        device_(device),
        builder_(file, source, device, arguments.sizes, options.compilation),
        arguments_(std::move(arguments)),
        fault_(allocate_zeros(device, sizeof(Fault))) {
    arguments_.fault = static_cast<Fault*>(fault_.get());
  }

  Outcome run() {
    start_from_default();
    while (has_time() && progress_.timed + progress_.wrong < options_.most_candidates) {
      start_builds();
      if (building_.empty()) break;
      if (!try_finished_build()) std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
    return conclude();
  }

 private:
  /// It keeps back what the final rounds will take.
  bool has_time(double for_seconds = 0) const {
    double round_ms = finalists_.empty() ? 0 : default_->ms * default_->calls_per_batch;
    for (const auto& finalist : finalists_) round_ms += finalist->ms * finalist->calls_per_batch;
    return seconds_since(start_) + for_seconds + kFinalRounds * round_ms / 1e3 <
           options_.budget_seconds;
  }

  void start_from_default() {
    Planned planned = builder_.plan({});
    placed_ = placed_arrays(planned.program.function());
    is_new_code(planned.compiled);
    // Its neighbours compile while it does.
    add_neighbours({}, planned.compiled.plan(), 1);
    start_builds();
    auto compiling = std::async(std::launch::async, [&] { builder_.compile(planned.compiled); });
    check_.emplace(planned.program.signature(), device_, arguments_);
    compiling.get();

    default_ = std::make_unique<Candidate>(std::move(planned), device_);
    measure(*default_, std::numeric_limits<double>::infinity());
    check_->remember();
    progress_.default_ms = progress_.best_ms = default_->ms;
    report();
  }

  /// `cost` is the plan's time over the default's.
  void add_neighbours(const explain::Lines& lines, const plan::Plan& plan, double cost) {
    for (explain::Lines& near : neighbours(lines, plan, placed_)) {
      waiting_.emplace(cost, std::move(near));
      cost *= 1 + kCostOfLaterMove;
    }
  }

  bool is_new_code(const CompiledProgram& compiled) {
    const std::scoped_lock lock(codes_mutex_);
    return codes_.insert(std::hash<std::string>()(compiled.cuda().text)).second;
  }

  Built build(const explain::Lines& lines) {
    const Clock::time_point start = Clock::now();
    try {
      Planned planned = builder_.plan(lines);
      if (!is_new_code(planned.compiled)) return {};
      builder_.compile(planned.compiled);
      return {.planned = std::move(planned), .seconds = seconds_since(start)};
    } catch (const Error&) {
      return {.is_refused = true};
    }
  }

  /// A compilation cannot be cut short, so none starts that is unlikely to end in time.
  void start_builds() {
    const double usual_seconds = build_seconds_.empty() ? 0 : median(build_seconds_);
    while (std::ssize(building_) < jobs_ && !waiting_.empty() && has_time(usual_seconds)) {
      const explain::Lines lines = std::move(waiting_.extract(waiting_.begin()).mapped());
      if (schedules_.insert(builder_.schedule_of(lines)).second)
        building_.push_back(std::async(std::launch::async, &Search::build, this, lines));
    }
  }

  bool try_finished_build() {
    const auto finished = std::ranges::find_if(building_, [](const std::future<Built>& build) {
      return build.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
    });
    if (finished == building_.end()) return false;
    Built built = finished->get();
    building_.erase(finished);
    if (built.is_refused) ++progress_.refused;
    if (built.planned) {
      build_seconds_.push_back(built.seconds);
      try_plan(std::move(*built.planned));
      report();
    }
    return true;
  }

  void try_plan(Planned planned) {
    const std::string schedule = planned.schedule;
    try {
      auto candidate = std::make_unique<Candidate>(std::move(planned), device_);
      check_->clear();
      measure(*candidate, kHopeless * progress_.best_ms);
      if (check_->agrees()) return accept(std::move(candidate));
      ++progress_.wrong;
    } catch (const Error&) {
      ++progress_.refused;
      recover_from(schedule);
    }
  }

  void recover_from(const std::string& schedule) {
    try {
      device_.zero(fault_.get(), sizeof(Fault), nullptr);
      device_.wait(nullptr);
    } catch (const Error& error) {
      throw Error(
          Error::Kind::device,
          fmt::format("{}\nThe device failed under this candidate:\n{}", error.what(), schedule));
    }
  }

  void accept(std::unique_ptr<Candidate> candidate) {
    ++progress_.timed;
    progress_.best_ms = std::min(progress_.best_ms, candidate->ms);
    add_neighbours(candidate->lines, candidate->executable.program().plan(),
                   candidate->ms / std::max(default_->ms, kShortestMs));
    if (candidate->ms >= default_->ms) return;
    finalists_.push_back(std::move(candidate));
    std::ranges::stable_sort(finalists_, {}, &Candidate::ms);
    if (finalists_.size() > kFinalists) finalists_.pop_back();
  }

  void launch(const Candidate& candidate) const { execute(candidate.executable, arguments_); }

  void finish(const Candidate& candidate) const {
    device_.wait(nullptr);
    check_for_fault(candidate.executable, arguments_.fault, nullptr);
  }

  double time_batch(const Candidate& candidate) const {
    const int calls = candidate.calls_per_batch;
    const auto enqueue = [&] {
      for (int call = 0; call < calls; ++call) launch(candidate);
    };
    if (options_.timer) return options_.timer(candidate.schedule, calls, enqueue) / calls;
    // Keeps the device busy while the first of several short calls is being launched.
    if (calls > 1) launch(candidate);
    return device_.time(enqueue, nullptr) / calls;
  }

  void measure(Candidate& candidate, double hopeless_ms) const {
    launch(candidate);  // It loads the kernels and fills the pools.
    candidate.ms = time_batch(candidate);
    // A single call's time includes its launch.
    constexpr double kLaunchMs = 0.05;
    if (candidate.ms < std::min(hopeless_ms + kLaunchMs, kLongCallMs)) {
      candidate.calls_per_batch = static_cast<int>(std::clamp<double>(
          std::ceil(kBatchMs / std::max(candidate.ms, kShortestMs)), 1, kMostCallsPerBatch));
      std::vector<double> times(kBatches);
      for (double& time : times) time = time_batch(candidate);
      candidate.ms = median(times);
    }
    finish(candidate);
  }

  /// The least of many noisy times flatters its plan, so only fresh ones count.
  void time_again_in_turn(const std::vector<Candidate*>& candidates) const {
    std::vector<std::vector<double>> times(candidates.size());
    for (int round = 0; round < kFinalRounds; ++round) {
      for (std::size_t at = 0; at < candidates.size(); ++at)
        times[at].push_back(time_batch(*candidates[at]));
    }
    for (std::size_t at = 0; at < candidates.size(); ++at) candidates[at]->ms = median(times[at]);
  }

  Outcome conclude() {
    std::vector<Candidate*> candidates = {default_.get()};
    for (const auto& finalist : finalists_) candidates.push_back(finalist.get());
    if (!finalists_.empty()) time_again_in_turn(candidates);
    const Candidate* best = std::ranges::min(candidates, {}, &Candidate::ms);
    if (best->ms >= (1 - kLeastGain) * default_->ms) best = default_.get();
    launch(*best);
    finish(*best);

    building_.clear();
    progress_.seconds = seconds_since(start_);
    progress_.default_ms = default_->ms;
    progress_.best_ms = best->ms;
    return {best->schedule, best != default_.get(), progress_};
  }

  void report() {
    progress_.seconds = seconds_since(start_);
    if (options_.on_progress) options_.on_progress(progress_);
  }

  const Clock::time_point start_ = Clock::now();
  const Options& options_;
  const int jobs_;
  Device& device_;
  const Builder builder_;
  DeviceArguments arguments_;
  DeviceBytes fault_;
  std::optional<ResultCheck> check_;
  std::set<std::string> placed_;

  Progress progress_;
  std::unique_ptr<Candidate> default_;
  std::vector<std::unique_ptr<Candidate>> finalists_;  ///< The fastest first.
  std::set<std::string> schedules_;                    ///< All whose builds have started.
  std::multimap<double, explain::Lines> waiting_;      ///< The most promising first.
  std::vector<double> build_seconds_;
  std::mutex codes_mutex_;
  std::set<std::size_t> codes_;             ///< The hash of each generated file.
  std::list<std::future<Built>> building_;  ///< Last, since their threads use the other members.
};

}  // namespace

Outcome tune(const std::filesystem::path& file, const SourceOptions& source, Device& device,
             const DeviceArguments& arguments, const Options& options) {
  return Search(file, source, device, arguments, options).run();
}

}  // namespace heddle::tune
