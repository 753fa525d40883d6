#pragma once

// Calls functions through the public API on the interpreter, the simulator and the GPU.

#include <gtest/gtest.h>

#include <cstdint>
#include <numeric>
#include <string>
#include <vector>

#include "heddle/jit.hpp"

namespace heddle::test {

using Floats = std::vector<float>;

/// `cudaStreamPerThread`: on a GPU, another stream in each thread.
inline Stream thread_stream() { return reinterpret_cast<Stream>(std::uintptr_t{2}); }

inline Floats counting(std::size_t count, float first = 0) {
  Floats values(count);
  std::iota(values.begin(), values.end(), first);
  return values;
}

/// Whether `action` throws an Error that contains `text`.
template <class Action>
testing::AssertionResult fails_with(const std::string& text, Action action) {
  try {
    action();
  } catch (const Error& error) {
    if (std::string(error.what()).find(text) != std::string::npos)
      return testing::AssertionSuccess();
    return testing::AssertionFailure() << "the error is: " << error.what();
  }
  return testing::AssertionFailure() << "there is no error";
}

#define EXPECT_ERROR(text, ...) EXPECT_TRUE(::heddle::test::fails_with(text, [&] { __VA_ARGS__; }))

inline bool has_gpu() { return jit("fn f(x: f32) = x;").target().kind == Target::Kind::gpu; }

/// The parameter is "cpu", "sim" or "gpu".
class JitTest : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    if (GetParam() == "gpu" && !has_gpu()) GTEST_SKIP() << "there is no GPU";
  }

  static Target target() {
    if (GetParam() == "cpu") return Target::cpu();
    return GetParam() == "sim" ? Target::simulator() : Target::gpu();
  }

  static Function compile(std::string_view source) { return jit(source, {.target = target()}); }

  template <class T = float>
  static Array<T> array_of(const std::vector<T>& values, Memory memory = Memory::device) {
    Array<T> array({values.size()}, memory, target());
    array.copy_from(values);
    return array;
  }

  /// Of an Array in device memory, which on the interpreter is host memory.
  static View<float> view(float* data, const Extents& extents, std::size_t pitch = 0) {
    return GetParam() == "cpu" ? host_view(data, extents, pitch)
                               : device_view(data, extents, pitch);
  }
};

inline std::string name_of_target(const testing::TestParamInfo<std::string>& info) {
  return info.param;
}

}  // namespace heddle::test
