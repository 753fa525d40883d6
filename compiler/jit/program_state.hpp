#pragma once

#include <memory>
#include <string>

#include "ir/ir.hpp"
#include "jit/program.hpp"
#include "sema/module.hpp"

namespace heddle {

struct Program::State {
  std::unique_ptr<sema::Modules> modules;  ///< Owns the text that every location points into.
  std::vector<std::unique_ptr<SourceFile>> schedule_files;
  ir::Function function;
  Signature signature;
  std::string warnings;
};

}  // namespace heddle
