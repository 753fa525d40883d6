#pragma once

#include <string>
#include <vector>

namespace heddle::tune {

/// The options of a `launch` line, such as "block(j: 32, i: 4)".
using LaunchOptions = std::vector<std::string>;

/// The launches that are one move away, the likeliest gains first. `launch` gives its numbers by
/// name and lists every index in `block`, as the lines of a plan do.
std::vector<LaunchOptions> launches_near(const LaunchOptions& launch);

}  // namespace heddle::tune
