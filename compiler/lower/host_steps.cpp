// The host's part of a plan. Buffers are shared until something writes them, and released at their
// last use, so a swap moves no data, an update runs in place, and a loop reuses what it released.

#include <algorithm>

#include "lower/kernel_writer.hpp"
#include "plan/requests.hpp"

namespace heddle::lower {
namespace {

using ir::Block;
using ir::Op;
using ir::OpKind;
using ir::Value;
using ir::Values;

/// Which result each array may end up as, so that it can be computed there from the start.
class Homes {
 public:
  explicit Homes(const Block& root) {
    ir::walk(root, [&](const Op& op) {
      if (op.kind == OpKind::exit) exits_.emplace(&enclosing(op, OpKind::loop), &op);
    });
    for (std::size_t at = 0; at < root.yields.size(); ++at) homes_.try_emplace(root.yields[at], at);
    for (const Value* result : root.yields) spread_back(result, homes_.at(result));
  }

  std::optional<int> of(const Value* array) const {
    const auto found = homes_.find(array);
    return found == homes_.end() ? std::nullopt : std::optional(found->second);
  }

 private:
  void claim(const Value* array, int home) {
    if (homes_.try_emplace(array, home).second) spread_back(array, home);
  }

  void spread_back(const Value* array, int home) {
    const Op& op = array->op != nullptr ? *array->op : *array->block->parent;
    const Values& siblings = array->op != nullptr ? op.results : op.body->arguments;
    const std::size_t at = std::ranges::find(siblings, array) - siblings.begin();
    if (op.kind == OpKind::scatter || op.kind == OpKind::loop) claim(op.operands[at], home);
    if (op.kind != OpKind::branch && op.kind != OpKind::loop) return;
    for (const Block* block : op.blocks()) claim(block->yields[at], home);
    for (auto [exit, end] = exits_.equal_range(&op); exit != end; ++exit)
      claim(exit->second->operands[at], home);
  }

  std::map<const Value*, int> homes_;
  std::multimap<const Op*, const Op*> exits_;
};

class StepWriter {
 public:
  StepWriter(const Lowered& lowered, const ir::LastUses& last_uses)
      : lowered_(lowered), last_uses_(last_uses), homes_(lowered.plan->function.body()) {}

  Steps steps_of(const Block& block) {
    Steps steps;
    for (const Op* op : block.ops) add_steps(*op, steps);
    return steps;
  }

 private:
  Whereabouts whereabouts_of(const Value* array) const {
    return {homes_.of(array), plan::placement_of(array).has(ir::Space::managed)};
  }

  void add_steps(const Op& op, Steps& steps) {
    switch (op.kind) {
      case OpKind::read: steps.push_back({Fetch{&op}}); break;
      case OpKind::undefined: return allocate_undefined(op, steps);
      case OpKind::scatter: return add_launch(op, steps);
      case OpKind::branch: add_branch(op, steps); break;
      case OpKind::loop: add_loop(op, steps); break;
      case OpKind::exit:
        steps.push_back({Assign{enclosing(op, OpKind::loop).body->arguments, op.operands}});
        return steps.push_back({Exit{}});
      default: steps.push_back({Compute{&op}});
    }
    release(last_uses_.at(op).on_exit, steps);
  }

  static void release(const Values& arrays, Steps& steps) {
    for (const Value* array : arrays) steps.push_back({Release{array}});
  }

  /// An undefined array that only one kernel fills is allocated later, as that kernel's result.
  void allocate_undefined(const Op& op, Steps& steps) {
    const auto& ops = op.parent->ops;
    const ir::ValueSet wanted = {op.result()};
    const auto user = std::find_if(std::ranges::find(ops, &op) + 1, ops.end(),
                                   [&](const Op* next) { return uses_any(*next, wanted); });
    const bool is_filled_at_once =
        user != ops.end() && (*user)->kind == OpKind::scatter &&
        std::ranges::count((*user)->operands, op.result()) == 1 &&
        std::ranges::count(last_uses_.at(**user).on_entry, op.result()) > 0;
    if (is_filled_at_once) {
      unallocated_.insert(op.result());
    } else {
      steps.push_back({Allocate{op.result(), whereabouts_of(op.result())}});
    }
  }

  void add_launch(const Op& op, Steps& steps) {
    Values later = last_uses_.at(op).on_exit;
    Values now = last_uses_.at(op).on_entry;
    for (std::size_t at = 0; at < op.results.size(); ++at) {
      Value* target = op.operands[at];
      if (unallocated_.contains(target)) {
        std::erase(now, target);
        steps.push_back({Allocate{op.results[at], whereabouts_of(op.results[at])}});
        continue;
      }
      steps.push_back({Declare{{op.results[at]}}});
      steps.push_back({Assign{{op.results[at]}, {target}}});
      if (reads_in_place(op, target) && std::erase(later, target) > 0) now.push_back(target);
    }
    release(now, steps);
    for (std::size_t at = 0; at < op.results.size(); ++at) {
      if (!unallocated_.contains(op.operands[at]))
        steps.push_back({MakeWritable{op.results[at], whereabouts_of(op.results[at])}});
    }
    const auto kernel =
        std::ranges::find(lowered_.kernels, &op, [](const Kernel& k) { return k.plan->op; });
    steps.push_back({Launch{static_cast<std::size_t>(kernel - lowered_.kernels.begin())}});
    release(later, steps);
  }

  /// A block's steps, then the handing over of its yields.
  Steps steps_into(const Block& block, const Values& targets) {
    Steps steps = steps_of(block);
    steps.push_back({Assign{targets, block.yields}});
    return steps;
  }

  void add_branch(const Op& op, Steps& steps) {
    steps.push_back({Declare{op.results}});
    steps.push_back({Branch{op.operands[0], steps_into(*op.body, op.results),
                            steps_into(*op.otherwise, op.results)}});
  }

  void add_loop(const Op& op, Steps& steps) {
    const Values& carried = op.body->arguments;
    steps.push_back({Declare{carried}});
    steps.push_back({Assign{carried, op.operands}});
    release(last_uses_.at(op).on_entry, steps);
    steps.push_back({Loop{op.body->indices.empty() ? nullptr : op.body->indices[0],
                          steps_into(*op.body, carried)}});
    steps.push_back({Declare{op.results}});
    steps.push_back({Assign{op.results, carried}});
    for (const Value* value : carried) {
      if (value->is_array) steps.push_back({Release{value}});
    }
  }

  const Lowered& lowered_;
  const ir::LastUses& last_uses_;
  Homes homes_;
  ir::ValueSet unallocated_;
};

}  // namespace

Lowered lower(const plan::Plan& plan) {
  Lowered lowered{&plan};
  for (const auto& [array, capacity] : plan.constants) {
    lowered.constant_symbols[array] =
        std::make_shared<Variable>(Variable{plan.function.name + "_" + hint_for(array),
                                            Variable::Kind::constant_array,
                                            array->type,
                                            {capacity}});
  }
  for (const plan::Kernel& kernel : plan.kernels) {
    ir::walk(*kernel.op->body, [&](const Op& op) {
      if (op.site != 0)
        lowered.fault_numbers.try_emplace(op.site, lowered.fault_numbers.size() + 1);
    });
  }
  const UnsafeExtrema extrema(plan);
  const ir::LastUses last_uses(plan.function.body());
  for (const plan::Kernel& kernel : plan.kernels)
    lowered.kernels.push_back(KernelWriter(kernel, lowered, last_uses, extrema).run());
  lowered.steps = StepWriter(lowered, last_uses).steps_of(plan.function.body());
  return lowered;
}

}  // namespace heddle::lower
