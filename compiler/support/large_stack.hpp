#pragma once

#include <functional>

namespace heddle {

/// Runs `work` on a stack that is deep enough for any program within the compiler's limits,
/// whatever stack the caller has, and passes on what it throws.
void run_on_large_stack(const std::function<void()>& work);

}  // namespace heddle
