#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <unordered_map>
#include <vector>

#include "ir/ir.hpp"

namespace heddle::plan {

/// The values of one size that a plan must be right for, and the one that it should be fast for.
struct SizeClass {
  ir::Interval interval;
  std::int64_t typical = 0;

  static SizeClass exactly(std::int64_t size) { return {ir::Interval::exactly(size), size}; }
};

/// What a plan may assume about its calls.
struct Specialization {
  std::vector<SizeClass> sizes;
  bool is_aligned = false;  ///< Every array starts on 16 bytes; else kernels look.
};

/// For any sizes at all.
Specialization any_sizes(const ir::Function& function);
/// For a single call with these sizes.
Specialization sizes_like(const ir::Function& function, const std::vector<std::int64_t>& sizes);

/// Sorts a function's calls into classes that share their kernels. Row lengths are always fixed.
/// So are the first few short values of any other size, and its later short values share a class.
/// Long ones share a class for each power of four.
class SizeClassifier {
 public:
  explicit SizeClassifier(const ir::Function& function);

  Specialization classify(const std::vector<std::int64_t>& sizes);

 private:
  struct History {
    bool is_row_length = false;
    std::set<std::int64_t> fixed_values;

    SizeClass classify(std::int64_t size);
  };

  std::vector<History> histories_;
};

/// Typical values of integers, for choosing a strategy. Nothing that is right depends on them.
class Estimates {
 public:
  Estimates(const ir::Function& function, const Specialization& specialization)
      : function_(function), specialization_(specialization) {}

  /// Nothing for a value that depends on data.
  std::optional<double> of(const ir::Value* value);
  /// A guess, where the range depends on data.
  double length(const ir::Range& range);
  double points(const ir::Block& block);
  double elements(const ir::Value* array);

 private:
  std::optional<double> compute(const ir::Value* value);

  const ir::Function& function_;
  const Specialization& specialization_;
  std::unordered_map<const ir::Value*, std::optional<double>> known_;
};

/// The quotient of two estimates. An empty range counts as 1, since no choice can rest on a NaN.
inline double divide_among(double total, double count) { return total / (count > 0 ? count : 1); }

/// The most points that a range can have.
ir::Wide longest(const ir::Range& range);
/// Whether an index goes from 0 to an extent that is known before anything runs.
bool is_whole_extent(const ir::Value* index);
/// Whether rows as long as the index's range are known not to start on a sector of memory.
bool is_ragged_length(const ir::Value* index);

}  // namespace heddle::plan
