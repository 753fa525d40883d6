#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <shared_mutex>
#include <vector>

#include "heddle/jit.hpp"
#include "heddle/slices.hpp"
#include "jit/executable.hpp"
#include "plan/requests.hpp"

namespace heddle {

/// A program's kernels for one class of calls, loaded on one device.
struct Variant {
  Variant(Program program, plan::Specialization specialization, CompiledProgram compiled,
          Device& device)
      : program(std::move(program)),
        specialization(std::move(specialization)),
        executable(std::move(compiled), device) {}

  Program program;  ///< Owns the text that faults quote.
  plan::Specialization specialization;
  Executable executable;
};

/// A program, and the variants that its calls have needed. It is thread-safe.
class VariantCache {
 public:
  VariantCache(Program program, const JitOptions& options);

  const Program& program() const { return program_; }
  const plan::Placement& placement_of_parameter(std::size_t at) const { return parameters_[at]; }
  /// A filtered result is two yields: its elements and its count.
  const plan::Placement& placement_of_yield(std::size_t at) const { return yields_[at]; }
  const std::optional<IndependentRows>& independent_rows() const { return independent_rows_; }
  bool replays_loops() const { return replays_loops_; }

  /// Compiles one if need be. Meanwhile, other threads can still get those that exist.
  std::shared_ptr<const Variant> get(Device& device, const Sizes& sizes, bool is_aligned);
  std::size_t count() const;

 private:
  const ir::Function& function() const;
  std::shared_ptr<const Variant> find(const Device& device, const Sizes& sizes,
                                      bool is_aligned) const;
  std::shared_ptr<const Variant> compile(Device& device, plan::Specialization specialization,
                                         bool is_aligned) const;

  Program program_;
  bool line_info_;
  bool replays_loops_;
  std::optional<IndependentRows> independent_rows_;
  std::vector<plan::Placement> parameters_;
  std::vector<plan::Placement> yields_;

  std::mutex compiling_;
  plan::SizeClassifier classifier_;  ///< Guarded by `compiling_`.
  mutable std::shared_mutex listing_;
  std::vector<std::shared_ptr<const Variant>> variants_;
};

}  // namespace heddle
