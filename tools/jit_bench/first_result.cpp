// The time from source text to the first result, with the kernel cache empty and then filled.

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <heddle/jit.hpp>
#include <set>

#include "measure.hpp"

namespace jit_bench {
namespace {

namespace fs = std::filesystem;

/// Points Heddle at an empty kernel cache for a scope.
class EmptyCache {
 public:
  EmptyCache() : folder_((fs::temp_directory_path() / "heddle-bench-XXXXXX").string()) {
    require(mkdtemp(folder_.data()) != nullptr, "cannot create " + folder_);
    if (const char* before = std::getenv(kVariable)) before_ = before;
    setenv(kVariable, folder_.c_str(), 1);
  }

  ~EmptyCache() {
    setenv(kVariable, before_.c_str(), 1);
    std::error_code ignored;
    fs::remove_all(folder_, ignored);
  }

  EmptyCache(const EmptyCache&) = delete;
  EmptyCache& operator=(const EmptyCache&) = delete;

 private:
  static constexpr const char* kVariable = "HEDDLE_CACHE_DIR";

  std::string folder_;
  std::string before_;
};

/// Large enough for the strategies of real work, and small enough to run in about a millisecond.
std::int64_t size_for(const heddle::Signature& signature) {
  std::size_t rank = 0;
  for (const auto* ports : {&signature.parameters, &signature.results}) {
    for (const heddle::Port& port : *ports) rank = std::max(rank, port.shape.size());
  }
  if (rank <= 1) return 32'768;
  return rank == 2 ? 768 : 128;
}

/// Arguments for any signature: arrays of zeros on the GPU, and scalars that are 4.
class Arguments {
 public:
  explicit Arguments(const heddle::Signature& signature) {
    const std::int64_t size = size_for(signature);
    const heddle::Sizes sizes(signature.sizes.size(), size);
    for (const heddle::Port& port : signature.parameters) {
      if (port.shape.empty()) {
        add_scalar(port.size ? size : 4);
      } else {
        add_array(port.type, shape_of(port, sizes));
      }
    }
    for (const heddle::Port& port : signature.results) {
      add_array(port.type, shape_of(port, sizes));
      if (port.filtered) add_array(heddle::DType::i64, {});
    }
  }

  std::span<const heddle::api::Argument> all() const { return arguments_; }

 private:
  void add_scalar(std::int64_t value) {
    arguments_.push_back(heddle::api::argument_of(*scalars_.insert(value).first));
  }

  void add_array(heddle::DType type, const heddle::Shape& shape) {
    const heddle::api::Storage& storage =
        arrays_.emplace_back(type, shape, heddle::Memory::device, heddle::Target::gpu());
    arguments_.push_back({.type = type,
                          .shape = shape,
                          .data = storage.data(),
                          .is_writable = true,
                          .memory = heddle::Memory::device});
  }

  std::set<std::int64_t> scalars_;
  std::vector<heddle::api::Storage> arrays_;
  std::vector<heddle::api::Argument> arguments_;
};

/// Such a program's time would be Clang's, and a build may lack the importer.
bool imports_header(const fs::path& file) {
  std::ifstream source(file);
  for (std::string line; std::getline(source, line);) {
    if (line.starts_with("import ") && !line.ends_with(".hd\";")) return true;
  }
  return false;
}

double time_first_result(const std::function<heddle::Function()>& compile) {
  const Arguments arguments(compile().signature());
  std::vector<heddle::Function> alive;  // Unloading is not part of the time.
  return milliseconds_of([&] {
    alive.emplace_back(compile()).call(arguments.all());
    heddle::check();
  });
}

}  // namespace

void measure_first_results(const fs::path& examples) {
  const EmptyCache cache;
  const double first = time_first_result([] { return heddle::jit("fn f(x: f32[n]) = x + 1;"); });
  const double second = time_first_result([] { return heddle::jit("fn f(x: f32[n]) = x + 2;"); });
  const double start_up = std::max(first - second, 0.0);

  fmt::print("\nFrom source text to the first result, in ms\n  {:20} {:>8} {:>8}\n", "", "cold",
             "warm");
  std::vector<double> cold;
  std::vector<double> warm;
  for (const fs::path& file : std::set<fs::path>(fs::recursive_directory_iterator(examples), {})) {
    if (file.extension() != ".hd" || imports_header(file)) continue;
    const auto compile = [&] { return heddle::jit_file(file); };
    cold.push_back(time_first_result(compile));
    warm.push_back(time_first_result(compile));
    fmt::print("  {:20} {:8.1f} {:8.2f}\n", file.stem().string(), cold.back(), warm.back());
  }
  fmt::print("  {:20} {:8.1f} {:8.2f}\n", "median", median_of(cold), median_of(warm));
  fmt::print("  a process's first miss also loads NVRTC, in {:.1f} ms\n", start_up);
  fmt::print("  at most 250 ms cold, with that: {}\n", verdict(median_of(cold) + start_up <= 250));
  fmt::print("  at most 10 ms warm: {}\n", verdict(median_of(warm) <= 10));
}

}  // namespace jit_bench
