#pragma once

#include <memory>
#include <vector>

#include "jit/program.hpp"

namespace heddle {

class CompiledProgram;
struct DeviceArguments;

enum class SizePolicy {
  specialized,  ///< The kernels are compiled for sizes like the call's.
  symbolic,     ///< They are those that `emit` writes when it is given no size.
};

struct ResidentOptions {
  SizePolicy size_policy = SizePolicy::specialized;
  bool line_info = false;     ///< Profilers name the source's lines.
  bool replays_loops = true;  ///< Long loops run as graphs.
};

/// For a call with these sizes, whose arrays start on 16 bytes.
CompiledProgram compile_for_call(const Program& program, const DeviceLimits& target,
                                 const Sizes& sizes, const ResidentOptions& options);

/// A call's arguments on the device, and room for its results. Any plan of the program can use
/// them.
class ResidentArguments {
 public:
  /// Uploads. `arguments` match the signature in count, type and shape.
  ResidentArguments(const Program& program, Device& device, const std::vector<HostArray>& arguments,
                    const Sizes& sizes);
  ~ResidentArguments();

  /// It has no fault record.
  const DeviceArguments& on_device() const;
  std::vector<HostArray> download_results();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// A program compiled for one set of arguments, which stay on the device between launches.
class ResidentCall {
 public:
  /// Compiles and uploads. `arguments` match the signature in count, type and shape.
  ResidentCall(const Program& program, Device& device, const std::vector<HostArray>& arguments,
               const Sizes& sizes, const ResidentOptions& options = {});
  ~ResidentCall();

  /// Enqueues one whole call on the default stream.
  void launch();
  /// Waits, throws if a kernel found a fault, and downloads the results.
  std::vector<HostArray> results();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace heddle
