#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <set>
#include <shared_mutex>
#include <vector>

#include "jit/compiled_program.hpp"
#include "plan/requests.hpp"

namespace heddle {

/// A program's kernels for one class of calls, loaded on one device.
struct Variant {
  Program program;  ///< Owns the text that faults quote.
  const Device* device = nullptr;
  plan::Specialization specialization;
  CompiledProgram compiled;
  std::unique_ptr<Module> module;
};

/// A program, and the variants that its calls have needed. It is thread-safe.
class VariantCache {
 public:
  explicit VariantCache(Program program);

  const Program& program() const { return program_; }
  const plan::Placement& placement_of_parameter(std::size_t at) const { return parameters_[at]; }
  /// A filtered result is two yields: its elements and its count.
  const plan::Placement& placement_of_yield(std::size_t at) const { return yields_[at]; }

  /// Compiles one if need be. Meanwhile, other threads can still get those that exist.
  std::shared_ptr<const Variant> get(Device& device, const Sizes& sizes, bool is_aligned);
  std::size_t count() const;

 private:
  const ir::Function& function() const;
  std::shared_ptr<const Variant> find(const Device& device, const Sizes& sizes,
                                      bool is_aligned) const;
  plan::Specialization widen_restless_lengths(plan::Specialization specialization);
  std::shared_ptr<const Variant> compile(Device& device,
                                         const plan::Specialization& specialization) const;

  Program program_;
  std::vector<plan::Placement> parameters_;
  std::vector<plan::Placement> yields_;

  std::mutex compiling_;
  std::vector<std::set<std::int64_t>> fixed_values_;  ///< Of each size. Guarded by `compiling_`.
  mutable std::shared_mutex listing_;
  std::vector<std::shared_ptr<const Variant>> variants_;
};

}  // namespace heddle
