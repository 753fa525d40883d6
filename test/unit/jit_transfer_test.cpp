// Large host data: through pinned chunks, and in slices of rows.

#include <cstdlib>
#include <span>

#include "jit_fixture.hpp"

namespace heddle::test {
namespace {

using Longs = std::vector<std::int64_t>;

/// Two arrays of `kLong` do not fit, so the simulator can run such a call only in slices.
[[maybe_unused]] const int kSetSimulatorMemory = setenv("HEDDLE_SIM_MEMORY", "136000000", 1);
constexpr std::int64_t kLong = 8'600'003;

Longs multiples(std::int64_t count, std::int64_t factor) {
  Longs values(count);
  std::int64_t* next = values.data();
  for (std::int64_t i = 0; i < count; ++i) *next++ = factor * i;
  return values;
}

using Transfers = JitTest;
INSTANTIATE_TEST_SUITE_P(On, Transfers, testing::Values("sim", "gpu"), name_of_target);

TEST_P(Transfers, KeepEveryByteInOrder) {
  // Each direction meets the other's small-copy path, so that two mistakes cannot cancel.
  const Function sample = compile("fn f(x: i64[n]) -> (y: i64[n / 997]) { y[i] = x[997 * i]; }");
  const Function fill = compile("fn f(n: size) -> (y: i64[n]) { y[i] = 3 * i; }");
  constexpr std::int64_t kCount = 3'300'001;
  const Longs values = multiples(kCount, 3);
  Longs samples(kCount / 997);
  sample(values, samples);
  EXPECT_TRUE(samples == multiples(kCount / 997, 3 * std::int64_t{997}));
  Longs filled(kCount);
  fill(kCount, filled);
  EXPECT_TRUE(filled == values);
  EXPECT_TRUE(array_of(values).to_vector() == values);
}

TEST_P(Transfers, SliceAMapWithOneVariant) {
  const Function add = compile("fn f(a: i64, x: i64[n], y: i64[n]) = a * x + y;");
  const Longs x = multiples(kLong, 1);
  Array<std::int64_t> y({kLong}, Memory::pinned, target());
  y.copy_from(multiples(kLong, 5));
  Longs z(kLong + 1, -1);
  add.on(thread_stream())(2, x, y, std::span(z).first(kLong));
  EXPECT_EQ(z.back(), -1);
  z.pop_back();
  EXPECT_TRUE(z == multiples(kLong, 7));
  EXPECT_EQ(add.variant_count(), 1);
}

TEST_P(Transfers, SliceRowsThatShareAParameter) {
  const Function weigh = compile(R"(
    fn f(x: i64[h, w], weights: i64[w]) -> (total: i64[h], first: i64[h]) {
      let weighed[i < h, j < w] = x[i, j] * weights[j];
      total[i] = sum(weighed[i, j] for j < w);
      first[i] = x[i, 0];
    })");
  constexpr std::int64_t kWidth = 7;
  constexpr std::int64_t kHeight = 2'000'001;
  const Longs x = multiples(kHeight * kWidth, 1);
  Longs total(kHeight);
  Longs first(kHeight);
  weigh(host_view(x.data(), {kHeight, kWidth}), Longs{1, 2, 0, 0, 0, 2, -2}, total, first);
  EXPECT_TRUE(total == multiples(kHeight, 3 * kWidth));
  EXPECT_TRUE(first == multiples(kHeight, kWidth));
}

TEST_P(Transfers, SliceLongScansWithRecordsOfTheirOwn) {
  const Function scan =
      compile("fn f(x: i64[h, w]) -> (y: i64[h, w]) { y[i, j] = sum(x[i, k] for k < j); }");
  constexpr std::int64_t kHeight = 35;
  constexpr std::int64_t kWidth = 250'001;
  Longs x;
  Longs expected;
  for (std::int64_t row = 1; row <= kHeight; ++row) {
    x.insert(x.end(), kWidth, row);
    const Longs totals = multiples(kWidth, row);
    expected.insert(expected.end(), totals.begin(), totals.end());
  }
  Longs y(x.size());
  scan(host_view(x.data(), {kHeight, kWidth}), host_view(y.data(), {kHeight, kWidth}));
  EXPECT_TRUE(y == expected);
}

TEST_P(Transfers, NameTheRightIndexOfAFaultInASlice) {
  const Function gather =
      compile("fn f(table: i64[m], at: i64[n]) -> (y: i64[n]) {\n y[i] = table[at[i]];\n}");
  const Longs table = {5, 6, 7};
  Longs at(kLong, 1);
  Longs y(kLong);
  at[1'500'000] = 12345;
  EXPECT_ERROR("index 12345", gather(table, at, y));
  at[1'500'000] = 1;
  gather(table, at, y);
  EXPECT_TRUE(y == Longs(kLong, 6));
}

TEST(Slices, AreNotTakenOfRowsThatDependOnTheirPlace) {
  const Longs x(kLong);
  Longs y(kLong);
  for (const std::string definition :
       {"y[i] = x[i] + i;", "y[i] = x[i] + n;", "y[i] = x.clamp[i + 1];", "y[i] = x[x[i]];",
        "y[i] = x[i] - x[0];", "y[i] = x[i] - sum(x);", "y[i] = sum(x[j] for j <= i);",
        "y[i] = print(\"x\", x[i]);", "assert n > 5; y = x + 1;",
        "y = x; y[x[i]] += 1 for i < n;"}) {
    const Function f = jit("fn f(x: i64[n]) -> (y: i64[n]) { " + definition + " }",
                           {.target = Target::simulator()});
    EXPECT_ERROR("out of memory", f(x, y)) << definition;
  }
}

TEST(Slices, AreNotTakenOfAResultThatOverlapsAParameter) {
  Longs x(kLong + 1);
  const Function f = jit("fn f(x: i64[n]) = x + 1;", {.target = Target::simulator()});
  EXPECT_ERROR("out of memory", f(std::span(x).first(kLong), std::span(x).last(kLong)));
}

TEST(Scratch, RunsOutInTheMiddleOfACallAndComesBack) {
  const Function f = jit(R"(
    fn f(x: i64[2], n: size) -> (y: i64[2]) {
      var wide[i < n] = x[i % 2];
      for t < 2 { wide[i] += wide.wrap[i + 1]; }
      y[i] = wide[i];
    })",
                         {.target = Target::simulator()});
  Longs y(2);
  EXPECT_ERROR("160000000 bytes wanted, 135999", f(Longs{1, 2}, 20'000'000, y));
  f(Longs{1, 2}, 4, y);
  EXPECT_EQ(y, (Longs{6, 6}));
  EXPECT_NO_THROW(Array<char>({136'000'000}, Memory::device, Target::simulator()));
}

}  // namespace
}  // namespace heddle::test
