#pragma once

#include <functional>
#include <unordered_set>

#include "ir/ir.hpp"

// Questions about the structure of the IR.

namespace heddle::ir {

using OpSet = std::unordered_set<const Op*>;
using ValueSet = std::unordered_set<const Value*>;

/// Every operation in the block, at any depth, each before those inside it.
void walk(const Block& block, const std::function<void(const Op&)>& visit);
/// Whether the operation, or one inside it, passes the test.
bool contains(const Op& op, const std::function<bool(const Op&)>& test);
bool contains(const Block& block, const std::function<bool(const Op&)>& test);

/// The operands, guard, range bounds and result extents, but nothing that its blocks use.
Values direct_uses(const Op& op);
/// What the operation and all inside it use from outside, in order of first use; no constants.
Values free_values(const Op& op);

/// The values that the operation needs while its blocks run.
ValueSet used_inside(const Op& op);
bool is_defined_in(const Value* value, const Block& block);
/// Whether `op` is `outer`, or is somewhere inside it.
bool is_within(const Op& op, const Op& outer);
/// The nearest operation of that kind around `op`.
const Op& enclosing(const Op& op, OpKind kind);

/// Whether it prints or asserts, and so matters even if nothing uses its results.
bool has_effects(const Op& op);
/// Whether it has effects or holds a bounds check, and so may run only where the source says.
bool may_fault(const Op& op);
/// Whether all its ranges are made of size expressions.
bool has_known_ranges(const Block& block);
/// Whether its body runs per element.
bool is_parallel(const Op& op);

/// The operations inside `scope` that `roots` need, transitively. The search stops at the values
/// that `is_available` accepts.
OpSet slice(const Values& roots, const Block& scope,
            const std::function<bool(const Value*)>& is_available = nullptr);

/// `sources`, and all values inside `scope` that depend on them. An index depends on its bounds,
/// and a loop's carried values on all that the loop uses.
ValueSet dependents(const Values& sources, const Block& scope);
ValueSet dependents(const Value* source, const Block& scope);
bool uses_any(const Op& op, const ValueSet& values);

}  // namespace heddle::ir
