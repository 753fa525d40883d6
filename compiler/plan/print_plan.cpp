#include <fmt/format.h>

#include <array>

#include "ir/walk.hpp"
#include "plan/plan.hpp"
#include "plan/requests.hpp"

namespace heddle::plan {
namespace {

/// In the words of a schedule's `launch` line.
std::string spell_launch(const Kernel& kernel, const std::vector<std::string>& axis_names) {
  const Mapping& mapping = kernel.mapping;
  std::vector<std::pair<std::string, const Spread*>> spreads;
  for (std::size_t axis = mapping.axes.size(); axis-- > 0;)
    spreads.emplace_back(axis_names[axis], &mapping.axes[axis]);
  if (!mapping.collectives.empty())
    spreads.emplace_back(mapping.collectives[0]->body->indices[0]->name, &mapping.lanes);
  if (spreads.empty()) return "block(1)";

  const auto option = [&](std::string_view word, auto field, std::int64_t omitted) {
    std::vector<std::string> numbers;
    for (const auto& [name, spread] : spreads) {
      if (spread->*field != omitted) numbers.push_back(fmt::format("{}: {}", name, spread->*field));
    }
    return numbers.empty() ? "" : fmt::format(" {}({})", word, fmt::join(numbers, ", "));
  };
  const std::string text = option("block", &Spread::threads, 0) +
                           option("items", &Spread::items, 1) + option("run", &Spread::run, 1) +
                           option("grid", &Spread::grid, 0);
  const bool has_steps = kernel.stream && kernel.stream->steps() > 1;
  return text.substr(1) + (has_steps ? fmt::format(" steps({})", kernel.stream->steps()) : "");
}

std::vector<std::string> axis_names(const ir::Op& kernel) {
  std::vector<std::string> names;
  for (const ir::Value* index : kernel.body->indices) names.push_back(index->name);
  return names;
}

std::string describe_kernel(const Kernel& kernel, std::size_t number) {
  std::vector<std::string> names;
  for (const ir::Value* result : kernel.op->results) names.push_back(name_of(result));
  std::string text = fmt::format("kernel {} writes {}\n  strategy: {}\n  launch: {}\n", number,
                                 names.empty() ? "nothing" : fmt::to_string(fmt::join(names, ", ")),
                                 describe_strategy(kernel.mapping), describe_launch(kernel));
  for (const Stage& stage : kernel.stages) text += fmt::format("  stage: {}\n", describe(stage));
  if (kernel.bins)
    text += fmt::format("  bins: {} of {} in shared memory{}{}\n", kernel.bins->capacity,
                        name_of(kernel.bins->type),
                        kernel.bins->follows_tile ? ", for the block's tile" : "",
                        kernel.bins->may_overflow ? ", if they are enough" : "");
  for (const KeptTerm& term : kernel.kept.terms)
    text +=
        fmt::format("  kept: {} in {}\n",
                    term.first->op->kind == ir::OpKind::read ? name_of(term.first->op->operands[0])
                                                             : name_of(term.first),
                    kernel.kept.space == ir::Space::shared ? "shared memory" : "registers");
  if (!kernel.wide_accesses.empty())
    text += fmt::format("  wide accesses: {}\n", kernel.wide_accesses.size());
  return text;
}

}  // namespace

std::string describe_strategy(const Mapping& mapping) {
  constexpr std::array<std::string_view, 15> kStrategies = {"single thread",
                                                            "map",
                                                            "gather",
                                                            "transpose",
                                                            "stencil",
                                                            "scatter",
                                                            "scatter into private bins",
                                                            "full reduction",
                                                            "row reduction",
                                                            "column reduction",
                                                            "reduction in each thread",
                                                            "contraction",
                                                            "scan",
                                                            "contraction on tensor cores",
                                                            "streamed stencil"};
  constexpr std::array<std::string_view, 3> kSteps = {"", ", in parts", ", joining the parts"};
  return fmt::format("{}{}{}", kStrategies[static_cast<std::size_t>(mapping.strategy)],
                     mapping.looks_back ? ", looking back" : "",
                     kSteps[static_cast<std::size_t>(mapping.step)]);
}

std::string describe_launch(const Kernel& kernel) {
  return spell_launch(kernel, axis_names(*kernel.op));
}

std::string describe_scheduled_launch(const Kernel& kernel, const Plan& plan) {
  const bool joins_fold = kernel.mapping.step == Mapping::Step::join && kernel.mapping.parts == 0;
  if (!joins_fold) {
    Kernel scheduled = kernel;
    scheduled.mapping.lanes.grid = kernel.mapping.parts;
    return describe_launch(scheduled);
  }
  // The line speaks of the kernel that folds, as it was before it got an axis for its parts.
  Kernel folding = plan.kernels.at(&kernel - plan.kernels.data() - 1);
  std::vector<std::string> names = axis_names(*kernel.op);
  names.push_back(folding.op->body->indices.back()->name);
  std::vector<Spread>& axes = folding.mapping.axes;
  if (axes.size() > names.size()) axes.erase(axes.begin());
  axes.back().grid = folding.mapping.parts;
  return spell_launch(folding, names);
}

std::string describe(const Stage& stage) {
  std::vector<std::int64_t> sizes;
  for (const Window& window : stage.windows) sizes.push_back(window.size);
  const bool is_padded = !sizes.empty() && stage.pitch != sizes.back();
  return fmt::format(
      "{} elements of '{}' {} {}{}{}", fmt::join(sizes, " x "), name_of(stage.array),
      stage.is_computed ? "computed in" : "copied to",
      stage.space == ir::Space::shared ? "shared memory" : "registers",
      stage.reduction == nullptr ? ""
      : stage.buffers == 1       ? " at each step"
                                 : fmt::format(" at each step, through {} buffers", stage.buffers),
      is_padded              ? fmt::format(", rows padded to {}", stage.pitch)
      : stage.spare_rows > 0 ? fmt::format(", planes padded to {} rows", stage.extents().end()[-2])
                             : "");
}

std::string to_string(const Plan& plan) {
  std::string text = fmt::format("plan {} for sm_{}\n", plan.function.name, plan.target.capability);
  for (const ConstantArray& constant : plan.constants) {
    text +=
        fmt::format("constant: {} elements of '{}'\n", constant.capacity, name_of(constant.array));
  }
  for (std::size_t at = 0; at < plan.kernels.size(); ++at)
    text += describe_kernel(plan.kernels[at], at + 1);
  return text + "\n" + ir::to_string(plan.function);
}

}  // namespace heddle::plan
