// The tuner's search, on the simulator, with times that the tests make up.

#include "tune/tune.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <map>

#include "toolchain/files.hpp"
#include "tune/launch_moves.hpp"
#include "tune/neighbours.hpp"
#include "tune/result_check.hpp"

namespace heddle::test {
namespace {

constexpr const char* kDefault = "schedule twice {\n}\n";
constexpr std::int64_t kLength = 1000;

bool has(const std::string& text, const std::string& part) {
  return text.find(part) != std::string::npos;
}

class Search : public testing::Test {
 protected:
  /// Gives a call's time from its schedule, and from how often that has been timed before.
  using Cost = std::function<double(const std::string& schedule, int earlier)>;

  Search() {
    toolchain::write_file(file_, R"(
      fn twice(x: f32[n]) -> (y: f32[n]) { y = 2 * x; }
      schedule twice { launch y block(64) items(2) run(1); })");
    HostArray x(DType::f32, {kLength});
    for (std::int64_t at = 0; at < kLength; ++at) x.set(at, {.real = static_cast<double>(at)});
    resident_.emplace(Program::from_file(file_, {}), *device_, std::vector{x}, Sizes{kLength});
  }

  tune::Outcome search(int candidates, const Cost& cost, const SourceOptions& source = {}) {
    const auto timer = [&](const std::string& schedule, int calls, const auto& enqueue) {
      enqueue();
      return calls * cost(schedule, timings_[schedule]++);
    };
    return tune::tune(
        file_, source, *device_, resident_->on_device(),
        {.budget_seconds = 1e9, .most_candidates = candidates, .jobs = 1, .timer = timer});
  }

  float* y() const { return static_cast<float*>(resident_->on_device().results[0]); }

