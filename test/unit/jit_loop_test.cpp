// Long host loops, which replay as graphs. The expected values come from the same loops in C++.

#include <thread>

#include "jit_fixture.hpp"

namespace heddle::test {
namespace {

using Words = std::vector<std::uint32_t>;

constexpr std::size_t kLength = 37;
constexpr const char* kShift = R"(
  fn f(x: u32[n], steps: i32, gain: u32) -> (u: u32[n]) {
    u = x;
    for t < steps { u[i] = gain * u.wrap[i + 1] + u32(t); }
  })";

Words words_from(std::uint32_t first) {
  Words words(kLength);
  std::iota(words.begin(), words.end(), first);
  return words;
}

Words shifted(const Words& words, std::uint32_t gain, std::uint32_t offset) {
  Words next(words.size());
  for (std::size_t i = 0; i < words.size(); ++i)
    next[i] = gain * words[(i + 1) % words.size()] + offset;
  return next;
}

Words after_shifts(Words words, int steps, std::uint32_t gain) {
  for (int t = 0; t < steps; ++t) words = shifted(words, gain, t);
  return words;
}

using Loops = JitTest;
INSTANTIATE_TEST_SUITE_P(On, Loops, testing::Values("sim", "gpu"), name_of_target);

TEST_P(Loops, FollowTheIndexAndEachCallsArguments) {
  for (const bool replays : {true, false}) {
    const Function shift = jit(kShift, {.target = target(), .replay_loops = replays});
    std::uint32_t gain = 1;
    for (const int steps : {0, 1, 36, 37, 72, 73, 301, 36, 300}) {
      gain += 2;
      Words u(kLength);
      shift(words_from(steps), steps, gain, u);
      EXPECT_EQ(u, after_shifts(words_from(steps), steps, gain)) << steps << " steps";
    }
  }
}

TEST_P(Loops, RotateMoreBuffersThanARoundRestores) {
  const Function rotate = compile(R"(
    fn f(x: u32[n], steps: i32) -> (a: u32[n]) {
      a = x;
      var (b, c, d) = (x + 1, x + 2, x + 3);
      for t < steps {
        let next[i < n] = 3 * a.wrap[i + 1] + d[i];
        (a, b, c, d) = (b, c, d, next);
      }
    })");
  constexpr int kSteps = 250;
  std::vector<Words> history = {words_from(0), words_from(1), words_from(2), words_from(3)};
  for (int t = 0; t < kSteps; ++t) {
    Words next = shifted(history[t], 3, 0);
    for (std::size_t i = 0; i < kLength; ++i) next[i] += history.back()[i];
    history.push_back(next);
  }
  Words a(kLength);
  rotate(words_from(0), kSteps, a);
  EXPECT_EQ(a, history[kSteps]);
}

TEST_P(Loops, NestBranchAndBreak) {
  const Function nested = compile(R"(
    fn f(x: u32[n]) -> (u: u32[n]) {
      u = x;
      for round < 100 {
        for t < round % 5 { u[i] = 3 * u.wrap[i + 1] + u32(t); }
        if round == 90 { break; }
        if round % 3 == 0 { u[i] = 5 * u.wrap[i + 1] + u32(round); }
      }
    })");
  Words expected = words_from(0);
  for (int round = 0; round < 90; ++round) {
    expected = after_shifts(expected, round % 5, 3);
    if (round % 3 == 0) expected = shifted(expected, 5, round);
  }
  for (int call = 0; call < 3; ++call) {
    Words u(kLength);
    nested(words_from(0), u);
    EXPECT_EQ(u, expected);
  }
}

TEST_P(Loops, ChangeTheirGrids) {
  const Function grow = compile(R"(
    fn f(x: u32[n]) -> (u: u32[n]) {
      u = x;
      for t < 150 { u[i < min(100 * t + 1, n)] += 1; }
    })");
  Words u(15'000);
  grow(Words(u.size()), u);
  for (std::size_t i = 0; i < u.size(); ++i) ASSERT_EQ(u[i], 150 - (i + 99) / 100) << i;
}

TEST_P(Loops, ClearAScansRecordsInEachReplay) {
  const Function integrate = compile(R"(
    fn f(x: u32[n], steps: i32) -> (u: u32[n]) {
      u = x;
      for t < steps { u[i] = u32(sum(u[j] for j <= i)); }
    })");
  constexpr int kSteps = 75;
  Words expected(20'001, 1);
  Words u(expected.size());
  integrate(expected, kSteps, u);
  for (int t = 0; t < kSteps; ++t)
    std::partial_sum(expected.begin(), expected.end(), expected.begin());
  EXPECT_TRUE(u == expected);
}

TEST_P(Loops, ReportAKernelsFaultBeforeALaterOneOfTheHost) {
  const Function look_up = compile(R"(
    fn f(x: u32[n], table: u32[m], steps: i32) -> (u: u32[n]) {
      u = x;
      for t < steps {
        assert t < 102;
        u[i] = table[u.wrap[i + 1] + 1];
      }
    })");
  Words table(200);
  std::iota(table.begin(), table.end(), 0);
  Words u(kLength);
  EXPECT_ERROR("<source>:6:", look_up(Words(kLength, 100), table, 200, u));
  EXPECT_ERROR("<source>:5:", look_up(Words(kLength, 0), table, 200, u));
  look_up(Words(kLength, 0), table, 100, u);
  EXPECT_EQ(u, Words(kLength, 100));
}

TEST_P(Loops, RunOnSeveralThreadsWithoutWaitingBetweenCalls) {
  const Function shift = compile(kShift).on(thread_stream());
  const auto work = [&](std::uint32_t gain) {
    Array<std::uint32_t> u = array_of(words_from(gain));
    check(nullptr, target());
    Words expected = words_from(gain);
    for (int call = 0; call < 4; ++call) {
      shift(u, 120, gain, u);
      expected = after_shifts(expected, 120, gain);
    }
    EXPECT_EQ(u.to_vector(thread_stream()), expected);
  };
  std::vector<std::jthread> threads;
  for (const std::uint32_t gain : {3, 5, 7, 9}) threads.emplace_back(work, gain);
}

}  // namespace
}  // namespace heddle::test
