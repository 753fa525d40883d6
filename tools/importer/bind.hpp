#pragma once

#include "import/protocol.hpp"

namespace heddle::imports {

/// Lets Clang resolve the request's call, after the headers that index_headers() has parsed.
Binding bind_call(const Request& request);

}  // namespace heddle::imports
