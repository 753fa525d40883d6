#pragma once

#include "api/backend.hpp"
#include "api/binding.hpp"
#include "api/variants.hpp"

namespace heddle::api {

/// Moves the data that must move, and enqueues the kernels. It waits if a result is on the host.
void call_on_device(VariantCache& variants, Backend& backend, const Binding& binding,
                    Stream stream);

}  // namespace heddle::api
