// The kernels that `heddle bench` would run, behind a C interface for session.py. Requests and
// answers are JSON. An answer lasts until its thread's next call, and a failure is {"error": TEXT}.

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "files/scalar_text.hpp"
#include "heddle/error.hpp"
#include "tune/tune.hpp"

namespace heddle::bench {
namespace {

using Json = nlohmann::json;

[[noreturn]] void refuse(const Port& port, std::string_view problem) {
  throw Error(Error::Kind::usage, fmt::format("'{}' {}", port.name, problem));
}

SourceOptions source_options(const Json& request) {
  SourceOptions options{.entry = request.at("entry")};
  for (const std::string file : request.at("schedules")) options.schedules.emplace_back(file);
  for (const Json& pair : request.at("placements"))
    options.placements.emplace_back(pair[0], pair[1]);
  return options;
}

/// The arrays' shapes, where they are given, win over the stated sizes.
Sizes sizes_of(const Signature& signature, const Json& request) {
  Sizes sizes;
  for (const std::string& name : signature.sizes) sizes.push_back(request.at("sizes").at(name));
  for (const Port& port : signature.parameters) {
    if (!request.at("arrays").contains(port.name)) continue;
    const Json& shape = request.at("arrays").at(port.name).at("shape");
    for (std::size_t axis = 0; axis < port.shape.size(); ++axis) {
      if (const std::optional<int> size = port.shape[axis].size) sizes[*size] = shape.at(axis);
    }
  }
  return sizes;
}

void* pointer_from(const Json& address) {
  return reinterpret_cast<void*>(address.get<std::uintptr_t>());  // NOLINT(*-no-int-to-ptr)
}

/// One program, compiled for one call. All of the call's arrays are the caller's.
class Session {
 public:
  explicit Session(const Json& request)
      : device_(request.at("simulator") ? open_simulator() : open_gpu(0)),
        file_(request.at("file").get<std::string>()),
        source_(source_options(request)),
        program_(Program::from_file(file_, source_)),
        arguments_{.sizes = sizes_of(program_.signature(), request)},
        options_{.size_policy =
                     request.at("symbolic") ? SizePolicy::symbolic : SizePolicy::specialized},
        executable_(compile_for_call(program_, device_->limits(), arguments_.sizes, options_),
                    *device_) {}

  Json describe_results() const {
    Json results = Json::array();
    for (const Port& port : program_.signature().results) {
      results.push_back({{"name", port.name},
                         {"type", name_of(port.type)},
                         {"shape", shape_of(port, arguments_.sizes)},
                         {"filtered", port.filtered}});
    }
    return results;
  }

  void bind(const Json& request) {
    for (const Port& port : program_.signature().parameters) {
      if (port.shape.empty()) {
        arguments_.parameters.push_back({.scalar = scalar_for(port, request.at("scalars"))});
      } else {
        arguments_.parameters.push_back({.array = array_for(port, request.at("arrays"))});
      }
    }
    for (const Json& result : request.at("results"))
      arguments_.results.push_back(pointer_from(result));
    arguments_.fault = static_cast<Fault*>(pointer_from(request.at("fault")));
    if (!are_all_aligned(arguments_)) throw Error(Error::Kind::usage, "an array is not aligned");
  }

  void launch() const { execute(executable_, arguments_); }

  void finish() const {
    device_->wait(nullptr);
    check_for_fault(executable_, arguments_.fault, nullptr);
  }

  Json tune(double seconds) const {
    const tune::Outcome outcome = tune::tune(file_, source_, *device_, arguments_,
                                             {.budget_seconds = seconds, .compilation = options_});
    const tune::Progress& summary = outcome.summary;
    return {{"default_ms", summary.default_ms}, {"best_ms", summary.best_ms},
            {"timed", summary.timed},           {"refused", summary.refused},
            {"wrong", summary.wrong},           {"seconds", summary.seconds},
            {"schedule", outcome.schedule}};
  }

 private:
  static Scalar scalar_for(const Port& port, const Json& texts) {
    const std::optional<Scalar> value =
        texts.contains(port.name) ? parse_scalar(port.type, texts.at(port.name).get<std::string>())
                                  : port.default_value;
    if (!value) refuse(port, "has no value of its type");
    return *value;
  }

  const void* array_for(const Port& port, const Json& arrays) const {
    const Json& array = arrays.at(port.name);
    const Shape shape = shape_of(port, arguments_.sizes);
    if (array.at("type") != std::string(name_of(port.type)) || array.at("shape") != Json(shape))
      refuse(port, fmt::format("must be {}{}", name_of(port.type), to_string(shape)));
    return pointer_from(array.at("address"));
  }

  std::unique_ptr<Device> device_;
  std::filesystem::path file_;
  SourceOptions source_;
  Program program_;
  DeviceArguments arguments_;
  ResidentOptions options_;
  Executable executable_;
};

const char* answer(const std::function<void(Json&)>& work) {
  thread_local std::string text;
  Json reply = Json::object();
  try {
    work(reply);
  } catch (const std::exception& error) {
    reply = {{"error", error.what()}};
  }
  text = reply.dump(-1, ' ', false, Json::error_handler_t::replace);
  return text.c_str();
}

}  // namespace
}  // namespace heddle::bench

using heddle::bench::answer;
using heddle::bench::Json;
using heddle::bench::Session;

extern "C" {

const char* heddle_bench_open(void** session, const char* request) {
  return answer([&](Json& reply) {
    auto opened = std::make_unique<Session>(Json::parse(request));
    reply = {{"results", opened->describe_results()}, {"fault_bytes", sizeof(heddle::Fault)}};
    *session = opened.release();
  });
}

const char* heddle_bench_bind(void* session, const char* request) {
  return answer([&](Json&) { static_cast<Session*>(session)->bind(Json::parse(request)); });
}

const char* heddle_bench_launch(void* session) {
  return answer([&](Json&) { static_cast<Session*>(session)->launch(); });
}

/// Waits, and reports a kernel's fault.
const char* heddle_bench_finish(void* session) {
  return answer([&](Json&) { static_cast<Session*>(session)->finish(); });
}

const char* heddle_bench_tune(void* session, double seconds) {
  return answer([&](Json& reply) { reply = static_cast<Session*>(session)->tune(seconds); });
}

const char* heddle_bench_close(void* session) {
  return answer([&](Json&) { delete static_cast<Session*>(session); });
}

}  // extern "C"
