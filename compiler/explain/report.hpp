#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "plan/occupancy.hpp"
#include "toolchain/kernel_usage.hpp"

// What `heddle explain` says, as plain data.

namespace heddle::explain {

struct SourceLine {
  std::string file;
  int line = 0;
  std::string text;
};

/// Why an array of the source is stored, or why it is not.
struct Fate {
  std::string array;
  std::string reason;
};

struct ArrayPlacement {
  std::string array;
  std::string space;   ///< As a `place` line spells it.
  std::string detail;  ///< The box that is staged, if one is.
  std::string reason;
};

struct Warning {
  std::string kind;
  std::string message;
};

struct KernelReport {
  std::string name;  ///< In the generated file.
  std::vector<std::string> writes;
  std::vector<SourceLine> source;
  std::string strategy;
  std::vector<Fate> fused;
  std::vector<Fate> stored;
  std::vector<ArrayPlacement> placements;

  std::string launch;               ///< In the words of a `launch` line.
  std::vector<std::int64_t> block;  ///< x, y and z.
  std::vector<std::int64_t> grid;
  int threads = 0;  ///< In a block.

  toolchain::KernelUsage usage;
  int dynamic_shared_bytes = 0;
  plan::Occupancy occupancy;
  /// Of device memory, with each element counted once.
  std::int64_t bytes_read = 0;
  std::int64_t bytes_written = 0;
  std::vector<Warning> warnings;

  int shared_bytes() const { return usage.static_shared_bytes + dynamic_shared_bytes; }
};

/// The most that one iteration of a host loop does, apart from the loops inside it.
struct LoopReport {
  SourceLine source;
  int launches = 0;
  int possible_copies = 0;
  int host_waits = 0;
  int inner_loops = 0;
  std::string steps;  ///< How many of the source's steps an iteration does, and why no more.
};

struct Report {
  std::string entry;
  std::string architecture;
  int multiprocessors = 0;
  std::vector<std::pair<std::string, std::int64_t>> fixed_sizes;
  /// What grids and bytes assume of the other sizes.
  std::vector<std::pair<std::string, std::int64_t>> typical_sizes;
  std::vector<KernelReport> kernels;
  std::vector<LoopReport> loops;

  std::string schedule;  ///< The text of a file for `--schedule`.
  /// False if the generated file depends on where the user's own lines were written.
  bool schedule_is_exact = true;
};

std::string_view name_of(plan::Occupancy::Limit limit);

/// The text of `heddle explain`.
std::string to_string(const Report& report);

}  // namespace heddle::explain
