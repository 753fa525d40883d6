#pragma once

#include <map>
#include <set>
#include <string>

#include "ir/ir.hpp"

// What the schedule's lines on a value amount to, once the weaker ones have given way.

namespace heddle::plan {

struct Placement {
  std::set<ir::Space> spaces;
  const ir::Directive* directive = nullptr;  ///< Null if nothing places it.

  bool has(ir::Space space) const { return spaces.contains(space); }
  bool is_texture() const { return has(ir::Space::texture) || has(ir::Space::filtered_texture); }
  bool is_staged() const { return has(ir::Space::shared) || has(ir::Space::registers); }
  /// Whether kernels read it as the planner sees fit.
  bool leaves_reads_open() const;
  /// Whether it asks for the whole array to exist in memory.
  bool needs_storage() const;
  bool is_from_user() const { return directive != nullptr && directive->reason.empty(); }
  std::string reason() const { return is_from_user() ? "the schedule says so" : directive->reason; }
};

using LaunchRequest = std::map<ir::LaunchOption, ir::LaunchNumbers>;

Placement placement_of(const ir::Value* value);
bool reads_staged_array(const ir::Op& op);
/// Of the kernel that writes these values.
LaunchRequest launch_request_of(const ir::Values& values);
LaunchRequest launch_request_of(const ir::Value* value);

bool names_index(const LaunchRequest& request, const std::string& name);
inline bool names_index(const LaunchRequest& request, const ir::Value* index) {
  return names_index(request, index->name);
}

/// Records a choice of the planner's in the form of a schedule's line.
void place(ir::Function& function, ir::Value* array, ir::Space space, std::string reason);

[[noreturn]] void refuse(Location location, std::string message, std::string fix);
/// For example "70,000 bytes".
std::string describe_bytes(std::int64_t bytes);

}  // namespace heddle::plan
