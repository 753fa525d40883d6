#pragma once

#include <map>
#include <span>

#include "ir/last_uses.hpp"
#include "lower/code.hpp"
#include "lower/extrema.hpp"

namespace heddle::lower {

/// An operation on scalars alone: a primitive, pick, border or `inside`, without any fault.
Expr lower_scalar(const ir::Op& op, Code& code);

/// An upper bound on the elements of an array.
ir::Wide most_elements(const ir::Value* array);
/// The offset of an element in a dense array. `subscript` gives the value of each summand's.
Expr offset_of(const ir::Value* array, const ir::Values& subscripts, const Code& code,
               const std::function<Expr(const ir::Value*)>& subscript);

/// How a kernel reaches the arrays that are not one element's own.
class Memory {
 public:
  virtual ~Memory() = default;
  virtual Expr read(const ir::Op& read) = 0;
  virtual void write(const ir::Op& write) = 0;
  virtual Expr sample(const ir::Op& sample) = 0;
};

/// The record that kernels report faults to, and the number that each site has there.
struct Faults {
  Expr record;  ///< Null if no kernel can fault.
  const std::map<int, int>* numbers = nullptr;
};

/// Lowers the code that runs for one element in one thread.
class ElementCode {
 public:
  ElementCode(Code& code, Memory& memory, const ir::LastUses& last_uses,
              const UnsafeExtrema& extrema, Faults faults,
              const std::vector<ir::External>& externals)
      : code_(code),
        memory_(memory),
        last_uses_(last_uses),
        extrema_(extrema),
        faults_(std::move(faults)),
        externals_(externals) {}

  /// The same, but through other memory.
  ElementCode(const ElementCode& other, Memory& memory)
      : ElementCode(other.code_, memory, other.last_uses_, other.extrema_, other.faults_,
                    other.externals_) {}

  /// The borders that change nothing, and the tests that hold, in the code being written.
  ir::OpSet assumed;

  void lower(const ir::Op& op);
  void lower(std::span<const ir::Op* const> ops);
  /// Combines a reduction's terms into its totals, which are updated in place.
  void accumulate(const ir::Op& reduction, const Exprs& totals, const Exprs& terms);
  /// The code for a value that is an extremum: opaque, if anything might compare it.
  Expr as_clamp(const ir::Value* value, const Expr& clamp) const;
  /// The same for the variables that hold an operation's results, if it may clamp.
  void hide_clamps(const ir::Op& op, const Exprs& variables);
  /// A functor that combine_threads can call. `totals` give its operands' types.
  Expr functor_for(const ir::Combiner& combiner, const Exprs& totals);

 private:
  void lower_by_kind(const ir::Op& op);
  void lower_block(const ir::Block& block);
  void for_each_point(const ir::Op& op, std::size_t axis, const Code::Action& body);
  void lower_bounds(const ir::Op& op);
  void lower_read(const ir::Op& op);
  void lower_reduce(const ir::Op& op);
  void lower_generate(const ir::Op& op);
  void lower_scatter(const ir::Op& op);
  void lower_write(const ir::Op& op);
  void lower_branch(const ir::Op& op);
  void lower_loop(const ir::Op& op);
  void lower_assertion(const ir::Op& op);
  void lower_print(const ir::Op& op);
  void lower_external(const ir::Op& op);
  void combine_custom(const ir::Combiner& combiner, const Exprs& totals, const Exprs& terms);

  Expr scalar_of(const ir::Op& op);
  Exprs operands_of(const ir::Op& op) const;
  Expr combined(const ir::Op& reduction, std::size_t at, ir::Primitive step, Expr total,
                Expr term) const;
  Expr declare_like(const ir::Value* value);
  Expr take_or_copy(const ir::Value* value, const ir::Value* like, bool may_take);
  Expr local_element(const Expr& storage, const ir::Value* array, const ir::Values& subscripts);
  void copy(const Expr& to, const Expr& from);
  void move_all(const Exprs& to, Exprs from);
  Expr site_of(const ir::Op& op) const { return number(faults_.numbers->at(op.site)); }

  Code& code_;
  Memory& memory_;
  const ir::LastUses& last_uses_;
  const UnsafeExtrema& extrema_;
  Faults faults_;
  const std::vector<ir::External>& externals_;
  /// The variables of the open loops and local scatters.
  std::map<const ir::Op*, Exprs> storage_;
};

}  // namespace heddle::lower
