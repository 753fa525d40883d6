#include "tune/tune.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <nlohmann/json.hpp>

#include "call.hpp"
#include "device_choice.hpp"
#include "heddle/error.hpp"

namespace heddle::cli {
namespace {

using heddle::tune::Outcome;
using heddle::tune::Progress;

std::string describe_counts(const Progress& progress) {
  return fmt::format("{} timed, {} refused, {} with other results", progress.timed,
                     progress.refused, progress.wrong);
}

/// On a terminal, one line that rewrites itself. Elsewhere, a line for each new best.
class ProgressLine {
 public:
  ProgressLine() = default;
  ~ProgressLine() {
    if (is_terminal_) std::fputs(kClearLine, stderr);
  }

  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;

  void show(const Progress& progress) {
    if (!is_terminal_ && progress.best_ms == shown_ms_) return;
    shown_ms_ = progress.best_ms;
    fmt::print(stderr, "{}{:5.1f} s: {:.4f} ms, from {:.4f}; {}{}", is_terminal_ ? kClearLine : "",
               progress.seconds, progress.best_ms, progress.default_ms, describe_counts(progress),
               is_terminal_ ? "" : "\n");
  }

 private:
  static constexpr const char* kClearLine = "\r\033[K";

  const bool is_terminal_ = isatty(STDERR_FILENO) == 1;
  double shown_ms_ = -1;
};

std::unique_ptr<Device> open_timed_device(const std::string& name) {
  const DeviceChoice choice = parse_device_choice(name);
  if (choice.kind == DeviceChoice::Kind::cpu) {
    throw Error(Error::Kind::usage,
                "tune compares kernels, and --device cpu runs none; use gpu, gpu:N or sim");
  }
  return choice.kind == DeviceChoice::Kind::sim ? open_simulator() : open_gpu(choice.ordinal);
}

Outcome search(const Options& options, Device& device, const DeviceArguments& arguments) {
  ProgressLine line;
  return heddle::tune::tune(
      options.file, options.source, device, arguments,
      {.budget_seconds = options.budget_seconds,
       .most_candidates = options.most_candidates,
       .compilation = options.resident,
       .on_progress = [&line](const Progress& progress) { line.show(progress); }});
}

void print_json(const std::string& entry, const std::string& device, const Outcome& outcome) {
  const Progress& summary = outcome.summary;
  const nlohmann::ordered_json object = {{"entry", entry},
                                         {"device", device},
                                         {"default_ms", summary.default_ms},
                                         {"best_ms", summary.best_ms},
                                         {"timed", summary.timed},
                                         {"refused", summary.refused},
                                         {"wrong", summary.wrong},
                                         {"seconds", summary.seconds},
                                         {"schedule", outcome.schedule}};
  fmt::print("{}\n", object.dump());
}

/// All of it is valid in a file for `--schedule`.
void print_schedule(const std::string& device, const Outcome& outcome) {
  const Progress& summary = outcome.summary;
  if (outcome.beats_default) {
    fmt::print("// On {}: {:.4f} ms a call, against {:.4f} ms for the default plan.\n", device,
               summary.best_ms, summary.default_ms);
  } else {
    fmt::print("// On {}: nothing beat the default plan's {:.4f} ms a call.\n", device,
               summary.default_ms);
  }
  fmt::print("// Candidates in {:.1f} s: {}.\n{}", summary.seconds, describe_counts(summary),
             outcome.schedule);
}

}  // namespace

void tune(const Options& options) {
  const std::unique_ptr<Device> device = open_timed_device(options.device);
  const Call call(options);
  ResidentArguments resident(call.program, *device, call.arguments.values, call.arguments.sizes);
  const Outcome outcome = search(options, *device, resident.on_device());

  if (options.verify || !options.result_files.empty()) {
    const std::vector<HostArray> results = resident.download_results();
    // Like the JSON, the schedule must have standard output to itself.
    Options quiet = options;
    quiet.json = true;
    if (options.verify) verify(call, results, quiet);
    call.outputs.save(results);
  }
  if (options.json) {
    print_json(call.program.signature().name, device->limits().name, outcome);
  } else {
    print_schedule(device->limits().name, outcome);
  }
}

}  // namespace heddle::cli
