#pragma once

#include "ir/walk.hpp"

namespace heddle::lower {

/// The operations that may become an integer `min` or `max` of a negation, which is unsafe for the
/// reason in heddle/device/opaque.cuh. They are `min` and `max` themselves, reductions, borders,
/// and the comparisons that decide between integers, as in `a > b ? a : b`.
ir::OpSet unsafe_extrema(const ir::Block& block);

}  // namespace heddle::lower
