#pragma once

#include <optional>
#include <vector>

#include "ir/ir.hpp"

namespace heddle::api {

/// Says that any run of a function's rows can be computed by a call on just those rows, with the
/// same values and the same faults. Every result has these rows as its first axis.
struct IndependentRows {
  int size = 0;                   ///< The size that counts them.
  std::vector<bool> is_cut_into;  ///< For each parameter, whether its first axis is these rows.
};

/// It is conservative: the row's index and the count of rows may serve only to define a row, and to
/// read that same row of other arrays.
std::optional<IndependentRows> find_independent_rows(const ir::Function& function);

}  // namespace heddle::api
