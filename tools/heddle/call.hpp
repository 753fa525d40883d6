#pragma once

#include <vector>

#include "commands.hpp"
#include "values/arguments.hpp"
#include "values/outputs.hpp"

namespace heddle::cli {

/// A program with its arguments and output files, all checked before anything runs.
struct Call {
  explicit Call(const Options& options);

  std::vector<HostArray> interpret() const;

  Program program;
  Arguments arguments;
  Outputs outputs;
};

/// Prints how far each result is from the interpreter's, and throws if one is too far.
void verify(const Call& call, const std::vector<HostArray>& results, const Options& options);

}  // namespace heddle::cli
