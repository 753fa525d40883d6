// Checks scoping, types and structure, so that a faulty pass fails where it is, not later.

#include <algorithm>

#include "ir/walk.hpp"
#include "support/diagnostics.hpp"

namespace heddle::ir {
namespace {

bool is_alike(const Value* a, const Value* b) {
  return a->type == b->type && a->is_array == b->is_array && a->rank() == b->rank();
}

bool are_alike(const Values& a, const Values& b) { return std::ranges::equal(a, b, is_alike); }

bool is_scalar_of(const Value* value, DType type) {
  return !value->is_array && value->type == type;
}

bool are_subscripts_of(const Value* array, const Values& subscripts) {
  return array->is_array && array->shape.size() == subscripts.size() &&
         std::ranges::all_of(subscripts,
                             [](const Value* v) { return is_scalar_of(v, DType::i64); });
}

class Verifier {
 public:
  Verifier(const Function& function, std::string_view after)
      : function_(function), after_(after), in_scope_(function.value_count()) {}

  void check_block(const Block& block) {
    define(block.indices, true);
    define(block.arguments, true);
    for (const Op* op : block.ops) {
      require(op->parent == &block, *op, "its parent is wrong");
      check_op(*op);
      define(op->results, true);
    }
    if (!are_visible(block.yields)) fail("a block yields a value that is not in scope");
    for (const Op* op : block.ops) define(op->results, false);
    define(block.indices, false);
    define(block.arguments, false);
  }

 private:
  void define(const Values& values, bool is_in_scope) {
    for (const Value* value : values) in_scope_[value->id] = is_in_scope;
  }

  bool are_visible(const Values& values) const {
    return std::ranges::all_of(values,
                               [&](const Value* v) { return v->constant || in_scope_[v->id]; });
  }

  [[noreturn]] void fail(const std::string& what) const {
    internal_error(fmt::format("after {}: {}\n{}", after_, what, to_string(function_)));
  }

  void require(bool holds, const Op& op, std::string_view what) const {
    if (!holds) fail(fmt::format("the operation from {}: {}", to_string(op.location), what));
  }

  void check_op(const Op& op) {
    require(are_visible(direct_uses(op)), op, "it uses a value that is not in scope");
    for (const Block* block : op.blocks()) {
      require(block->parent == &op, op, "its block's parent is wrong");
      check_block(*block);
    }
    for (const Value* result : op.results) {
      require(std::ranges::all_of(result->shape, &Value::is_size_expression), op,
              "an extent is not known before launch");
    }
    require(has_right_types(op), op, "its types do not agree");
  }

  static bool has_right_types(const Op& op) {
    const Values& operands = op.operands;
    switch (op.kind) {
      case OpKind::primitive: return has_right_operands(op);
      case OpKind::read: return are_subscripts_of(operands[0], op.subscripts());
      case OpKind::write: {
        const Value* target = enclosing(op, OpKind::scatter).operands.at(op.number);
        return are_subscripts_of(target, op.subscripts()) &&
               is_scalar_of(operands[0], target->type);
      }
      case OpKind::generate: return std::ranges::none_of(op.body->yields, &Value::is_array);
      case OpKind::reduce:
      case OpKind::running:
      case OpKind::fold:
      case OpKind::scan: return are_alike(operands, op.body->yields);
      case OpKind::branch:
        return is_scalar_of(operands[0], DType::boolean) &&
               are_alike(op.results, op.body->yields) &&
               are_alike(op.results, op.otherwise->yields);
      case OpKind::loop:
        return are_alike(operands, op.body->arguments) && are_alike(operands, op.body->yields);
      case OpKind::exit: return are_alike(operands, enclosing(op, OpKind::loop).operands);
      case OpKind::assertion: return is_scalar_of(operands[0], DType::boolean);
      default: return true;
    }
  }

  static bool has_right_operands(const Op& op) {
    if (std::ssize(op.operands) != arity_of(op.primitive)) return false;
    if (std::ranges::any_of(op.operands, &Value::is_array)) return false;
    const DType type = operand_type(op);
    if (op.is(Primitive::cast)) return true;
    if (op.is(Primitive::select)) {
      return op.operands[0]->type == DType::boolean && op.operands[2]->type == type;
    }
    if (size_of(type) < 4 && type != DType::boolean) return false;
    if (needs_floats(op.primitive) && !is_float(type)) return false;
    return is_shift(op.primitive) ||
           std::ranges::all_of(op.operands, [&](const Value* v) { return v->type == type; });
  }

  const Function& function_;
  std::string_view after_;
  std::vector<bool> in_scope_;
};

}  // namespace

void verify(const Function& function, std::string_view after) {
  Verifier(function, after).check_block(function.body());
}

}  // namespace heddle::ir
