#pragma once

#include "ir/ir.hpp"

namespace heddle::ir {

/// Keeps the language's promises about cost, on every device. A reduction over `j <= i` becomes a
/// scan, and a reduction or loop that ignores some of the indices around it is computed once for
/// each point of the others.
Function hoist_repeated_work(const Function& function);

}  // namespace heddle::ir
