// Two kinds of scatter go through a shadow array of their target's shape. Only the elements that
// they write are ever touched, so they still cost in proportion to what they write.

#include <algorithm>

#include "ir/rewriter.hpp"
#include "plan/access.hpp"
#include "plan/passes.hpp"

namespace heddle::plan {
namespace {

using ir::Op;
using ir::Value;
using ir::Values;

class ScatterLegalizer : public ir::Rewriter {
 public:
  using Rewriter::Rewriter;

 private:
  /// Gives what to write in place of `value`, into target `number` at `subscripts`.
  using Replacement = std::function<Value*(int number, const Values& subscripts, Value* value)>;

  Values rewrite(const Op& op) override {
    if (op.kind == ir::OpKind::write && &enclosing(op, ir::OpKind::scatter) == replaying_) {
      const Values subscripts = mapped(op.subscripts());
      build().write(op.number, subscripts,
                    replacement_(op.number, subscripts, mapped(op.operands[0])));
      return {};
    }
    if (op.kind != ir::OpKind::scatter || build().is_per_element()) return copy(op);
    if (op.mode >= ir::WriteMode::add && size_of(op.result()->type) < 4) return widen(op);
    const auto is_safe = [&](const Value* target) { return is_safe_in_place(op, target); };
    const bool is_update = op.mode == ir::WriteMode::update;
    return is_update && !std::ranges::all_of(op.operands, is_safe) ? compute_then_copy(op)
                                                                   : copy(op);
  }

  /// The same scatter, to the same positions, of other values into other targets.
  Values replay(const Op& op, const Values& targets, ir::WriteMode mode, Replacement replacement) {
    replaying_ = &op;
    replacement_ = std::move(replacement);
    Values results = build().scatter(copy_block(*op.body), targets, mode);
    for (std::size_t at = 0; at < results.size(); ++at) {
      results[at]->name = targets[at]->name;
      std::ranges::copy_if(op.results[at]->directives, std::back_inserter(results[at]->directives),
                           [](const ir::Directive* line) { return !line->launch.empty(); });
    }
    return results;
  }

  Values shadows_of(const Op& op, const std::function<DType(DType)>& type_for) {
    Values shadows;
    for (const Value* target : op.results) {
      shadows.push_back(build().undefined(type_for(target->type), mapped(target->shape)));
      shadows.back()->name = name_of(target) + "_shadow";
    }
    return shadows;
  }

  Values copy_back(const Op& op, const Values& shadows, ir::WriteMode mode) {
    return replay(op, mapped(op.operands), mode, [&](int number, const Values& at, Value* value) {
      return build().cast(build().read(shadows[number], at), value->type);
    });
  }

  /// An update that reads what its other threads write.
  Values compute_then_copy(const Op& op) {
    const Values shadows = replay(op, shadows_of(op, [](DType type) { return type; }), op.mode,
                                  [](int, const Values&, Value* value) { return value; });
    return copy_back(op, shadows, op.mode);
  }

  /// The GPU has no atomics on small elements that leave their neighbours alone.
  Values widen(const Op& op) {
    const DType wide = is_float(op.result()->type) ? DType::f32 : DType::i32;
    Value* target = mapped(op.operands[0]);
    Values shadows = replay(op, shadows_of(op, [&](DType) { return wide; }), ir::WriteMode::assign,
                            [&](int, const Values& at, Value*) {
                              return build().cast(build().read(target, at), wide);
                            });

    shadows = replay(op, shadows, op.mode,
                     [&](int, const Values&, Value* value) { return build().cast(value, wide); });
    return copy_back(op, shadows, ir::WriteMode::assign);
  }

  const Op* replaying_ = nullptr;
  Replacement replacement_;
};

}  // namespace

ir::Function legalize_scatters(const ir::Function& function) {
  return ScatterLegalizer(function).run("legalizing scatters");
}

}  // namespace heddle::plan
