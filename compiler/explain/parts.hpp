#pragma once

#include <set>
#include <string>
#include <vector>

#include "explain/report.hpp"
#include "lower/lowered.hpp"
#include "plan/access.hpp"

// The parts of a report, each worked out in a file of its own.

namespace heddle::explain {

/// As a schedule would name it, if it can.
std::string label_or_name(const ir::Value* array);
SourceLine source_line(const SourceFile& file, int line);

/// All but the kernel's fusion and its warnings.
KernelReport report_kernel(const lower::Kernel& kernel, const plan::Plan& plan, std::string name,
                           const toolchain::KernelUsage& usage);

/// The labels of the arrays that some kernel writes.
std::set<std::string> stored_labels(const plan::Plan& plan);
/// The arrays of `source` that the kernel computes but does not store.
std::vector<Fate> fused_into(const plan::Kernel& kernel, const plan::Plan& plan,
                             const ir::Function& source);
/// Why the kernel's results are not fused into their readers.
std::vector<Fate> stored_by(const plan::Kernel& kernel, const plan::Plan& plan);

std::vector<Warning> find_warnings(const plan::Kernel& kernel, const plan::Plan& plan,
                                   const KernelReport& report);

/// Each loop comes before those inside it.
std::vector<LoopReport> report_loops(const lower::Lowered& lowered);

}  // namespace heddle::explain
