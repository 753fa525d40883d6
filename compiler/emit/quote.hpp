#pragma once

#include <string>
#include <vector>

#include "ir/ir.hpp"

namespace heddle::emit {

/// Without its folder.
std::string file_name(const SourceFile& file);

/// The lines of a comment that shows the statements which a kernel of `entry` was made from. It
/// quotes one file, the entry's if it can, and names the functions that come from the others.
std::vector<std::string> quote_source(const ir::Op& kernel, const ir::Function& entry);

}  // namespace heddle::emit
