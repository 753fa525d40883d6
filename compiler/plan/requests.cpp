#include "plan/requests.hpp"

#include <algorithm>
#include <limits>
#include <utility>

#include "support/diagnostics.hpp"

namespace heddle::plan {

using ir::Space;

bool Placement::leaves_reads_open() const {
  return std::ranges::all_of(spaces, [](Space space) { return space >= Space::managed; }) ||
         !is_from_user();
}

bool Placement::needs_storage() const {
  return has(Space::global) || has(Space::constant) || is_texture() || has(Space::managed);
}

Placement placement_of(const ir::Value* value) {
  Placement placement;
  for (const ir::Directive* directive : value->directives) {
    if (directive->spaces.empty()) continue;
    if (placement.directive != nullptr && directive->priority < placement.directive->priority)
      continue;
    if (placement.directive != nullptr && directive->priority > placement.directive->priority)
      placement = {};
    placement.directive = directive;
    placement.spaces.insert(directive->spaces.begin(), directive->spaces.end());
  }
  return placement;
}

namespace {

LaunchRequest launch_request_in(const ir::Directives& directives) {
  LaunchRequest request;
  std::map<ir::LaunchOption, int> priorities;
  for (const ir::Directive* directive : directives) {
    for (const auto& [option, numbers] : directive->launch) {
      const auto [priority, is_first] = priorities.try_emplace(option, directive->priority);
      if (directive->priority < priority->second) continue;
      if (!is_first && directive->priority == priority->second && numbers != request[option]) {
        refuse(numbers.location,
               fmt::format("this differs from the '{}' at {}, which applies to the same kernel",
                           name_of(option), to_string(request[option].location)),
               "keep one of them");
      }
      priority->second = directive->priority;
      request[option] = numbers;
    }
  }
  return request;
}

}  // namespace

bool reads_staged_array(const ir::Op& op) {
  return op.kind == ir::OpKind::read && placement_of(op.operands[0]).is_staged();
}

LaunchRequest launch_request_of(const ir::Values& values) {
  ir::Directives directives;
  for (const ir::Value* value : values)
    directives.insert(directives.end(), value->directives.begin(), value->directives.end());
  return launch_request_in(directives);
}

LaunchRequest launch_request_of(const ir::Value* value) {
  return launch_request_in(value->directives);
}

bool names_index(const LaunchRequest& request, const std::string& name) {
  return std::ranges::any_of(request, [&](const auto& option) {
    return std::ranges::count(option.second.indices, name) > 0;
  });
}

void place(ir::Function& function, ir::Value* array, Space space, std::string reason) {
  function.directives.push_back(std::make_shared<const ir::Directive>(
      ir::Directive{.subject = array->name,
                    .location = function.location,
                    .priority = std::numeric_limits<int>::min(),
                    .spaces = {space},
                    .reason = std::move(reason)}));
  array->directives.push_back(function.directives.back().get());
}

void refuse(Location location, std::string message, std::string fix) {
  throw Diagnostic{location, std::move(message), std::move(fix)};
}

std::string describe_bytes(std::int64_t bytes) {
  std::string digits = std::to_string(bytes);
  for (auto at = std::ssize(digits) - 3; at > 0; at -= 3) digits.insert(at, ",");
  return digits + " bytes";
}

}  // namespace heddle::plan
