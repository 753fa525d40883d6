#pragma once

#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace heddle::emit {

/// The names of the headers in heddle/device that kernels with these calls need.
std::vector<std::string_view> device_headers(const std::set<std::string>& calls, bool can_fault);

}  // namespace heddle::emit
