// The host's side of an executable from `heddle build`, which links its definitions in.
#pragma once

#include <cstdint>
#include <cstring>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "heddle/host_array.hpp"
#include "heddle/signature.hpp"
#include "heddle/slices.hpp"
#include "heddle/transfer_device.hpp"

namespace heddle {

/// What a launcher takes, for a whole call or for one slice.
struct LauncherArguments {
  Sizes sizes;
  std::vector<const void*> parameters;  ///< Arrays are on the device, and scalars on the host.
  std::vector<void*> results;
  std::vector<void*> counts;  ///< For each result. Null unless it is filtered.
  Stream stream = nullptr;

  template <class T>
  T scalar(int parameter) const {
    T value{};
    std::memcpy(&value, parameters[parameter], sizeof value);
    return value;
  }

  template <class T>
  const T* array(int parameter) const {
    return static_cast<const T*>(parameters[parameter]);
  }

  template <class T>
  T* result(int number) const {
    return static_cast<T*>(results[number]);
  }

  long long* count(int result) const { return static_cast<long long*>(counts[result]); }
};

struct BuiltProgram {
  Signature signature;
  std::map<std::string, std::int64_t> fixed_sizes;
  /// Set if the launcher can compute any run of rows alone.
  std::optional<IndependentRows> independent_rows;
  /// Throws if there is no GPU.
  std::function<std::unique_ptr<TransferDevice>()> open_device;
  /// Puts the kernels on the stream, and throws their fault. Several threads may call it at once.
  std::function<void(const LauncherArguments&)> launch;
};

/// From the values of the parameters to those of the results.
std::vector<HostArray> call_built_program(const BuiltProgram& program, TransferDevice& device,
                                          const std::vector<HostArray>& values, const Sizes& sizes);

/// The whole of `main`. It prints results and errors, and returns the exit status.
int run_executable(const BuiltProgram& program, int argc, char** argv);

}  // namespace heddle
