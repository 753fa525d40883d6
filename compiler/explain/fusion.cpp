// Which arrays of the source each kernel computes on the way, and why it stores the rest.

#include <algorithm>
#include <tuple>

#include "explain/parts.hpp"

namespace heddle::explain {
namespace {

using ir::Op;
using ir::Value;

using Stretch = std::tuple<const SourceFile*, std::size_t, std::size_t>;

Stretch stretch_of(const Op& op) { return {op.location.file, op.location.begin, op.location.end}; }

/// The labelled arrays that would each take a kernel if nothing were fused.
void collect_definitions(const ir::Block& block, std::vector<const Value*>& arrays) {
  for (const Op* op : block.ops) {
    if (!is_parallel(*op)) {
      for (const ir::Block* inner : op->blocks()) collect_definitions(*inner, arrays);
      continue;
    }
    std::ranges::copy_if(op->results, std::back_inserter(arrays), [](const Value* value) {
      return value->is_array && !value->label.empty();
    });
  }
}

/// What `roots` are computed from, as far back as the arrays that are stored.
ir::ValueSet ingredients_of(std::vector<const Value*> roots, const std::set<std::string>& stored) {
  ir::ValueSet seen;
  while (!roots.empty()) {
    const Op* definition = roots.back()->op;
    roots.pop_back();
    if (definition == nullptr) continue;
    for (const Value* input : free_values(*definition)) {
      if (!stored.contains(input->label) && seen.insert(input).second) roots.push_back(input);
    }
  }
  return seen;
}

/// The planner's reason, if its last word on the array started with `verdict`.
std::string recorded_reason(const plan::Plan& plan, const std::string& label,
                            std::string_view verdict) {
  const auto fate = plan.fates.find(label);
  if (fate == plan.fates.end() || !fate->second.starts_with(verdict)) return "";
  return fate->second.substr(verdict.size());
}

void add_once(std::vector<Fate>& fates, const std::string& array, std::string reason) {
  if (std::ranges::count(fates, array, &Fate::array) == 0)
    fates.push_back({array, std::move(reason)});
}

}  // namespace

std::set<std::string> stored_labels(const plan::Plan& plan) {
  std::set<std::string> labels;
  for (const plan::Kernel& kernel : plan.kernels) {
    for (const Value* result : kernel.op->results) labels.insert(result->label);
  }
  labels.erase("");
  return labels;
}

std::vector<Fate> fused_into(const plan::Kernel& kernel, const plan::Plan& plan,
                             const ir::Function& source) {
  std::vector<const Value*> arrays;
  collect_definitions(source.body(), arrays);
  std::vector<const Value*> written;
  std::ranges::copy_if(arrays, std::back_inserter(written), [&](const Value* array) {
    return std::ranges::count(kernel.op->results, array->label, &Value::label) > 0;
  });
  const std::set<std::string> stored = stored_labels(plan);
  const ir::ValueSet ingredients = ingredients_of(written, stored);

  // Fused code keeps its place in the source. That place may be in a function with other callers,
  // so the kernel's results must also need the array, where they have labels to tell by.
  std::set<Stretch> code;
  ir::walk(*kernel.op->body, [&](const Op& op) { code.insert(stretch_of(op)); });
  const auto is_in_kernel = [&](const Op& op) { return code.contains(stretch_of(op)); };

  std::vector<Fate> fused;
  for (const Value* array : arrays) {
    const bool is_needed = written.empty() || ingredients.contains(array);
    if (stored.contains(array->label) || !is_needed || !contains(*array->op->body, is_in_kernel))
      continue;
    const std::string reason = recorded_reason(plan, array->label, "never stored: ");
    add_once(fused, array->label, reason.empty() ? "only this kernel needs it" : reason);
  }
  return fused;
}

std::vector<Fate> stored_by(const plan::Kernel& kernel, const plan::Plan& plan) {
  std::vector<Fate> stored;
  for (const Value* result : kernel.op->results) {
    std::string reason = recorded_reason(plan, result->label, "stored: ");
    if (std::ranges::count(plan.function.body().yields, result) > 0) {
      reason = "it is a result";
    } else if (kernel.mapping.step == plan::Mapping::Step::parts) {
      reason = "another kernel joins the parts";
    } else if (reason.empty()) {
      reason = "later steps need it in memory";
    }
    add_once(stored, label_or_name(result), std::move(reason));
  }
  return stored;
}

}  // namespace heddle::explain
