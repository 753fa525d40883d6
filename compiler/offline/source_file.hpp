#pragma once

#include <string>
#include <vector>

#include "offline/interface.hpp"
#include "offline/variants.hpp"

namespace heddle::offline {

struct Architecture {
  int capability = 0;
  std::vector<Variant> variants;
};

/// The part of the .cu file that libraries and executables share, with Heddle's headers still to be
/// pasted in: every variant, and `generated::dispatch`, which checks a call and picks one.
/// The architectures are in rising order.
std::string common_source(const ir::Function& function, const Interface& interface,
                          const std::vector<Architecture>& architectures, bool has_line_info);

/// For example "sm_80, sm_90".
std::string names_of(const std::vector<Architecture>& architectures);

}  // namespace heddle::offline
