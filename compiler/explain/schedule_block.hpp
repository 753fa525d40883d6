#pragma once

#include <memory>
#include <vector>

#include "explain/report.hpp"
#include "jit/compiled_program.hpp"
#include "sema/module.hpp"

namespace heddle::explain {

/// Writes the schedule that can stand in for `overrides`, which go from weakest to strongest.
void add_schedule(const CompiledProgram& compiled, const sema::Modules& modules,
                  const std::vector<std::unique_ptr<SourceFile>>& overrides, Report& report);

}  // namespace heddle::explain
