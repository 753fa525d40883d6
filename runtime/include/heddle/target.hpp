#pragma once

namespace heddle {

/// A `cudaStream_t`. Null is the default stream.
using Stream = void*;

/// Where calls run and arrays live. By default that is GPU 0, or the interpreter without a GPU.
struct Target {
  enum class Kind { automatic, gpu, cpu, simulator };

  Kind kind = Kind::automatic;
  int ordinal = 0;

  /// Never falls back: using a GPU that is not there is an Error.
  static Target gpu(int ordinal = 0) { return {Kind::gpu, ordinal}; }
  /// The interpreter.
  static Target cpu() { return {Kind::cpu, 0}; }
  /// Runs the generated kernels on the CPU, for tests.
  static Target simulator() { return {Kind::simulator, 0}; }
};

/// Waits for the stream, and throws the first fault of the asynchronous calls on it.
void check(Stream stream = nullptr, Target target = {});

}  // namespace heddle
