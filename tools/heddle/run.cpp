#include <fmt/core.h>

#include "call.hpp"
#include "device_choice.hpp"
#include "jit/resident_call.hpp"

namespace heddle::cli {
namespace {

std::vector<HostArray> run_on(Device& device, const Call& call, const ResidentOptions& options) {
  ResidentCall resident(call.program, device, call.arguments.values, call.arguments.sizes, options);
  resident.launch();
  return resident.results();
}

}  // namespace

void run(const Options& options) {
  const DeviceChoice choice = parse_device_choice(options.device);
  const Call call(options);
  const std::unique_ptr<Device> device = open_device(choice);
  const std::vector<HostArray> results =
      device ? run_on(*device, call, options.resident) : call.interpret();

  fmt::print("{}", options.json ? call.outputs.to_json(results) : call.outputs.to_text(results));
  if (options.verify && device) {
    verify(call, results, options);
  } else if (options.verify) {
    fmt::print(stderr,
               "heddle: note: --verify has nothing to compare the interpreter with; "
               "--device sim checks the generated kernels without a GPU\n");
  }
  call.outputs.save(results);
}

}  // namespace heddle::cli
