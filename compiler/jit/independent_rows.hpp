#pragma once

#include <optional>

#include "heddle/slices.hpp"
#include "ir/ir.hpp"

namespace heddle {

/// It is conservative: the row's index and the count of rows may serve only to define a row, and to
/// read that same row of other arrays. It refuses a schedule, whose lines speak of whole arrays.
std::optional<IndependentRows> find_independent_rows(const ir::Function& function);

}  // namespace heddle
