// Attaches the schedules' lines to the values that they name, call by call.

#include <algorithm>

#include "sema/translator.hpp"

namespace heddle::sema {

/// Starts the frame of a call, with its own schedule and what its callers say about it.
Translator::Frame Translator::enter(const FunctionInfo& function) {
  const std::string& name = function.syntax->name.text;
  const bool is_entry = &function == &entry_;
  Frame frame{.prefix = is_entry ? "" : frame_.prefix + name + ".", .depth = frame_.depth + 1};
  for (const auto& [path, directive] : frame_.orders) {
    if (path.size() > 1 && path.front() == name)
      frame.orders.push_back({path.subspan(1), directive});
  }
  const FunctionSchedule& schedule = schedules_.of(function);
  for (const auto& [path, directive] : schedule.instructions) {
    auto own = std::make_shared<ir::Directive>(directive);
    own->priority -= frame.depth;
    frame.orders.push_back({path, own.get()});
    function_.directives.push_back(std::move(own));
  }
  build_.math = build_.math | schedule.math;
  return frame;
}

bool Translator::is_scheduled(const std::string& name) const {
  return std::ranges::any_of(frame_.orders, [&](const Order& order) { return order.names(name); });
}

void Translator::refuse_orders_on_constant(const std::string& name) {
  for (const Order& order : frame_.orders) {
    if (!order.names(name)) continue;
    diagnostics_.error(order.directive->location,
                       fmt::format("no kernel writes '{}': it is a constant", name),
                       "name an array that is computed from it");
  }
}

void Translator::attach_schedule(const std::string& name, const Operands& operands) {
  for (const Operand& operand : operands) {
    ir::Value* value = operand.value;
    if (value == nullptr) continue;
    // The shortest way to name it is through the outermost function that does.
    const std::string label = frame_.prefix + name;
    const auto depth_of = [](const std::string& path) { return std::ranges::count(path, '.'); };
    if (!value->constant && (value->label.empty() || depth_of(label) < depth_of(value->label)))
      value->label = label;
    for (const Order& order : frame_.orders) {
      if (order.names(name)) value->directives.push_back(order.directive);
    }
  }
}

}  // namespace heddle::sema
