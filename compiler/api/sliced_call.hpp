// A large call on host data whose rows are independent. It runs in slices of rows, on several
// threads and streams, so that one slice's kernels overlap the others' uploads and downloads.
#pragma once

#include <cstdint>
#include <optional>

#include "api/backend.hpp"
#include "api/binding.hpp"
#include "api/variants.hpp"
#include "jit/execute.hpp"

namespace heddle::api {

/// The rows of each slice, or nothing if this call cannot be sliced or would not gain.
std::optional<std::int64_t> choose_slice_rows(const VariantCache& variants, const Binding& binding);

/// `shared` has the call's sizes and stream, and the parameters that are not cut into slices.
/// Returns when all results are there.
void call_in_slices(VariantCache& variants, Backend& backend, const Binding& binding,
                    DeviceArguments shared, std::int64_t slice_rows);

}  // namespace heddle::api
