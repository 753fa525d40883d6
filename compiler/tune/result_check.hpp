#pragma once

#include <map>
#include <memory>
#include <vector>

#include "jit/execute.hpp"

namespace heddle::tune {

using DeviceBytes = std::unique_ptr<void, std::function<void(void*)>>;
DeviceBytes allocate_zeros(Device& device, std::size_t bytes);

/// Compares every element of a call's results with a copy of earlier ones, on the device, by the
/// rules and tolerances of `--verify`.
class ResultCheck {
 public:
  /// Compiles the comparisons.
  ResultCheck(const Signature& signature, Device& device, const DeviceArguments& call);

  /// Takes the results that are there now as the right ones.
  void remember();
  /// Zeroes the results, so that a plan cannot pass on what the one before it wrote.
  void clear() const;
  bool agrees() const;

 private:
  struct Result {
    DType type = DType::f32;
    void* data = nullptr;
    std::int64_t count = 0;
    const void* kept_count = nullptr;  ///< Only of a filter, for which `count` starts as the room.
    DeviceBytes expected;
    double typical_magnitude = 0;

    std::size_t bytes() const { return count * size_of(type); }
  };
  struct Comparison {
    Comparison(DType type, Device& device);

    Program program;
    Executable executable;
  };

  void add(Result result);
  bool agrees(const Result& result) const;

  Device& device_;
  std::vector<Result> results_;
  std::map<DType, Comparison> comparisons_;
  DeviceBytes mismatches_;
};

}  // namespace heddle::tune
