#pragma once

#include <cstdint>
#include <memory>
#include <unordered_map>
#include <vector>

#include "heddle/host_array.hpp"
#include "ir/ir.hpp"

namespace heddle {

/// Copied before a write, unless the writer is its only owner.
using SharedArray = std::shared_ptr<HostArray>;

/// The writes of a running scatter.
class Writes {
 public:
  struct Write {
    int target;
    std::int64_t offset;
    Scalar value;
  };

  /// Where the scatter's body reads a target, writes must be deferred until the end.
  Writes(ir::WriteMode mode, std::vector<SharedArray> targets, bool are_deferred);

  const HostArray& target(int number) const { return *targets_[number]; }
  void add(const Write& write);
  /// Gives the changed targets.
  std::vector<SharedArray> finish();

 private:
  void apply(const Write& write);

  ir::WriteMode mode_;
  std::vector<SharedArray> targets_;
  bool are_deferred_;
  std::vector<Write> deferred_;
  /// Sums into 16-bit floats, which are rounded only once.
  std::unordered_map<std::int64_t, float> half_totals_;
};

}  // namespace heddle
