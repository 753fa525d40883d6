#pragma once

#include <vector>

#include "heddle/host_array.hpp"
#include "heddle/signature.hpp"
#include "ir/ir.hpp"

namespace heddle {

/// The meaning of Array IR: the oracle for every other device. Runs on one thread, prints to
/// standard output, and throws a SourceError at the first fault.
std::vector<HostArray> interpret(const ir::Function& function,
                                 const std::vector<HostArray>& arguments, const Sizes& sizes);

}  // namespace heddle
