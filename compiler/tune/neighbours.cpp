#include "tune/neighbours.hpp"

#include <algorithm>
#include <ranges>

#include "ir/walk.hpp"
#include "plan/requests.hpp"
#include "tune/launch_moves.hpp"

namespace heddle::tune {
namespace {

using explain::Line;
using explain::Lines;

const plan::Kernel* last_writer(const plan::Plan& plan, const std::string& label) {
  for (const plan::Kernel& kernel : plan.kernels | std::views::reverse) {
    const ir::Values& results = kernel.op->results;
    if (std::ranges::find(results, label, &ir::Value::label) != results.end()) return &kernel;
  }
  return nullptr;
}

Lines launch_changes(const Line& line, const plan::Plan& plan) {
  const plan::Kernel& kernel = *last_writer(plan, line.subject);
  if (kernel.product) return {};  // Any line would take it off the tensor cores.
  const bool has_steps = kernel.stream && kernel.stream->steps() > 1;
  Lines changes;
  if (!has_steps && !plan.loop_notes.empty())
    changes.push_back({line.function, line.verb, line.subject, {"steps(2)"}});
  for (LaunchOptions& options : launches_near(line.options)) {
    // In a streamed stencil, the runs follow from the items.
    if (kernel.stream)
      std::erase_if(options, [](const std::string& option) { return option.starts_with("run("); });
    changes.push_back({line.function, line.verb, line.subject, options});
  }
  return changes;
}

/// No change may cost much more than the plan does, since a call cannot be cut short. So nothing
/// long is recomputed, and nothing is stored unless a stage held it.
Lines place_changes(const plan::Plan& plan, const std::set<std::string>& placed) {
  Lines changes;
  const auto add = [&](const ir::Value* array, std::initializer_list<ir::Space> spaces) {
    if (array->label.empty() || placed.contains(array->label)) return;
    for (const ir::Space space : spaces)
      changes.push_back({plan.function.name, "place", array->label, {std::string(name_of(space))}});
  };
  using enum ir::Space;
  for (const plan::Kernel& kernel : plan.kernels) {
    if (kernel.product) return {};
    for (const plan::Stage& stage : kernel.stages) {
      add(stage.array, {stage.space == shared ? registers : shared, global});
      if (stage.is_computed) add(stage.array, {inlined});
    }
    if (kernel.mapping.strategy == plan::Strategy::scatter) add(kernel.op->result(), {shared});
    if (kernel.mapping.strategy == plan::Strategy::stencil) add(kernel.op->results[0], {shared});
  }
  for (const ir::Op* op : plan.function.body().ops) {
    if (op->kind == ir::OpKind::parameter && op->result()->is_array)
      add(op->result(), {shared, constant, texture});
  }
  return changes;
}

Lines with(Lines lines, const Line& change) {
  const auto found = std::ranges::find_if(lines, [&](const Line& line) {
    return line.verb == change.verb && line.subject == change.subject;
  });
  if (found == lines.end()) {
    lines.push_back(change);
  } else {
    *found = change;
  }
  return lines;
}

}  // namespace

std::set<std::string> placed_arrays(const ir::Function& function) {
  std::set<std::string> labels;
  const auto add = [&](const ir::Value* value) {
    if (plan::placement_of(value).is_from_user()) labels.insert(value->label);
  };
  ir::walk(function.body(), [&](const ir::Op& op) { std::ranges::for_each(op.results, add); });
  return labels;
}

std::vector<Lines> neighbours(const Lines& lines, const plan::Plan& plan,
                              const std::set<std::string>& placed) {
  // Of the kernels that write one name, the last does the work, and the earlier ones fill it.
  std::vector<Lines> kinds;
  std::set<std::string> subjects;
  const Lines chosen = explain::lines_of(plan);
  for (const Line& line : chosen | std::views::reverse) {
    if (line.verb == "launch" && subjects.insert(line.subject).second)
      kinds.push_back(launch_changes(line, plan));
  }
  kinds.push_back(place_changes(plan, placed));

  // They take turns, so that a short search reaches every kernel.
  std::vector<Lines> found;
  const std::size_t turns = std::ranges::max(kinds, {}, &Lines::size).size();
  for (std::size_t turn = 0; turn < turns; ++turn) {
    for (const Lines& changes : kinds) {
      if (turn < changes.size()) found.push_back(with(lines, changes[turn]));
    }
  }
  return found;
}

}  // namespace heddle::tune
