// The front end and the interpreter, where processors differ: the sign of `char`, casts out of
// range, division, shifts and NaN. `tools/dev arm-test` also runs this on aarch64.

#include <gtest/gtest.h>

#include <cmath>
#include <cstdint>
#include <cstring>
#include <limits>
#include <string>
#include <vector>

#include "examples.hpp"
#include "heddle/error.hpp"
#include "jit/program.hpp"

namespace heddle {
namespace {

using Floats = std::vector<float>;
using Integers = std::vector<std::int32_t>;

constexpr float kNan = std::numeric_limits<float>::quiet_NaN();
constexpr std::int32_t kLeast = std::numeric_limits<std::int32_t>::min();
constexpr std::int32_t kMost = std::numeric_limits<std::int32_t>::max();

/// Interprets a function of one vector, and gives the elements of its first result.
template <class Result, class Parameter>
std::vector<Result> interpret(const std::string& source, const std::vector<Parameter>& values) {
  const Program program = Program::from_text("test.hd", source, {});
  const auto count = static_cast<std::int64_t>(values.size());
  HostArray given(program.signature().parameters[0].type, {count});
  std::memcpy(given.data(), values.data(), given.byte_count());
  const HostArray found = program.interpret({given}, {count}).front();
  std::vector<Result> results(found.byte_count() / sizeof(Result));
  std::memcpy(results.data(), found.data(), found.byte_count());
  return results;
}

std::string error_of(const std::string& source) {
  try {
    interpret<std::int32_t>(source, Integers{1, 7});
  } catch (const Error& error) {
    return error.what();
  }
  return "no error";
}

TEST(FrontEnd, AcceptsEveryExample) {
  int count = 0;
  for (const auto& [name, file] : example_files()) {
    if (imports_header(file)) continue;
    EXPECT_EQ(check_file(file, {}), "") << name;
    ++count;
  }
  EXPECT_GT(count, 30);
}

TEST(FrontEnd, CountsColumnsInCharacters) {
  const std::string error = error_of("\xef\xbb\xbf/* \xc3\xa9 */ fn f(x: i32[n]) = lost;");
  EXPECT_TRUE(error.starts_with("test.hd:1:27: error:")) << error;
}

TEST(FrontEnd, FoldsAsTheInterpreterComputes) {
  const std::string source = "fn f(x: i32[n]) = x + 100 * (-9 / 4) + 10 * (-9 % 4);";
  EXPECT_EQ(interpret<std::int32_t>(source, Integers{0}), Integers{-270});
}

TEST(Interpreter, DividesByAnything) {
  const Integers divisors = {4, -4, 0};
  EXPECT_EQ(interpret<std::int32_t>("fn f(x: i32[n]) = -9 / x;", divisors), (Integers{-3, 2, 0}));
  EXPECT_EQ(interpret<std::int32_t>("fn f(x: i32[n]) = 9 % x;", Integers{-4}), Integers{-3});
  EXPECT_EQ(interpret<std::int32_t>("fn f(x: i32[n]) = x[0] / x;", Integers{kLeast, -1}),
            (Integers{1, kLeast}));
}

TEST(Interpreter, SaturatesCastsOfFloats) {
  const Floats values = {-3, 300, kNan, 1e30F, -1e30F};
  EXPECT_EQ(interpret<std::uint8_t>("fn f(x: f32[n]) = u8(x);", values),
            (std::vector<std::uint8_t>{0, 255, 0, 255, 0}));
  EXPECT_EQ(interpret<std::int32_t>("fn f(x: f32[n]) = i32(x);", values),
            (Integers{-3, 300, 0, kMost, kLeast}));
}

TEST(Interpreter, KeepsTheSignOfBytes) {
  EXPECT_EQ(interpret<std::int32_t>("fn f(x: i8[n]) = i32(x) >> 1;",
                                    std::vector<std::int8_t>{-128, -1, 127}),
            (Integers{-64, -1, 63}));
}

TEST(Interpreter, RoundsToTheEvenHalf) {
  EXPECT_EQ(interpret<std::uint16_t>("fn f(x: f32[n]) = f16(x);", Floats{2049, 2051, 1e6F, -0.0F}),
            (std::vector<std::uint16_t>{0x6800, 0x6802, 0x7c00, 0x8000}));
}

TEST(Interpreter, CarriesNanThroughAReduction) {
  const Floats values = {2, kNan, 9};
  EXPECT_TRUE(std::isnan(interpret<float>("fn f(x: f32[n]) = max(x);", values).front()));
  EXPECT_EQ(interpret<std::int32_t>("fn f(x: f32[n]) = i32(argmax(x));", values), Integers{1});
}

TEST(Interpreter, RunsALoopOfStencils) {
  const std::string source = R"(
    fn f(x: i32[n]) -> (u: i32[n]) {
      u = x;
      for t < 4 { u[i] = u[i] + u.zero[i - 1]; }
    })";
  EXPECT_EQ(interpret<std::int32_t>(source, Integers{1, 0, 0, 0, 0}), (Integers{1, 4, 6, 4, 1}));
}

TEST(Interpreter, NamesAnIndexThatIsOutOfBounds) {
  const std::string error = error_of("fn f(x: i32[n]) -> (y: i32[n]) { y[i] = x[x[i]]; }");
  EXPECT_NE(error.find("index 7"), std::string::npos) << error;
}

}  // namespace
}  // namespace heddle
