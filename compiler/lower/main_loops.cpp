// The main loops of contractions: steps whose operands arrive in the background, and products on
// tensor cores, where a hand-written loop gives the totals and the usual code takes them on.

#include <algorithm>

#include "lower/kernel_writer.hpp"

namespace heddle::lower {

using ir::Op;
using ir::Value;

int KernelWriter::buffer_count() const {
  int count = 1;
  for (const plan::Stage& stage : plan_.stages) count = std::max(count, stage.buffers);
  return count;
}

/// The loop starts early, so that one piece of code makes the first copies and all later ones.
void KernelWriter::overlap_steps(const Op& reduction, const Expr& start, const Expr& end,
                                 const std::function<Axis(const Expr&)>& terms_at,
                                 const std::vector<PerItem>& totals) {
  const Value* index = reduction.body->indices[0];
  const int buffers = buffer_count();
  const Expr step = code_.name_constant(constant_name("Step", index), mapping_.lanes.tile());
  const Expr lead = mul(number(buffers - 1), step);
  const Expr filled =
      within(code_.declare({"buffer", Variable::Kind::state}, {number(0)}), {0, buffers - 1});
  const auto for_each_stage = [&](const Axis& terms, const auto& action) {
    for (const plan::Stage& stage : plan_.stages) {
      if (stage.reduction != &reduction) continue;
      locate_box(stage, with_terms(terms));
      action(stage);
    }
  };

  code_.count(hint_for(index) + "_ahead", start, add(end, lead), step, 0, [&](const Expr& ahead) {
    code_.evaluate(call("heddle::wait_for_copies", DType::boolean, {}, {number(buffers - 2)}));
    barrier();
    code_.branch(less(ahead, end), [&] {
      for_each_stage(terms_at(ahead),
                     [&](const plan::Stage& stage) { start_copies(stage, filled); });
    });
    code_.evaluate(call("heddle::commit_copies", DType::boolean, {}));
    code_.assign(filled,
                 select(less(filled, number(buffers - 1)), add(filled, number(1)), number(0)));
    const Expr origin = code_.name(hint_for(index) + "_tile", sub(ahead, lead));
    code_.branch(less_equal(start, origin), [&] {
      const Axis terms = terms_at(within(origin, index->interval));
      for_each_stage(terms, [&](const plan::Stage& stage) { tiles_[&stage].buffer = {filled}; });
      take_terms(reduction, terms, totals);
    });
  });
  if (takes_many_tiles_) barrier();
}

/// Slots outside the array get zeros.
void KernelWriter::start_copies(const plan::Stage& stage, const Expr& buffer) {
  code_.comment(plan::describe(stage) + ".");
  const Value* array = stage.array;
  const Tile& tile = tiles_.at(&stage);
  std::vector<std::int64_t> runs;
  for (const plan::Window& window : stage.windows) runs.push_back(window.size);
  runs.back() /= stage.copy_run;
  for_each_box_slot(runs, [&](Exprs slot) {
    slot.back() = mul(slot.back(), number(stage.copy_run));
    Expr exists = truth(true);
    Expr offset = number(0);
    for (std::size_t axis = 0; axis < slot.size(); ++axis) {
      const Expr position =
          code_.name("at" + std::to_string(axis), add(tile.origins[axis], slot[axis]));
      exists = both(exists, is_inside(position, code_[array->shape[axis]]));
      offset = offset_in(offset, code_[array->shape[axis]], position, most_elements(array));
    }
    exists = code_.name("exists", exists);
    slot.insert(slot.begin(), buffer);
    const Expr to =
        address_in(subscript(tile.storage, {slot.begin(), slot.end() - 1}), slot.back());
    const Expr from = address_in(pointers_.at(array), select(exists, offset, number(0)));
    code_.evaluate(call("heddle::copy_async", DType::boolean, {to, from, exists},
                        {number(stage.copy_run * size_of(array->type))}));
  });
}

/// Whether a thread may go through the terms for its items outside the arrays too. That saves every
/// guard, and does no harm if they only compute with what is staged.
bool KernelWriter::can_overrun(const Op& reduction, const Ops& ops) const {
  const auto is_known = [&](const ir::Affine::Term& term) {
    return term.atom->is_index() || code_.is_bound(term.atom);
  };
  const auto is_staged = [&](const Op* read) {
    return std::ranges::any_of(plan_.stages, [&](const plan::Stage& stage) {
      const auto lookup = stage.reads.find(read);
      return lookup != stage.reads.end() && stage.reduction == &reduction &&
             std::ranges::all_of(lookup->second, [&](const Value* subscript) {
               return std::ranges::all_of(subscript->form.terms, is_known);
             });
    });
  };
  const auto may_harm = [&](const Op& op) {
    return op.kind == ir::OpKind::read
               ? !is_staged(&op)
               : op.kind != ir::OpKind::primitive && op.kind != ir::OpKind::branch;
  };
  const auto is_harmless = [&](const Op* op) { return !contains(*op, may_harm); };
  const auto is_custom = [](const ir::Combiner& combiner) { return combiner.body != nullptr; };
  return mapping_.strategy == plan::Strategy::contraction &&
         std::ranges::all_of(ops, is_harmless) &&
         std::ranges::none_of(reduction.combiners, is_custom);
}

void KernelWriter::take_product_tiles() {
  const plan::Product& product = *plan_.product;
  const ir::Values& indices = op_.body->indices;
  Exprs arguments = {pointers_.at(product.rows), pointers_.at(product.columns)};
  if (indices.size() < plan::kGridDimensions) arguments.push_back(number(1));
  for (const Value* index : indices) arguments.push_back(code_[index->range.end]);
  arguments.push_back(code_[mapping_.collectives[0]->body->indices[0]->range.end]);
  arguments.push_back(pointers_.at(op_.scratch));

  Exprs shape;
  for (const std::size_t axis : {indices.size() - 2, indices.size() - 1})
    shape.push_back(
        code_.name_constant(constant_name("Tile", indices[axis]), mapping_.axes[axis].tile()));
  shape.insert(shape.end(), {number(mapping_.threads()), number(product.buffers)});
  if (fold_ != nullptr) shape.push_back(number(std::max<std::int64_t>(mapping_.parts, 1)));
  kernel_.dynamic_shared_bytes = product.shared_bytes;
  product_ =
      code_.declare({.hint = "product", .kind = Variable::Kind::object, .class_name = "auto"},
                    {call("heddle::tensor_product", DType::i32, arguments, shape)});

  Statements body = code_.nested([&] {
    for (std::size_t axis = 0; axis < indices.size(); ++axis) {
      if (!is_folded(axis)) enter_tile(axis, product_origin(axis));
    }
    fold_ != nullptr ? write_fold() : write_tile();
  });
  code_.add({.kind = Statement::Kind::repeat,
             .exprs = {method(product_, fold_ != nullptr ? "next_rows" : "next_tile")},
             .body = std::move(body)});
}

Expr KernelWriter::product_origin(std::size_t axis) {
  constexpr std::array<const char*, 3> kMembers = {"column", "row", "batch"};
  const Value* index = op_.body->indices[axis];
  const std::int64_t tile = mapping_.axes[axis].tile();
  return code_.name(hint_for(index) + (tile > 1 ? "_tile" : ""),
                    within(method(product_, kMembers.at(mapping_.axes.size() - 1 - axis)),
                           {0, index->interval.most, tile}));
}

void KernelWriter::for_each_product_column(const AfterStep& take_tile) {
  Statements body = code_.nested([&] { take_tile(product_origin(mapping_.axes.size() - 1)); });
  code_.add({.kind = Statement::Kind::repeat,
             .exprs = {method(product_, "next_column")},
             .body = std::move(body)});
}

void KernelWriter::multiply(const Op& reduction) {
  per_item_.push_back(declare_per_item(reduction.result(), nullptr, axes_));
  code_.evaluate(method(product_, "multiply", {per_item_.back().storage}));
}

}  // namespace heddle::lower
