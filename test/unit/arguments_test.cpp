#include "values/arguments.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <set>

#include "throws_error.hpp"
#include "values/convert.hpp"
#include "values/generate.hpp"
#include "values/literal.hpp"
#include "values/print.hpp"

namespace heddle {
namespace {

constexpr Error::Kind kProgram = Error::Kind::program;
constexpr Error::Kind kUsage = Error::Kind::usage;

Extent bare(const std::string& name, int size) {
  return {name, size, [size](const Sizes& sizes) { return sizes[size]; }};
}

/// fn saxpy(alpha: f32 = 0.5, left: f32[n], right: u8[n])
Signature saxpy() {
  return {.name = "saxpy",
          .sizes = {"n"},
          .parameters = {{.name = "alpha", .default_value = Scalar{.real = 0.5}},
                         {.name = "left", .shape = {bare("n", 0)}},
                         {.name = "right", .type = DType::u8, .shape = {bare("n", 0)}}}};
}

/// fn rows(n: size = 2, start: i32[n + 1], value: f32[n])
Signature rows() {
  const Extent one_more = {"n + 1", std::nullopt, [](const Sizes& sizes) { return sizes[0] + 1; }};
  return {.name = "rows",
          .sizes = {"n"},
          .parameters = {
              {.name = "n", .type = DType::i64, .size = 0, .default_value = Scalar{.integer = 2}},
              {.name = "start", .type = DType::i32, .shape = {one_more}},
              {.name = "value", .shape = {bare("n", 0)}}}};
}

std::string bound(const Signature& signature, const std::vector<std::string>& values,
                  const std::vector<std::string>& sizes = {}) {
  std::string text;
  for (const HostArray& value : bind_arguments(signature, {values, sizes}).values) {
    text += (text.empty() ? "" : " ") + format_array(value);
  }
  return text;
}

std::function<void()> binding(const Signature& signature, const std::vector<std::string>& values,
                              const std::vector<std::string>& sizes = {}) {
  return [=] { bound(signature, values, sizes); };
}

TEST(Arguments, AListGivesItsSizeToAFill) {
  EXPECT_EQ(bound(saxpy(), {"right=7", "left=[1, -2.5, inf]"}), "0.5 [1, -2.5, inf] [7, 7, 7]");
  EXPECT_EQ(bound(saxpy(), {"alpha=2", "left=1", "right=true"}, {"n=2"}), "2 [1, 1] [1, 1]");
  EXPECT_EQ(bound(saxpy(), {"left=[]", "right=random"}), "0.5 [] []");
}

TEST(Arguments, ASizeParameterComesFromAnywhereBeforeItsDefault) {
  EXPECT_EQ(bound(rows(), {"start=0", "value=9"}), "2 [0, 0, 0] [9, 9]");
  EXPECT_EQ(bound(rows(), {"start=0", "value=9", "n=1"}), "1 [0, 0] [9]");
  EXPECT_EQ(bound(rows(), {"start=0", "value=9"}, {"n=1"}), "1 [0, 0] [9]");
  EXPECT_EQ(bound(rows(), {"start=0", "value=[9]"}), "1 [0, 0] [9]");
}

TEST(Arguments, DisagreeingExtentsNameBothSides) {
  EXPECT_TRUE(throws_error(binding(saxpy(), {"left=[1,2]", "right=[1,2,3]"}), kProgram,
                           {"2 in 'left'", "3 in 'right'"}));
  EXPECT_TRUE(throws_error(binding(saxpy(), {"left=[1,2]", "right=0"}, {"n=5"}), kProgram,
                           {"5 from --size", "2 in 'left'"}));
  EXPECT_TRUE(throws_error(binding(rows(), {"start=[0,1,2]", "value=[9]"}), kProgram,
                           {"'start'", "i32[n + 1]", "[3], not [2]", "1 in 'value'"}));
  EXPECT_TRUE(throws_error(binding(saxpy(), {"left=[[1]]", "right=0"}), kProgram,
                           {"f32[n]", "shape [1, 1]"}));
}

TEST(Arguments, WrongNamesAreUsageErrors) {
  EXPECT_TRUE(throws_error(binding(saxpy(), {"lfet=1"}), kUsage, {"did you mean 'left'"}));
  EXPECT_TRUE(throws_error(binding(saxpy(), {"q=1"}), kUsage, {"'alpha', 'left', 'right'"}));
  EXPECT_TRUE(throws_error(binding(saxpy(), {"n=1"}), kUsage, {"--size n=1"}));
  EXPECT_TRUE(throws_error(binding(saxpy(), {"left"}), kUsage, {"NAME=VALUE"}));
  EXPECT_TRUE(throws_error(binding(saxpy(), {"left=1", "left=2"}), kUsage, {"twice"}));
  EXPECT_TRUE(throws_error(binding(saxpy(), {"left=1"}), kUsage, {"'right' (u8[n])"}));
  EXPECT_TRUE(throws_error(binding(saxpy(), {"left=1", "right=1"}), kUsage, {"--size n=N"}));
}

TEST(Arguments, SizesStayInRange) {
  for (const char* size : {"n=-1", "n=1.5", "n=281474976710657", "n=many"}) {
    EXPECT_TRUE(throws_error(binding(saxpy(), {"left=1", "right=1"}, {size}), kUsage, {"2^48"}));
  }
  EXPECT_TRUE(throws_error(binding(rows(), {"start=0", "value=0", "n=-1"}), kProgram, {"2^48"}));
}

TEST(Arguments, AValueMustFit) {
  EXPECT_TRUE(throws_error(binding(saxpy(), {"left=0", "right=[255,256,-1]"}), kProgram,
                           {"right[1] is 256", "u8"}));
  EXPECT_TRUE(throws_error(binding(saxpy(), {"left=1e39", "right=[1]"}), kProgram, {"1e39"}));
  EXPECT_TRUE(throws_error(binding(saxpy(), {"left=a.jpg", "right=[1]"}), kProgram, {".png"}));
}

TEST(Literal, IsRectangularAndComplete) {
  EXPECT_EQ(parse_literal("[ [1,2,3], [4,5,6,] ]", DType::i8, "x").shape(), (Shape{2, 3}));
  EXPECT_EQ(parse_literal("[[],[]]", DType::i8, "x").shape(), (Shape{2, 0}));
  for (const char* text : {"[[1,2],[3]]", "[[1],2]", "[1,[2]]", "[[],[[]]]", "[[],1]", "[1,2",
                           "[1 2]", "[1]]", "[,]", "[a]", "[[[[[[[[[1]]]]]]]]]"}) {
    EXPECT_TRUE(throws_error([&] { parse_literal(text, DType::i8, "x"); }, kProgram, {"'x'"}))
        << text;
  }
}

std::string converted(const char* literal, DType from, DType to) {
  try {
    return format_array(convert(parse_literal(literal, from, "x"), to, "x"));
  } catch (const Error& error) {
    const std::string text = error.what();
    return text.substr(0, text.find(" is "));
  }
}

TEST(Convert, KeepsEveryValueOrNamesTheFirstThatIsLost) {
  EXPECT_EQ(converted("[-128, 127, -0.0]", DType::f64, DType::i8), "[-128, 127, 0]");
  EXPECT_EQ(converted("[0.1, inf, 1e-60]", DType::f64, DType::f32), "[0.1, inf, 0]");
  EXPECT_EQ(converted("[0x8000000000000000]", DType::f64, DType::u64), "[9223372036854775808]");
  EXPECT_EQ(converted("[0x8000000000000000]", DType::f64, DType::i64), "x[0]");
  EXPECT_EQ(converted("[0x8000000000000000]", DType::u64, DType::i64), "x[0]");
  EXPECT_EQ(converted("[[1, 2], [2.5, nan]]", DType::f32, DType::i32), "x[1, 0]");
  EXPECT_EQ(converted("[1, nan]", DType::f32, DType::i32), "x[1]");
  EXPECT_EQ(converted("[0, -1]", DType::i64, DType::u64), "x[1]");
  EXPECT_EQ(converted("[0, 1, 2]", DType::u8, DType::boolean), "x[2]");
  EXPECT_EQ(converted("[65504, 65520]", DType::i32, DType::f16), "x[1]");
}

std::set<double> drawn(DType type) {
  const HostArray array = random_array(type, {20000}, 0, "x");
  std::set<double> values;
  for (std::int64_t at = 0; at < array.count(); ++at) values.insert(to_double(type, array.get(at)));
  return values;
}

TEST(Random, CoversItsRange) {
  for (const DType type : {DType::f16, DType::bf16, DType::f32, DType::f64}) {
    const std::set<double> values = drawn(type);
    EXPECT_NEAR(*values.begin(), 0.005, 0.005);
    EXPECT_GT(*values.rbegin(), 0.99);
    EXPECT_LT(*values.rbegin(), 1);
  }
  for (const auto& [type, count] : {std::pair{DType::boolean, 2U},
                                    {DType::i8, 128U},
                                    {DType::u8, 256U},
                                    {DType::i16, 256U},
                                    {DType::i32, 256U},
                                    {DType::u64, 256U}}) {
    const std::set<double> values = drawn(type);
    EXPECT_EQ(values.size(), count);
    EXPECT_EQ(*values.rbegin(), count - 1);
  }
}

TEST(Random, DependsOnTheSeedAndTheName) {
  const auto draw = [](std::uint64_t seed, const char* name) {
    return format_array(random_array(DType::f32, {4}, seed, name));
  };
  EXPECT_EQ(draw(1, "x"), draw(1, "x"));
  EXPECT_NE(draw(1, "x"), draw(2, "x"));
  EXPECT_NE(draw(1, "x"), draw(1, "y"));
}

}  // namespace
}  // namespace heddle
