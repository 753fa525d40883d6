#pragma once

#include "import/protocol.hpp"

namespace heddle::imports {

/// Parses the request's headers, and lists their functions, their constants and their files.
Index index_headers(const Request& request);

}  // namespace heddle::imports
