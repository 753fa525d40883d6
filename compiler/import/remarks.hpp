#pragma once

#include <string>
#include <vector>

#include "import/protocol.hpp"

namespace heddle::imports {

/// As notes that follow a diagnostic, each with its line of the header.
std::string render(const std::vector<Remark>& remarks);

}  // namespace heddle::imports
