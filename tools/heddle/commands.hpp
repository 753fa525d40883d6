#pragma once

#include <filesystem>
#include <functional>
#include <limits>
#include <string>
#include <vector>

#include "jit/resident_call.hpp"
#include "values/arguments.hpp"

namespace heddle::cli {

/// Everything that the command line can say. Each command reads its own part.
struct Options {
  std::filesystem::path file;
  SourceOptions source;
  bool json = false;

  ArgumentTexts arguments;
  std::vector<std::string> result_files;  ///< Each NAME=PATH.
  std::string device = "auto";
  bool verify = false;
  ResidentOptions resident;
  std::filesystem::path trace_file;
  double budget_seconds = 30;
  int most_candidates = std::numeric_limits<int>::max();

  Stage stage = Stage::cuda;
  std::string architecture;
  bool standalone = false;
  bool aligned = false;
  std::filesystem::path emitted_file;
  std::filesystem::path depfile;

  bool library = false;
  std::string library_name;
  std::vector<std::string> architectures;
  std::filesystem::path nvcc;
};

/// A command reports failure by throwing.
using Command = void (*)(const Options&);

void run(const Options& options);
void emit(const Options& options);
void build(const Options& options);
void explain(const Options& options);
void check(const Options& options);
void bench(const Options& options);
void profile(const Options& options);
void tune(const Options& options);
void devices(const Options& options);

/// Fills `options` and returns the command to run, or null once it has printed help or the version.
Command parse_command_line(int argc, const char* const* argv, Options& options);

/// Compiles the entry point, and prints its warnings.
Program load_program(const Options& options);

/// Reports what the action throws on standard error.
int exit_status_of(const std::function<void()>& action);
/// All that the command does. Gives its exit status.
int run_command_line(int argc, const char* const* argv);

}  // namespace heddle::cli
