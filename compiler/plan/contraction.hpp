// A contraction is a reduction in which some operands ignore the result's rows and others its
// columns, so that a tile of results needs far fewer elements than it has terms.
#pragma once

#include "plan/plan.hpp"

namespace heddle::plan {

/// With fewer terms, writing the results takes longer than computing them.
constexpr std::int64_t kFewestTerms = 16;

/// A kernel's indices, by the operands that use them.
struct Contraction {
  const ir::Op* reduction = nullptr;
  ir::Values batch;
  ir::Values rows;
  ir::Values columns;  ///< They include the kernel's last index.
};

std::optional<Contraction> find_contraction(const ir::Op& kernel);

/// The reduction across a contraction's columns that follows it in its kernel, or null.
const ir::Op* fold_of(const ir::Op& kernel);

/// Whether it divides its last index, as for merged axes. Each of a thread's columns then needs
/// registers for an address of its own.
bool divides_columns(const ir::Op& kernel);

/// The factors of a sum of products that tensor cores can take.
struct Factors {
  ir::Value* of_row = nullptr;
  ir::Value* of_column = nullptr;
};

/// Whatever its indices are. Its factors may be the other way round.
std::optional<Factors> factors_for_tensor_cores(const ir::Op& reduction);
/// In a kernel whose indices are at most a batch, rows and columns.
std::optional<Factors> find_factors(const ir::Op& kernel, const ir::Op& reduction);

/// The array that a factor reads, if that holds just its values, with the terms along each row and
/// the rows on 16 bytes.
const ir::Value* packed_array(const ir::Value* factor, ir::Value* index, const ir::Op& reduction,
                              bool are_parameters_aligned);

}  // namespace heddle::plan
