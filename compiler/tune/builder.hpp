#pragma once

#include <atomic>
#include <optional>
#include <string>

#include "explain/schedule_lines.hpp"
#include "jit/compiled_program.hpp"
#include "jit/resident_call.hpp"
#include "toolchain/files.hpp"

namespace heddle::tune {

struct Planned {
  explain::Lines lines;  ///< The search's own.
  std::string schedule;  ///< Those, under the lines that the user gave.
  Program program;       ///< Owns the text that the plan's locations point into.
  CompiledProgram compiled;
};

/// Makes candidates without touching the device. Any number of threads may use it at once.
class Builder {
 public:
  Builder(std::filesystem::path file, SourceOptions source, const Device& device, Sizes sizes,
          ResidentOptions options);

  std::string schedule_of(const explain::Lines& lines) const;
  /// Throws if a line is refused.
  Planned plan(const explain::Lines& lines) const;
  /// Compiles the kernels into the cache, where loading them will find them.
  void compile(const CompiledProgram& compiled) const;

 private:
  std::filesystem::path file_;
  SourceOptions source_;  ///< Without schedules and placements, which are in `given_`.
  const Device& device_;
  Sizes sizes_;
  ResidentOptions options_;
  std::string entry_;
  explain::Lines given_;
  toolchain::TemporaryFolder folder_;
  mutable std::atomic<int> files_written_ = 0;
};

}  // namespace heddle::tune
