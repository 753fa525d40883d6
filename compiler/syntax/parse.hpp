#pragma once

#include "support/diagnostics.hpp"
#include "syntax/ast.hpp"

namespace heddle::syntax {

/// Reports every syntax error. A declaration that holds one is marked, not dropped.
File parse(const SourceFile& source, Diagnostics& diagnostics);

}  // namespace heddle::syntax
