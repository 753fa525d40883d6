#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "jit/compiled_program.hpp"

namespace heddle::offline {

using FixedSizes = std::map<std::string, std::int64_t>;

/// A plan for some of a function's calls. Its specialization is its guard.
struct Variant {
  std::string name;
  CompiledProgram compiled;
};

/// The plans for one architecture. A call takes the first whose guard it passes, and the last
/// serves every call.
std::vector<Variant> plan_variants(const ir::Function& function, const FixedSizes& fixed,
                                   const DeviceLimits& target);

}  // namespace heddle::offline
