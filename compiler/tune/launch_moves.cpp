#include "tune/launch_moves.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <span>
#include <sstream>

#include "plan/plan.hpp"

namespace heddle::tune {
namespace {

constexpr std::int64_t kMostThreads = 1024;

struct Index {
  std::string name;
  std::int64_t threads = 1;
  std::int64_t items = 1;
  std::int64_t run = 1;
  std::int64_t grid = 0;  ///< 0 if it is left open.

  bool operator==(const Index&) const = default;
};

struct Launch {
  std::vector<Index> indices;
  int steps = 0;  ///< 0 if it is left open.
  bool is_flat = false;

  std::int64_t threads() const {
    std::int64_t product = 1;
    for (const Index& index : indices) product *= index.threads;
    return product;
  }
  bool operator==(const Launch&) const = default;
};

Index& index_called(Launch& launch, const std::string& name) {
  const auto found = std::ranges::find(launch.indices, name, &Index::name);
  return found != launch.indices.end() ? *found : launch.indices.emplace_back(Index{name});
}

void parse_option(std::string option, Launch& launch) {
  std::ranges::replace_if(
      option, [](char c) { return std::string_view("(:,)").find(c) != std::string_view::npos; },
      ' ');
  std::istringstream words(option);
  std::string word;
  words >> word;
  if (word == "flat") launch.is_flat = true;
  if (word == "steps") words >> launch.steps;
  std::int64_t number = 0;
  for (std::string name; words >> name >> number;) {
    Index& index = index_called(launch, name);
    if (word == "block") index.threads = number;
    if (word == "items") index.items = number;
    if (word == "run") index.run = number;
    if (word == "grid") index.grid = number;
  }
}

/// An absent option would be the compiler's to choose, so all but `grid` name at least one index.
LaunchOptions spell(const Launch& launch) {
  LaunchOptions options;
  const auto add = [&](std::string_view word, std::int64_t Index::* field, std::int64_t omitted) {
    std::vector<std::string> numbers;
    for (const Index& index : launch.indices) {
      if (index.*field != omitted)
        numbers.push_back(fmt::format("{}: {}", index.name, index.*field));
    }
    if (numbers.empty() && omitted == 1) numbers.push_back(launch.indices[0].name + ": 1");
    if (!numbers.empty()) options.push_back(fmt::format("{}({})", word, fmt::join(numbers, ", ")));
  };
  add("block", &Index::threads, 0);
  add("items", &Index::items, 1);
  add("run", &Index::run, 1);
  add("grid", &Index::grid, 0);
  if (launch.steps > 0) options.push_back(fmt::format("steps({})", launch.steps));
  if (launch.is_flat) options.emplace_back("flat");
  return options;
}

struct Factor {
  int times = 1;
  int over = 1;

  std::int64_t of(std::int64_t number) const {
    return std::max<std::int64_t>(number * times / over, 1);
  }
  Factor inverse() const { return {over, times}; }
};
constexpr Factor kCoarse[] = {{2, 1}, {1, 2}};
constexpr Factor kFine[] = {{3, 2}, {3, 4}};

void scale_threads(Index& index, Factor factor) { index.threads = factor.of(index.threads); }

void scale_items(Index& index, Factor factor) {
  // One run of rows stays one run, since that is what lets a stencil reuse them.
  const bool is_one_run = index.run == index.items && index.run > 4;
  index.items = factor.of(index.items);
  index.run = is_one_run ? index.items : std::gcd(index.run, index.items);
}

void scale_run(Index& index, Factor factor) {
  index.run = factor.of(index.run);
  index.items = plan::round_up(index.items, index.run);
}

void scale_grid(Index& index, Factor factor) {
  if (index.grid > 0) index.grid = factor.of(index.grid);
}

void scale_threads_in_tile(Index& index, Factor factor) {
  scale_threads(index, factor);
  scale_items(index, factor.inverse());
}

class Moves {
 public:
  explicit Moves(Launch start) : start_(std::move(start)) {}

  std::vector<LaunchOptions> all() && {
    change_steps();
    change_each(scale_items, kCoarse);
    change_each(scale_threads, kCoarse);
    change_each(scale_grid, kCoarse);
    change_each(scale_threads_in_tile, kCoarse);
    change_each(scale_run, kCoarse);
    change_pairs(scale_threads);
    change_pairs(scale_items);
    change_each(scale_items, kFine);
    change_each(scale_grid, kFine);
    return std::move(found_);
  }

 private:
  using Change = void (*)(Index&, Factor);

  void add(const LaunchOptions& options) {
    if (std::ranges::find(found_, options) == found_.end()) found_.push_back(options);
  }

  void add(const Launch& launch) {
    const std::int64_t least = std::min<std::int64_t>(plan::kWarp, start_.threads());
    if (launch != start_ && launch.threads() >= least && launch.threads() <= kMostThreads)
      add(spell(launch));
  }

  /// Both with the tile that the compiler would pick for them, and with this one.
  void change_steps() {
    const int steps = start_.steps;
    for (const int other : {steps + 1, steps - 1, steps + 2, steps - 2, steps * 3 / 2}) {
      if (steps == 0 || other < 1 || other == steps) continue;
      add(LaunchOptions{fmt::format("steps({})", other)});
      if (other == 1) continue;  // That is another kind of kernel, which this tile does not suit.
      Launch next = start_;
      next.steps = other;
      add(next);
    }
  }

  void change_each(Change change, std::span<const Factor> factors) {
    for (std::size_t at = 0; at < start_.indices.size(); ++at) {
      for (const Factor factor : factors) {
        Launch next = start_;
        change(next.indices[at], factor);
        add(next);
      }
    }
  }

  /// Doubles one index's number, and halves another's.
  void change_pairs(Change change) {
    for (std::size_t up = 0; up < start_.indices.size(); ++up) {
      for (std::size_t down = 0; down < start_.indices.size(); ++down) {
        if (up == down) continue;
        Launch next = start_;
        change(next.indices[up], {2, 1});
        change(next.indices[down], {1, 2});
        add(next);
      }
    }
  }

  Launch start_;
  std::vector<LaunchOptions> found_;
};

}  // namespace

std::vector<LaunchOptions> launches_near(const LaunchOptions& launch) {
  Launch start;
  for (const std::string& option : launch) parse_option(option, start);
  if (start.indices.empty()) return {};  // It has a single thread.
  return Moves(std::move(start)).all();
}

}  // namespace heddle::tune
