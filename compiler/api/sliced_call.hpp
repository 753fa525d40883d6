// Runs a call of the library in slices of rows, as `heddle/slices.hpp` describes.
#pragma once

#include <cstdint>
#include <optional>

#include "api/backend.hpp"
#include "api/binding.hpp"
#include "api/variants.hpp"
#include "jit/execute.hpp"

namespace heddle::api {

/// The rows of each slice, or nothing if this call cannot be sliced or would not gain.
std::optional<std::int64_t> slice_rows_for(const VariantCache& variants, const Binding& binding);

/// `shared` has the call's sizes and stream, and the parameters that are not cut into slices.
/// Returns when all results are there.
void call_in_slices(VariantCache& variants, Backend& backend, const Binding& binding,
                    DeviceArguments shared, std::int64_t slice_rows);

}  // namespace heddle::api
