// What one iteration of each host loop costs.

#include <algorithm>

#include "explain/parts.hpp"

namespace heddle::explain {
namespace {

/// In the order of their steps.
void collect_host_loops(const ir::Block& block, std::vector<const ir::Op*>& loops) {
  for (const ir::Op* op : block.ops) {
    if (is_parallel(*op)) continue;
    if (op->kind == ir::OpKind::loop) loops.push_back(op);
    for (const ir::Block* inner : op->blocks()) collect_host_loops(*inner, loops);
  }
}

class LoopCounter {
 public:
  explicit LoopCounter(const lower::Lowered& lowered) : lowered_(lowered) {
    collect_host_loops(lowered.plan->function.body(), loops_);
  }

  std::vector<LoopReport> run() {
    count(lowered_.steps);
    return std::move(reports_);
  }

 private:
  LoopReport count(const lower::Steps& steps) {
    LoopReport total;
    for (const lower::Step& step : steps)
      std::visit([&](const auto& action) { add(action, total); }, step.action);
    return total;
  }

  void add(const auto& /*free_step*/, LoopReport& /*total*/) {}
  void add(const lower::Fetch& /*step*/, LoopReport& total) { ++total.host_waits; }
  void add(const lower::MakeWritable& /*step*/, LoopReport& total) { ++total.possible_copies; }

  /// Constant memory is filled for each launch, and a texture may need a copy in its own layout.
  void add(const lower::Launch& step, LoopReport& total) {
    const lower::Kernel& kernel = lowered_.kernels[step.kernel];
    const auto textures = std::ranges::count(kernel.arguments, lower::Argument::Kind::texture,
                                             &lower::Argument::kind);
    ++total.launches;
    total.possible_copies += static_cast<int>(std::ssize(kernel.constants) + textures);
  }

  void add(const lower::Branch& step, LoopReport& total) {
    const LoopReport if_true = count(step.if_true);
    const LoopReport if_false = count(step.if_false);
    total.launches += std::max(if_true.launches, if_false.launches);
    total.possible_copies += std::max(if_true.possible_copies, if_false.possible_copies);
    total.host_waits += std::max(if_true.host_waits, if_false.host_waits);
    total.inner_loops += std::max(if_true.inner_loops, if_false.inner_loops);
  }

  void add(const lower::Loop& step, LoopReport& total) {
    const std::size_t number = reports_.size();
    reports_.emplace_back();
    LoopReport own = count(step.body);
    const Location& location = loops_.at(number)->location;
    own.source = source_line(*location.file, location.line());
    const auto& notes = lowered_.plan->loop_notes;
    if (const auto note = notes.find(to_string(location)); note != notes.end())
      own.steps = note->second;
    reports_[number] = std::move(own);
    ++total.inner_loops;
  }

  const lower::Lowered& lowered_;
  std::vector<const ir::Op*> loops_;
  std::vector<LoopReport> reports_;
};

}  // namespace

std::vector<LoopReport> report_loops(const lower::Lowered& lowered) {
  return LoopCounter(lowered).run();
}

}  // namespace heddle::explain
