#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "commands.hpp"
#include "device_choice.hpp"
#include "explain/report.hpp"
#include "values/sizes.hpp"

namespace heddle::explain {

using Json = nlohmann::ordered_json;

// nlohmann's library finds these in the namespace of their types.

static void to_json(Json& json, const SourceLine& line) {
  json = {{"file", line.file}, {"line", line.line}, {"text", line.text}};
}

static void to_json(Json& json, const Fate& fate) {
  json = {{"array", fate.array}, {"reason", fate.reason}};
}

static void to_json(Json& json, const ArrayPlacement& placement) {
  json = {{"array", placement.array},
          {"space", placement.space},
          {"detail", placement.detail},
          {"reason", placement.reason}};
}

static void to_json(Json& json, const Warning& warning) {
  json = {{"kind", warning.kind}, {"message", warning.message}};
}

static void to_json(Json& json, const KernelReport& kernel) {
  json = {{"name", kernel.name},
          {"writes", kernel.writes},
          {"source", kernel.source},
          {"strategy", kernel.strategy},
          {"fused", kernel.fused},
          {"stored", kernel.stored},
          {"placements", kernel.placements},
          {"launch", kernel.launch},
          {"block", kernel.block},
          {"grid", kernel.grid},
          {"registers", kernel.usage.registers},
          {"spill_bytes", kernel.usage.spill_store_bytes},
          {"local_bytes", kernel.usage.stack_bytes},
          {"shared_bytes", kernel.shared_bytes()},
          {"occupancy", kernel.occupancy.fraction},
          {"blocks_per_multiprocessor", kernel.occupancy.blocks_per_multiprocessor},
          {"limited_by", name_of(kernel.occupancy.limit)},
          {"bytes_read", kernel.bytes_read},
          {"bytes_written", kernel.bytes_written},
          {"warnings", kernel.warnings}};
}

static void to_json(Json& json, const LoopReport& loop) {
  json = {{"source", loop.source},
          {"launches", loop.launches},
          {"possible_copies", loop.possible_copies},
          {"host_waits", loop.host_waits},
          {"inner_loops", loop.inner_loops},
          {"steps", loop.steps}};
}

static void to_json(Json& json, const Report& report) {
  const auto as_object = [](const auto& sizes) {
    Json object = Json::object();
    for (const auto& [name, value] : sizes) object[name] = value;
    return object;
  };
  json = {{"entry", report.entry},
          {"architecture", report.architecture},
          {"multiprocessors", report.multiprocessors},
          {"fixed_sizes", as_object(report.fixed_sizes)},
          {"typical_sizes", as_object(report.typical_sizes)},
          {"kernels", report.kernels},
          {"loops", report.loops},
          {"schedule", report.schedule},
          {"schedule_is_exact", report.schedule_is_exact}};
}

}  // namespace heddle::explain

namespace heddle::cli {

void explain(const Options& options) {
  using heddle::explain::Json;
  const DeviceLimits target = choose_target(options.architecture);
  const Program program = load_program(options);
  const heddle::explain::Report report =
      program.explain({.target = target,
                       .sizes = parse_sizes(program.signature(), options.arguments.sizes),
                       .aligned = options.aligned});
  if (options.json) {
    // A file's name need not be UTF-8.
    fmt::print("{}\n", Json(report).dump(2, ' ', false, Json::error_handler_t::replace));
  } else {
    fmt::print("{}", to_string(report));
  }
}

}  // namespace heddle::cli
