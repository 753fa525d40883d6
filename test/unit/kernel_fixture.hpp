#pragma once

// Runs hand-written kernels on the simulator, in several thread orders, and on the GPU.

#include <gtest/gtest.h>

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "heddle/device.hpp"
#include "scoped_variable.hpp"
#include "toolchain/host_compiler.hpp"
#include "toolchain/nvrtc.hpp"

namespace heddle::test {

struct KernelSource {
  std::string text;
  std::vector<std::string> kernels;
};

/// Opens the simulator while an environment variable has the given value.
inline std::unique_ptr<Device> open_simulator_with(const char* name, const std::string& value) {
  const ScopedVariable variable(name, value.c_str());
  return open_simulator();
}

inline std::unique_ptr<Module> load(Device& device, const KernelSource& source) {
  static std::map<std::pair<bool, const KernelSource*>, std::string> images;
  std::string& image = images[{device.is_simulator(), &source}];
  if (image.empty() && device.is_simulator()) {
    image = toolchain::compile_for_simulator(source.text, source.kernels);
  } else if (image.empty()) {
    const int capability = device.limits().capability;
    image = toolchain::compile_for_gpu(source.text, capability, toolchain::Output::cubin).image;
  }
  return device.load(image);
}

/// A scalar argument is passed by value.
template <class T>
struct Argument {
  Argument(Device& /*device*/, const T& value) : passed(value) {}
  void fetch() {}

  T passed;
};

/// A vector goes to the device as a pointer, and comes back afterwards.
template <class T>
struct Argument<std::vector<T>> {
  Argument(Device& device, std::vector<T>& values)
      : device(device), values(values), passed(device.allocate(bytes(), nullptr)) {
    device.upload(passed, values.data(), bytes(), nullptr);
  }
  Argument(const Argument&) = delete;
  ~Argument() { device.release(passed, nullptr); }

  std::size_t bytes() const { return values.size() * sizeof(T); }
  void fetch() { device.download(values.data(), passed, bytes(), nullptr); }

  Device& device;
  std::vector<T>& values;
  void* passed;
};

template <class... T>
void run_kernel(Device& device, Kernel& kernel, const LaunchShape& shape, T&&... values) {
  [&](auto&&... arguments) {
    void* pointers[] = {&arguments.passed..., nullptr};
    kernel.launch(shape, pointers, nullptr);
    (arguments.fetch(), ...);
  }(Argument<std::remove_cvref_t<T>>(device, values)...);
}

inline LaunchShape shape(std::size_t blocks, std::size_t threads) {
  return {.grid = {static_cast<std::uint32_t>(blocks), 1, 1},
          .block = {static_cast<std::uint32_t>(threads), 1, 1}};
}

/// The parameter is "gpu", or one of the simulator's thread orders.
template <const KernelSource& Source>
class KernelTest : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    std::string why_none;
    if (GetParam() != "gpu") {
      device_ = open_simulator_with("HEDDLE_SIM_ORDER", GetParam());
    } else if (list_gpus(&why_none).empty()) {
      GTEST_SKIP() << why_none;
    } else {
      device_ = open_gpu(0);
    }
    module_ = load(*device_, Source);
  }

  template <class... T>
  void run(const std::string& kernel, const LaunchShape& shape, T&&... values) {
    run_kernel(*device_, module_->kernel(kernel), shape, values...);
  }

 private:
  std::unique_ptr<Device> device_;
  std::unique_ptr<Module> module_;
};

inline auto every_target() { return testing::Values("forward", "reverse", "12345", "gpu"); }
inline std::string target_name(const testing::TestParamInfo<std::string>& info) {
  return info.param;
}

/// The headers have other code for sm_75 than for later GPUs.
inline void expect_no_nvrtc_warning(const KernelSource& source) {
  for (const int capability : {75, 90}) {
    EXPECT_EQ(toolchain::compile_for_gpu(source.text, capability, toolchain::Output::ptx).log, "");
  }
}

}  // namespace heddle::test
