#include "device_choice.hpp"

#include <fmt/core.h>

#include <optional>
#include <string>

#include "files/scalar_text.hpp"
#include "heddle/error.hpp"

namespace heddle::cli {

using Kind = DeviceChoice::Kind;

DeviceChoice parse_device_choice(std::string_view text) {
  if (text == "auto") return {.kind = Kind::automatic};
  if (text == "gpu") return {.kind = Kind::gpu};
  if (text == "cpu") return {.kind = Kind::cpu};
  if (text == "sim") return {.kind = Kind::sim};
  if (text.starts_with("gpu:")) {
    if (const std::optional<Scalar> ordinal = parse_scalar(DType::u16, text.substr(4))) {
      return {.kind = Kind::gpu, .ordinal = static_cast<int>(ordinal->integer)};
    }
  }
  throw Error(Error::Kind::usage,
              fmt::format("--device takes auto, gpu, gpu:N, cpu or sim, not '{}'", text));
}

std::unique_ptr<Device> open_device(DeviceChoice choice) {
  if (choice.kind == Kind::cpu) return nullptr;
  if (choice.kind == Kind::sim) return open_simulator();
  if (std::string why_none; choice.kind == Kind::automatic && list_gpus(&why_none).empty()) {
    fmt::print(stderr, "heddle: note: no GPU, so this runs on the CPU interpreter: {}\n", why_none);
    return nullptr;
  }
  return open_gpu(choice.ordinal);
}

DeviceLimits choose_target(const std::string& architecture) {
  if (!architecture.empty()) return limits_of_architecture(architecture);
  const std::vector<DeviceLimits> gpus = list_gpus();
  return gpus.empty() ? limits_of_architecture("sm_75") : gpus.front();
}

}  // namespace heddle::cli
