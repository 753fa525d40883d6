#pragma once

#include <array>
#include <map>
#include <string>
#include <variant>
#include <vector>

#include "heddle/texture.hpp"
#include "lower/kernel_ir.hpp"
#include "plan/plan.hpp"

// A plan as kernels and the host's steps between them. The JIT executes the steps, and the
// generated launcher spells them out.

namespace heddle::lower {

/// Of each `Filter`, in order. But for the first, they are the border modes' names too.
constexpr std::array<std::string_view, 6> kFilterNames = {"none",   "clamp",   "wrap",
                                                          "mirror", "reflect", "zero"};

struct Argument {
  enum class Kind : std::uint8_t { scalar, array, texture, fault_record };

  Kind kind = Kind::scalar;
  const ir::Value* value = nullptr;
  VariablePtr parameter;
  Filter filter = Filter::none;  ///< Of a texture.
};

/// The blocks along one dimension of the grid: `fixed`, or else one a tile, up to `most`.
struct GridDimension {
  ir::Range range;
  std::int64_t tile = 1;
  std::int64_t fixed = 0;
  std::int64_t most = 0;
  bool is_folded = false;  ///< Then the kernel has work even if the range is empty.
};

struct ConstantUse {
  const ir::Value* array;
  VariablePtr symbol;
};

struct Kernel {
  const plan::Kernel* plan = nullptr;
  VariablePtr name;
  std::vector<Argument> arguments;
  std::vector<ConstantUse> constants;
  /// From x on. There is no launch if one of their ranges is empty.
  std::vector<GridDimension> grid;
  std::array<int, 3> block = {1, 1, 1};
  int dynamic_shared_bytes = 0;
  Statements body;
};

struct Step;
/// The buffers that a list of steps introduces are released when it ends.
using Steps = std::vector<Step>;

/// A size, a parameter, an operation on the host's scalars, or an assertion.
struct Compute {
  const ir::Op* op;
};
/// Waits for the device, and reads one of its scalars.
struct Fetch {
  const ir::Op* op;
};
/// Where a new buffer should be: in the memory of result `home` if that is free.
struct Whereabouts {
  std::optional<int> home;
  bool is_managed = false;
};
struct Allocate {
  const ir::Value* array;
  Whereabouts where;
};
/// Copies the array's buffer, unless it is the buffer's only user and may write to it.
struct MakeWritable {
  const ir::Value* array;
  Whereabouts where;
};
/// Introduces values that the steps after it assign.
struct Declare {
  ir::Values values;
};
/// All at once. Arrays share their buffers.
struct Assign {
  ir::Values to;
  ir::Values from;
};
struct Release {
  const ir::Value* array;
};
struct Launch {
  std::size_t kernel;
};
struct Branch {
  const ir::Value* condition;
  Steps if_true;
  Steps if_false;
};
struct Loop {
  const ir::Value* index;  ///< Null if it runs until an exit.
  Steps body;
};
struct Exit {};

struct Step {
  std::variant<Compute, Fetch, Allocate, MakeWritable, Declare, Assign, Release, Launch, Branch,
               Loop, Exit>
      action;
};

struct Lowered {
  const plan::Plan* plan = nullptr;
  std::vector<Kernel> kernels;
  std::map<const ir::Value*, VariablePtr> constant_symbols;
  /// The number that kernels report for each site, from 1. Empty if they cannot fault.
  std::map<int, int> fault_numbers;
  /// Afterwards, each of the function's yields is copied to its result, unless it is there.
  Steps steps;
};

/// The plan must outlive the result.
Lowered lower(const plan::Plan& plan);

/// The steps as a C++ function on the CUDA runtime API.
struct Launcher {
  std::vector<VariablePtr> parameters;
  Statements body;
};
/// Without `checks_alignment`, its caller must see to what the plan assumes of that.
Launcher lower_launcher(const Lowered& lowered, bool checks_alignment);

}  // namespace heddle::lower
