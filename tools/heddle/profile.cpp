#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>
#include <set>

#include "call.hpp"
#include "device_choice.hpp"
#include "files/whole_file.hpp"
#include "heddle/error.hpp"
#include "recording_device.hpp"
#include "written_files.hpp"

namespace heddle::cli {
namespace {

using Json = nlohmann::ordered_json;
using Kind = Activity::Kind;

/// All activities of one name.
struct Row {
  std::string name;
  int calls = 0;
  double total_ms = 0;
  std::size_t bytes = 0;

  double mean_ms() const { return total_ms / calls; }
  double gb_per_s() const { return total_ms > 0 ? static_cast<double>(bytes) / total_ms / 1e6 : 0; }
};

struct Table {
  Kind kind;
  const char* title;
  const char* key;
};

constexpr Table kTables[] = {{Kind::kernel, "Kernels", "kernels"},
                             {Kind::copy, "Copies", "copies"},
                             {Kind::driver_call, "Driver calls", "driver_calls"}};

/// The slowest first.
std::vector<Row> rows_of(const std::vector<Activity>& activities, Kind kind) {
  std::vector<Row> rows;
  std::map<std::string, std::size_t> places;
  for (const Activity& activity : activities) {
    if (activity.kind != kind) continue;
    const auto [place, is_new] = places.try_emplace(activity.name, rows.size());
    Row& row = is_new ? rows.emplace_back(Row{activity.name}) : rows[place->second];
    ++row.calls;
    row.total_ms += activity.duration / 1000;
    row.bytes += activity.bytes;
  }
  std::ranges::stable_sort(rows, std::greater(), &Row::total_ms);
  return rows;
}

/// A file's name need not be UTF-8.
std::string text_of(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace) + "\n";
}

void print_tables(const std::vector<Activity>& activities) {
  std::size_t width = 16;
  for (const Row& row : rows_of(activities, Kind::kernel)) width = std::max(width, row.name.size());
  for (const Table& table : kTables) {
    const bool has_bytes = table.kind == Kind::copy;
    fmt::print("\n{:{}}   {:>8} {:>11} {:>11}", table.title, width, "calls", "total ms", "mean ms");
    if (has_bytes) fmt::print(" {:>13} {:>8}", "bytes", "GB/s");
    for (const Row& row : rows_of(activities, table.kind)) {
      fmt::print("\n  {:{}} {:8} {:11.4f} {:11.4f}", row.name, width, row.calls, row.total_ms,
                 row.mean_ms());
      if (has_bytes) fmt::print(" {:13} {:8.1f}", row.bytes, row.gb_per_s());
    }
    fmt::print("\n");
  }
}

void print_json(Json report, const std::vector<Activity>& activities) {
  for (const Table& table : kTables) {
    Json& rows = report[table.key] = Json::array();
    for (const Row& row : rows_of(activities, table.kind)) {
      rows.push_back({{"name", row.name},
                      {"calls", row.calls},
                      {"total_ms", row.total_ms},
                      {"mean_ms", row.mean_ms()}});
      if (table.kind != Kind::copy) continue;
      rows.back()["bytes"] = row.bytes;
      rows.back()["gb_per_s"] = row.gb_per_s();
    }
  }
  fmt::print("{}", text_of(report));
}

/// In the Trace Event format, the host and the device are two processes, and streams are threads.
void write_trace(const std::filesystem::path& path, const std::string& device_name,
                 const std::vector<Activity>& activities) {
  constexpr int kHost = 1;
  constexpr int kDevice = 2;
  Json events = Json::array();
  const auto add_name = [&](const char* what, int process, int thread, const std::string& name) {
    events.push_back({{"name", what},
                      {"ph", "M"},
                      {"pid", process},
                      {"tid", thread},
                      {"args", {{"name", name}}}});
  };
  add_name("process_name", kHost, 0, "Host");
  add_name("process_name", kDevice, 0, device_name);
  std::set<int> named;
  for (const Activity& activity : activities) {
    const int process = activity.is_on_device() ? kDevice : kHost;
    const int thread = 2 * activity.track + process;  // Viewers want no number in both processes.
    if (named.insert(thread).second) {
      add_name("thread_name", process, thread,
               fmt::format("{} {}", process == kDevice ? "Stream" : "Thread", activity.track));
    }
    events.push_back({{"name", activity.name},
                      {"ph", "X"},
                      {"pid", process},
                      {"tid", thread},
                      {"ts", activity.start},
                      {"dur", activity.duration}});
    if (activity.kind == Kind::copy) events.back()["args"]["bytes"] = activity.bytes;
  }
  OutputFile file(path);
  file.write(text_of({{"traceEvents", std::move(events)}, {"displayTimeUnit", "ms"}}));
  file.commit();
}

std::vector<HostArray> run_in_ranges(Device& device, const Call& call, ResidentOptions options) {
  options.replays_loops = false;
  std::optional<ResidentCall> resident;
  {
    const ProfilerRange range(device, "compile and upload");
    resident.emplace(call.program, device, call.arguments.values, call.arguments.sizes, options);
  }
  resident->launch();
  const ProfilerRange range(device, "wait and download");
  return resident->results();
}

}  // namespace

void profile(const Options& options) {
  const DeviceChoice choice = parse_device_choice(options.device);
  if (choice.kind == DeviceChoice::Kind::cpu) {
    throw Error(Error::Kind::usage,
                "the interpreter has no kernels to profile; use --device gpu or --device sim");
  }
  const Call call(options);
  if (!options.trace_file.empty()) check_written_path(options.trace_file, call.program, "--trace");
  const std::unique_ptr<Device> device =
      choice.kind == DeviceChoice::Kind::sim ? open_simulator() : open_gpu(choice.ordinal);

  std::vector<HostArray> results;
  const std::vector<Activity> activities = record_activities(*device, [&](Device& stand_in) {
    results = run_in_ranges(stand_in, call, options.resident);
  });
  if (options.verify) verify(call, results, options);
  call.outputs.save(results);

  const std::string& entry = call.program.signature().name;
  const std::string& device_name = device->limits().name;
  if (!options.trace_file.empty()) write_trace(options.trace_file, device_name, activities);
  if (options.json) return print_json({{"entry", entry}, {"device", device_name}}, activities);
  fmt::print("{} on {}\n", entry, device_name);
  print_tables(activities);
}

}  // namespace heddle::cli
