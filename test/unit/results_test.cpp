#include <gtest/gtest.h>

#include "files/scalar_text.hpp"
#include "values/compare.hpp"
#include "values/literal.hpp"
#include "values/print.hpp"

namespace heddle {
namespace {

std::string reprinted(DType type, const char* literal) {
  return format_array(parse_literal(literal, type, "x"));
}

HostArray counting(const Shape& shape) {
  HostArray array(DType::i32, shape);
  for (std::int64_t at = 0; at < array.count(); ++at) array.set(at, {.integer = at});
  return array;
}

TEST(Print, UsesTheShortestTextForTheType) {
  EXPECT_EQ(reprinted(DType::f32, "[30.0, 0.1, -0.0, 1e-20, -nan, -Inf, 268435456, 1e30]"),
            "[30, 0.1, -0, 1e-20, nan, -inf, 268435456, 1e+30]");
  EXPECT_EQ(reprinted(DType::f64, "3.14159265358979323"), "3.141592653589793");
  EXPECT_EQ(reprinted(DType::f32, "3.14159265358979323"), "3.1415927");
  EXPECT_EQ(reprinted(DType::f16, "[3.14159, 0.1, 65504, 6e-8]"), "[3.14, 0.1, 65504, 6e-08]");
  EXPECT_EQ(reprinted(DType::u64, "0xffffffffffffffff"), "18446744073709551615");
  EXPECT_EQ(reprinted(DType::boolean, "[[1, 0], [FALSE, True]]"), "[[true, false], [false, true]]");
}

TEST(Print, AbridgesOnlyLargeArrays) {
  EXPECT_EQ(format_array(counting({1000})).find("..."), std::string::npos);
  EXPECT_EQ(format_array(counting({1001})), "[0, 1, 2, ..., 998, 999, 1000] (i32[1001])");
  EXPECT_EQ(
      format_array(counting({2, 600})),
      "[[0, 1, 2, ..., 597, 598, 599], [600, 601, 602, ..., 1197, 1198, 1199]] (i32[2, 600])");
  EXPECT_EQ(format_array(counting({2, 0})), "[[], []]");
  EXPECT_EQ(format_array(counting({1 << 30, 0})),
            "[[], [], [], ..., [], [], []] (i32[1073741824, 0])");
  EXPECT_EQ(format_array_as_json(counting({1001})).find("..."), std::string::npos);
}

TEST(ScalarText, RefusesWhatIsNotQuiteANumber) {
  for (const char* text : {"", "-", ".", "e5", "1e", "--1", "+-1", "1.2.3", "0x", "1f", "-true"}) {
    EXPECT_FALSE(is_scalar_text(text)) << text;
    EXPECT_FALSE(parse_scalar(DType::f32, text)) << text;
    EXPECT_FALSE(parse_scalar(DType::i32, text)) << text;
  }
  EXPECT_FALSE(parse_scalar(DType::i64, "1.00000000000000000001"));
  EXPECT_FALSE(parse_scalar(DType::f64, "1e99999999999999999999"));
  EXPECT_EQ(reprinted(DType::f64, "1e-99999999999999999999"), "0");
}

Comparison compared(DType type, const char* actual, const char* expected) {
  return compare("y", parse_literal(actual, type, "y"), parse_literal(expected, type, "y"));
}

TEST(Compare, IntegersAreExact) {
  EXPECT_TRUE(compared(DType::i64, "[1, -2]", "[1, -2]").agrees);
  EXPECT_FALSE(compared(DType::i64, "9007199254740993", "9007199254740992").agrees);
  EXPECT_FALSE(compared(DType::boolean, "true", "false").agrees);
}

TEST(Compare, SpecialFloatsMatchOnlyThemselves) {
  EXPECT_TRUE(compared(DType::f32, "[nan, inf, -0.0]", "[nan, inf, 0]").agrees);
  EXPECT_FALSE(compared(DType::f32, "nan", "1").agrees);
  EXPECT_FALSE(compared(DType::f32, "1", "nan").agrees);
  EXPECT_FALSE(compared(DType::f32, "-inf", "inf").agrees);
  EXPECT_FALSE(compared(DType::f32, "3e38", "inf").agrees);
}

TEST(Compare, ToleranceFollowsTheTypeAndTheScale) {
  EXPECT_TRUE(compared(DType::f32, "1.00001", "1").agrees);
  EXPECT_FALSE(compared(DType::f64, "1.00001", "1").agrees);
  EXPECT_FALSE(compared(DType::f32, "2e-20", "1e-20").agrees);
  EXPECT_TRUE(compared(DType::f32, "[100, 100, 0.001]", "[100, 100, 0]").agrees);
  EXPECT_FALSE(compared(DType::f32, "[1, 1, 2, 1e30]", "[1, 1, 1, 1e30]").agrees);
}

TEST(Compare, ReportsTheLargestError) {
  EXPECT_EQ(compared(DType::f32, "[[2, 2.5], [3, 2]]", "[[2, 2], [2, 2]]").report,
            "y differs in 2 of 4 elements: largest error 0.5 (tolerance 0.0001) at y[1, 0], "
            "which is 3, expected 2");
  const Comparison shorter = compared(DType::f32, "[1]", "[1, 2]");
  EXPECT_FALSE(shorter.agrees);
  EXPECT_EQ(shorter.report, "y differs: it is f32[1], expected f32[2]");
}

}  // namespace
}  // namespace heddle
