// The command line of an executable from `heddle build`, which links its definition in.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "heddle/host_array.hpp"
#include "heddle/signature.hpp"

namespace heddle {

struct BuiltProgram {
  Signature signature;
  std::map<std::string, std::int64_t> fixed_sizes;
  /// From the values of the parameters to those of the results.
  std::function<std::vector<HostArray>(const std::vector<HostArray>&, const Sizes&)> run;
};

/// The whole of `main`. It prints results and errors, and returns the exit status.
int run_executable(const BuiltProgram& program, int argc, char** argv);

}  // namespace heddle
