#pragma once

#include <functional>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "ir/facts.hpp"
#include "ir/ir.hpp"

namespace heddle::ir {

/// The only way that IR is made. It folds constants, proves bounds checks from the conditions that
/// enclose them, and computes nothing twice, so every pass simplifies as it rebuilds. It never
/// changes what a float computation gives.
class Builder {
 public:
  /// Receives the block's indices, and gives its yields.
  using Body = std::function<Values(const Values&)>;
  using Arm = std::function<Values()>;

  explicit Builder(Function& function);

  Function& function() { return function_; }
  Facts& facts() { return facts_; }
  /// The location of the operations made from now on.
  Location location;
  /// How exact they must be.
  Math math;

  // Scalars, in build_scalars.cpp.
  Value* constant(DType type, Scalar value);
  Value* integer(std::int64_t value, DType type = DType::i64);
  Value* boolean(bool value) { return integer(value ? 1 : 0, DType::boolean); }
  Value* zero(DType type) { return constant(type, {}); }
  Value* apply(Primitive operation, Values operands);
  Value* cast(Value* value, DType type);
  Value* add(Value* a, Value* b) { return apply(Primitive::add, {a, b}); }
  Value* sub(Value* a, Value* b) { return apply(Primitive::sub, {a, b}); }
  Value* mul(Value* a, Value* b) { return apply(Primitive::mul, {a, b}); }
  Value* div(Value* a, Value* b) { return apply(Primitive::div, {a, b}); }
  Value* mod(Value* a, Value* b) { return apply(Primitive::mod, {a, b}); }
  Value* min(Value* a, Value* b) { return apply(Primitive::min, {a, b}); }
  Value* max(Value* a, Value* b) { return apply(Primitive::max, {a, b}); }
  Value* less(Value* a, Value* b) { return apply(Primitive::less, {a, b}); }
  Value* both(Value* a, Value* b) { return apply(Primitive::bit_and, {a, b}); }
  Value* select(Value* condition, Value* a, Value* b) {
    return apply(Primitive::select, {condition, a, b});
  }
  /// For an `a` that is not negative.
  Value* ceil_div(Value* a, Value* b) { return div(add(a, sub(b, integer(1))), b); }
  Value* length_of(const Range& range);
  Value* pick(Value* index, const Values& choices);
  Value* border(Border mode, Value* index, Value* extent);
  Value* inside(Value* index, Value* extent, int site = 0);
  Value* read(Value* array, const Values& subscripts, Value* guard = nullptr);
  Value* sample(Value* array, Value* exact, const Values& positions, std::string border);

  // Blocks. Operations go into the block that was opened last.
  void open_block();
  /// The bounds must be defined outside the open block.
  Value* add_index(Range range, std::string name);
  Value* add_argument(const Value& like);
  Block* close_block(Values yields);
  /// Opens a closed block again, to add to its end.
  void reopen_block(Block* block);
  Block* block(const std::vector<Range>& ranges, const std::vector<std::string>& names,
               const Body& body);
  Range up_to(Value* end) { return {integer(0), end}; }
  /// Whether a value that is in scope was defined outside all per-element code.
  bool is_host_level(const Value* value) const;
  /// The last operation in the open block.
  const Op* last_op() const { return scopes_.back().block->ops.back(); }
  /// Whether the open block runs per element.
  bool is_per_element() const;

  // Everything else. The operations that take blocks take closed ones.
  Value* size(int number, const Interval& interval);
  Value* parameter(int number, DType type, Values shape);
  Value* undefined(DType type, Values shape);
  Values generate(Block* body);
  Values reduce(Block* body, std::vector<Combiner> combiners, Values identities);
  Values scan(Block* body, std::vector<Combiner> combiners, Values identities, int axis,
              bool reversed);
  Values running(Value* along, Values terms, std::vector<Combiner> combiners, Values identities,
                 bool reversed);
  Values fold(Value* along, Values terms, std::vector<Combiner> combiners, Values identities);
  Values filter(Block* body, Value* capacity);
  Values scatter(Block* body, Values targets, WriteMode mode);
  void write(int target, const Values& subscripts, Value* value);
  /// Builds only the arm that a constant condition takes.
  Values branch(Value* condition, const Arm& if_true, const Arm& if_false);
  /// Opens the block for one arm of a branch, in which the condition is known.
  void open_arm(Value* condition, bool holds);
  Values branch(Value* condition, Block* if_true, Block* if_false);
  /// What `compute` gives where `guard` holds, and zero of `type` elsewhere.
  Value* guarded(Value* guard, DType type, const std::function<Value*()>& compute);
  /// Opens a loop's body. Its indices and arguments are added as to any block.
  void open_loop();
  Values loop(Block* body, Values initial);
  void exit(Values results);
  Values external(int number, Values operands);
  void assertion(Value* condition, int site, const Values& numbers = {});
  void print(std::string label, Value* value, const Values& indices);

  int add_site(Site site);

 private:
  using Key = std::vector<Wide>;

  struct Scope {
    Block* block;
    std::size_t outer_fact_count;
    bool is_per_element;
    std::map<Key, Value*> known;
  };

  void open(Block* block, bool runs_per_element);
  Op* append(Op op, Scope& scope);
  Op* append(Op op) { return append(std::move(op), scopes_.back()); }
  Value* add_result(Op* op, DType type);
  Value* add_array_result(Op* op, DType type, Values shape);
  Values add_results_like(Op* op, const Values& models);
  Values add_generated_results(Op* op);
  Values add_totals(Op* op);
  Values speculate(Value* condition, Block* if_true, Block* if_false);

  Value* primitive(Primitive primitive, Values operands, DType type);
  Value* simplify(Primitive primitive, const Values& operands);
  Value* simplify_logic(Primitive primitive, const Values& operands);
  Value* find(const Key& key) const;
  Value* find_or_append(Op op, DType type, const Interval& interval, const Affine* form = nullptr);

  Function& function_;
  Facts facts_;
  std::vector<Scope> scopes_;
  std::map<std::pair<DType, std::int64_t>, Value*> constants_;
};

/// Gives a value the source's name for it, unless it has one.
void suggest_name(Value* value, const std::string& name);

}  // namespace heddle::ir