  toolchain::TemporaryFolder folder_;
  std::filesystem::path file_ = folder_.path() / "twice.hd";
  std::unique_ptr<Device> device_ = open_simulator();
  std::optional<ResidentArguments> resident_;
  std::map<std::string, int> timings_;
};

TEST_F(Search, FollowsGainsOverSeveralMoves) {
  const tune::Outcome outcome = search(4, [](const std::string& schedule, int) {
    if (has(schedule, "items(i: 8)")) return 5.0;
    return has(schedule, "items(i: 4)") ? 7.0 : 10.0;
  });
  EXPECT_EQ(outcome.schedule,
            "schedule twice {\n  launch y block(i: 64) items(i: 8) run(i: 1);\n}\n");
  EXPECT_TRUE(outcome.beats_default);
  EXPECT_EQ(outcome.summary.default_ms, 10);
  EXPECT_EQ(outcome.summary.best_ms, 5);
  EXPECT_EQ(outcome.summary.timed, 4);
}

TEST_F(Search, KeepsTheDefaultWhenTheRestAreSlower) {
  const tune::Outcome outcome =
      search(2, [](const std::string& schedule, int) { return schedule == kDefault ? 10 : 11; });
  EXPECT_EQ(outcome.schedule, kDefault);
  EXPECT_FALSE(outcome.beats_default);
  EXPECT_EQ(outcome.summary.best_ms, 10);
}

TEST_F(Search, DoesNotBelieveALuckyTime) {
  const tune::Outcome outcome = search(1, [](const std::string& schedule, int earlier) {
    if (schedule == kDefault) return 10;
    return earlier < 4 ? 5 : 12;
  });
  EXPECT_EQ(outcome.summary.timed, 1);
  EXPECT_EQ(outcome.schedule, kDefault);
}

TEST_F(Search, DropsAFastPlanWithOneWrongElement) {
  const tune::Outcome outcome = search(1, [&](const std::string& schedule, int) {
    if (schedule == kDefault) return 10;
    y()[777] += 1;
    return 3;
  });
  EXPECT_EQ(outcome.summary.wrong, 1);
  EXPECT_EQ(outcome.schedule, kDefault);
  EXPECT_EQ(y()[777], 1554);
}

TEST_F(Search, KeepsTheUsersOwnLines) {
  const auto cost = [](const std::string& schedule, int) {
    return has(schedule, "launch") ? 5 : 9;
  };
  const tune::Outcome outcome = search(2, cost, {.placements = {{"x", "global"}}});
  EXPECT_TRUE(outcome.beats_default);
  for (const auto& [schedule, count] : timings_) EXPECT_TRUE(has(schedule, "place x global;"));
}

TEST_F(Search, RunsOnlyTheDefaultWithoutTime) {
  const tune::Outcome outcome =
      tune::tune(file_, {}, *device_, resident_->on_device(), {.budget_seconds = 0});
  EXPECT_EQ(outcome.summary.timed, 0);
  EXPECT_EQ(outcome.schedule, kDefault);
  EXPECT_EQ(y()[kLength - 1], 2 * (kLength - 1));
}

TEST(ResultCheck, AllowsRoundingAndNothingElse) {
  const Program program = Program::from_text(
      "f", "fn f(x: f32[n]) -> (y: f32[?]) { y = [x[i] for i < n if i != 1]; }", {});
  const std::unique_ptr<Device> device = open_simulator();
  const ResidentArguments resident(program, *device, {HostArray(DType::f32, {5})}, {5});
  auto* y = static_cast<float*>(resident.on_device().results[0]);
  auto* count = static_cast<std::int64_t*>(resident.on_device().results[1]);
  const auto store = [&](const std::vector<float>& values) {
    std::ranges::copy(values, y);
    *count = std::ssize(values);
  };
  const float nan = std::numeric_limits<float>::quiet_NaN();
  const float inf = std::numeric_limits<float>::infinity();
  tune::ResultCheck check(program.signature(), *device, resident.on_device());
  store({100, 0, nan, inf});
  check.remember();
  const auto agrees = [&](const std::vector<float>& values) {
    store(values);
    return check.agrees();
  };

  y[4] = 7;  // Past the count.
  EXPECT_TRUE(agrees({100.001F, 0.001F, nan, inf}));
  EXPECT_FALSE(agrees({100.1F, 0, nan, inf}));
  EXPECT_FALSE(agrees({100, 0.1F, nan, inf}));
  EXPECT_FALSE(agrees({100, 0, 1, inf}));
  EXPECT_FALSE(agrees({100, 0, nan, 1e38F}));
  EXPECT_FALSE(agrees({100, 0, nan, inf, 7}));
  store({100, 0, nan, inf});
  check.clear();
  EXPECT_FALSE(check.agrees());
}

TEST(LaunchMoves, ChangeEachKindOfNumber) {
  const auto near = tune::launches_near(
      {"block(j: 32, i: 2)", "items(j: 4)", "run(j: 4)", "grid(i: 10)", "steps(4)"});
  const auto offers = [&](const tune::LaunchOptions& options) {
    return std::ranges::count(near, options) == 1;
  };
  EXPECT_TRUE(offers({"steps(5)"}));
  EXPECT_TRUE(
      offers({"block(j: 32, i: 2)", "items(j: 4)", "run(j: 4)", "grid(i: 10)", "steps(3)"}));
  EXPECT_TRUE(
      offers({"block(j: 32, i: 2)", "items(j: 2)", "run(j: 2)", "grid(i: 10)", "steps(4)"}));
  EXPECT_TRUE(
      offers({"block(j: 32, i: 2)", "items(j: 4)", "run(j: 4)", "grid(i: 20)", "steps(4)"}));
  EXPECT_TRUE(
      offers({"block(j: 16, i: 4)", "items(j: 4)", "run(j: 4)", "grid(i: 10)", "steps(4)"}));
}

std::string all_neighbours(const std::string& text) {
  const Program program = Program::from_text("f", text, {});
  const Sizes sizes(program.signature().sizes.size(), 4096);
  const CompiledProgram compiled =
      compile_for_call(program, limits_of_architecture("sm_90"), sizes, {});
  std::string all;
  for (const explain::Lines& lines :
       tune::neighbours({}, compiled.plan(), tune::placed_arrays(program.function())))
    all += explain::to_text(lines, "f");
  return all;
}

TEST(Neighbours, PlaceOnlyWhatIsOpenAndOnlyExactly) {
  const std::string all = all_neighbours(R"(
    fn f(a: f32[h, w], b: f32[h, w]) -> (c: f32[h, w]) {
      c[i, j] = sample(a.clamp, 0.5 * i, 0.5 * j) + sample(b.clamp, 0.5 * j, 0.5 * i);
    }
    schedule f { place b global; })");
  EXPECT_TRUE(has(all, "place a texture;"));
  for (const char* word : {"place b", "managed", "filter", "math"})
    EXPECT_FALSE(has(all, word)) << word;
}

TEST(Neighbours, LeaveTensorCoresAlone) {
  const std::string all = all_neighbours(R"(
    fn f(a: f16[m, k], b: f16[n, k]) -> (c: f32[m, n]) {
      c[i, j] = sum(a[i, p] * b[j, p] for p < k);
    })");
  EXPECT_FALSE(has(all, "launch c"));
  EXPECT_FALSE(has(all, "place"));
}

}  // namespace
}  // namespace heddle::test
