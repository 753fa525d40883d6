#pragma once

#include <map>
#include <string>
#include <vector>

#include "sema/checked.hpp"

namespace heddle::sema {

/// A directive and what it names: a chain of callees, perhaps empty, and then a variable.
struct Instruction {
  std::vector<std::string> path;
  ir::Directive directive;
};

struct FunctionSchedule {
  std::vector<Instruction> instructions;
  ir::Math math;
};

class Schedules {
 public:
  /// Checks the words and names of each module's schedules.
  Schedules(const Modules& modules, const Checked& checked, Diagnostics& diagnostics);

  /// Adds the schedules of a further file, which win over all that came before.
  void add_override(const syntax::File& file);

  const FunctionSchedule& of(const FunctionInfo& function) const;

 private:
  void add(const syntax::Schedule& schedule, const Module& module);
  void add(const syntax::Directive& line, const FunctionInfo& function, const Module& module);
  const Symbol& find_subject(const syntax::Identifier& subject,
                             const std::vector<std::string>& path,
                             const FunctionInfo& function) const;
  ir::LaunchNumbers launch_numbers(const syntax::ScheduleOption& option,
                                   const Module& module) const;
  std::int64_t number_of(const syntax::Expr& expr, const Module& module) const;

  const Modules& modules_;
  const Checked& checked_;
  Diagnostics& diagnostics_;
  std::map<const FunctionInfo*, FunctionSchedule> schedules_;
  int priority_ = 0;
};

}  // namespace heddle::sema
