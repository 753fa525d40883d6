#pragma once

#include <set>
#include <string>
#include <vector>

#include "explain/schedule_lines.hpp"

namespace heddle::tune {

/// The arrays that the program's and the user's schedules place. A search leaves them alone, since
/// its line would replace theirs whole.
std::set<std::string> placed_arrays(const ir::Function& function);

/// Copies of `lines`, which gave `plan`, each with one line changed or added. The likeliest gains
/// come first. The compiler may refuse some. None can change a result by more than rounding.
std::vector<explain::Lines> neighbours(const explain::Lines& lines, const plan::Plan& plan,
                                       const std::set<std::string>& placed);

}  // namespace heddle::tune
