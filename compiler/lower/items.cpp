// The loops over a thread's items. Where it pays they are written twice: without any check for a
// thread in the interior, and with all of them for a thread at an edge.

#include <algorithm>
#include <bit>

#include "lower/kernel_writer.hpp"
#include "support/diagnostics.hpp"

namespace heddle::lower {
namespace {

using ir::Op;
using ir::Value;

using plan::kWidestAccess;

void for_each_op(const std::vector<const Op*>& ops, const std::function<void(const Op&)>& visit) {
  for (const Op* op : ops) {
    visit(*op);
    for (const ir::Block* block : op->blocks()) ir::walk(*block, visit);
  }
}

int alignment_of(const Value* array, int run) {
  return std::min(kWidestAccess, run * size_of(array->type));
}

}  // namespace

void KernelWriter::for_each_item(const Pass& pass) {
  Expr is_whole = truth(true);
  bool has_items = false;
  for (const Axis& axis : pass.axes) {
    has_items = has_items || axis.spread.items > 1;
    if (axis.has_whole_tiles || axis.is_always_guarded) continue;
    is_whole =
        both(is_whole, axis.spread.items == 1
                           ? less(axis.first, axis.end)
                           : less_equal(add(axis.first, number(axis.spread.span())), axis.end));
  }
  ir::OpSet assumed;
  const Ops wide = wide_accesses(pass);
  // As one chain, the tile's bounds and its reads' can make the assembler spill a register.
  const Expr is_interior =
      both(both_apart(is_whole, interior_condition(pass, assumed)),
           wide.empty() ? truth(true) : alignment_condition(wide, pass.axes.back().spread.run));
  const auto guarded = [&] { loop_over_items(pass, 0, true, {}); };
  if (!has_items && assumed.empty()) return code_.scoped(guarded);

  const auto unguarded = [&] {
    element_.assumed = assumed;
    loop_over_items(pass, 0, false, wide);
    element_.assumed.clear();
  };
  if (is_interior->kind == Node::Kind::constant)
    return code_.branch(is_interior, unguarded, guarded);
  const auto after = [&](const char* comment, const Code::Action& action) {
    return [this, comment, action] {
      code_.comment(comment);
      action();
    };
  };
  code_.branch(is_interior, after("Away from the edges, nothing needs a check.", unguarded),
               after("Elsewhere, each item is checked.", guarded));
}

/// What must hold for `own` to lie inside, and for the pass's borders, bounds checks and mask to do
/// nothing; `assumed` receives those that it covers.
Expr KernelWriter::interior_condition(const Pass& pass, ir::OpSet& assumed,
                                      const std::vector<Reach>& own) {
  std::vector<Reach> reaches = own;
  add_reaches(pass, reaches, assumed);
  for (const plan::TermLimit& limit : pass.limits) {
    reaches.push_back({{limit.room}});
    assumed.insert(limit.test);
  }
  if (Expr holds = are_inside(pass, reaches); !is_constant(holds, 0)) return holds;
  assumed.clear();
  return are_inside(pass, own);
}

void KernelWriter::add_reaches(const Pass& pass, std::vector<Reach>& reaches, ir::OpSet& assumed) {
  // A staged read has its border in the box.
  ir::ValueSet used;
  for_each_op(pass.ops, [&](const Op& op) {
    const auto stage = std::ranges::find_if(
        plan_.stages, [&](const plan::Stage& s) { return s.reads.contains(&op); });
    const ir::Values uses = stage == plan_.stages.end() ? direct_uses(op) : stage->reads.at(&op);
    used.insert(uses.begin(), uses.end());
  });
  const auto is_known = [&](const Value* atom) {
    return std::ranges::count(pass.axes, atom, &Axis::index) > 0 || code_.is_bound(atom);
  };
  for_each_op(pass.ops, [&](const Op& op) {
    if (op.kind != ir::OpKind::inside &&
        (op.kind != ir::OpKind::border || !used.contains(op.result())))
      return;
    auto offsets = plan::take_out_indices(plan::without_borders(op.operands[0], assumed),
                                          [&](const Value* index) { return !is_known(index); });
    if (!offsets || !code_.is_bound(op.operands[1]) ||
        !std::ranges::all_of(offsets->rest.terms, is_known, &ir::Affine::Term::atom))
      return;
    // A border on constant subscripts either always applies or never does.
    if (offsets->rest.is_constant() && op.kind == ir::OpKind::border) return;
    assumed.insert(&op);
    // Indices that take the same values share one condition.
    for (const Axis& axis : pass.axes) {
      const Value* first = std::ranges::find(pass.axes, axis.first, &Axis::first)->index;
      if (axis.first->kind != Node::Kind::constant)
        offsets->rest = offsets->rest.substitute(axis.index, first->form);
    }
    const auto same = std::ranges::find_if(reaches, [&](const Reach& r) {
      return r.extent == op.operands[1] && r.offsets.rest == offsets->rest;
    });
    if (same == reaches.end()) return reaches.push_back({*offsets, op.operands[1]});
    same->offsets.low = std::min(same->offsets.low, offsets->low);
    same->offsets.high = std::max(same->offsets.high, offsets->high);
  });
}

Expr KernelWriter::are_inside(const Pass& pass, const std::vector<Reach>& reaches) const {
  Expr holds = truth(true);
  for (const auto& [offsets, extent] : reaches) {
    const auto extreme = [&, &offsets = offsets](bool greatest) {
      ir::Affine form = offsets.rest + (greatest ? offsets.high : offsets.low);
      for (const Axis& axis : pass.axes) {
        const ir::Wide coefficient = form.coefficient_of(axis.index);
        if ((coefficient > 0) == greatest) form.constant += coefficient * (axis.spread.span() - 1);
      }
      return form;
    };
    const auto first_of = [&](const Value* atom) {
      const auto axis = std::ranges::find(pass.axes, atom, &Axis::index);
      return axis != pass.axes.end() ? axis->first : code_[atom];
    };
    // A sum that could wrap proves nothing.
    if (!extreme(false).interval().fits(DType::i64) || !extreme(true).interval().fits(DType::i64))
      holds = truth(false);
    const Expr is_below = extent == nullptr
                              ? truth(true)
                              : less(Code::evaluate(extreme(true), first_of), code_[extent]);
    holds = both(holds,
                 both(less_equal(number(0), Code::evaluate(extreme(false), first_of)), is_below));
  }
  return holds;
}

/// Those of the plan's wide accesses that run along the pass's innermost loop.
KernelWriter::Ops KernelWriter::wide_accesses(const Pass& pass) const {
  Ops wide;
  for (const Op* op : pass.ops) {
    if (pass.axes.empty() || std::ranges::count(plan_.wide_accesses, op) == 0) continue;
    const bool follows_terms = op->parent != op_.body && mapping_.lanes.run > 1;
    if (pass.axes.back().index == (follows_terms ? op->parent : op_.body)->indices.back())
      wide.push_back(op);
  }

  return wide;
}

Expr KernelWriter::alignment_condition(const Ops& wide, int run) {
  Expr holds = truth(true);
  std::map<int, Exprs> pointers;
  std::set<const Value*> row_lengths;
  for (const Op* access : wide) {
    const Value* array = array_of(*access);
    Exprs& alike = pointers[alignment_of(array, run)];
    if (std::ranges::count(alike, pointers_.at(array)) == 0) alike.push_back(pointers_.at(array));
    const std::vector<plan::AddressTerm> address = plan::address_of(array, access->subscripts());
    const Value* row = array->shape[address.back().last_axis];
    const bool is_checked_in_plan =
        address.size() == 1 ||
        ir::constant_count(
            {array->shape.begin() + address.end()[-2].last_axis + 1, array->shape.end()});
    if (is_checked_in_plan || row->interval.multiple % run == 0 || !row_lengths.insert(row).second)
      continue;
    holds = both(holds, equal(mod(code_[row], number(run)), number(0)));
  }
  for (const auto& [alignment, arrays] : pointers) {
    if (!lowered_.plan->specialization.is_aligned)
      holds = both(holds, call("heddle::are_aligned", DType::boolean, arrays, {number(alignment)}));
  }
  return holds;
}

/// An array in registers needs constant subscripts, so the loops over it are always unrolled.
int KernelWriter::unrolling_of(const Axis& axis, bool is_guarded) const {
  constexpr int kMostTermsUnrolled = 16;
  const bool has_register_stage =
      std::ranges::count(plan_.stages, ir::Space::registers, &plan::Stage::space) > 0;
  if (has_register_stage || axis.holds_items) return Statement::kUnrollFully;
  if (is_guarded) return 1;
  return axis.is_reduced && axis.spread.items > 2 * kMostTermsUnrolled * axis.spread.run
             ? kMostTermsUnrolled
             : Statement::kUnrollFully;
}

void KernelWriter::loop_over_items(const Pass& pass, std::size_t at, bool is_guarded,
                                   const Ops& wide) {
  if (at == pass.axes.size()) {
    bind_item_values();
    element_.lower(pass.ops);
    return pass.finish();
  }
  const Axis& axis = pass.axes[at];
  const plan::Spread& spread = axis.spread;
  const std::string name = hint_for(axis.index);
  const int unroll = unrolling_of(axis, is_guarded);
  const auto take_turn = [&](const Expr& turn) {
    const Expr start = add(axis.first, mul(turn, number(spread.run_stride())));
    const Expr first_item = mul(turn, number(spread.run));
    const bool needs_guard = (is_guarded || axis.is_always_guarded) && !axis.has_whole_tiles;
    if (at + 1 == pass.axes.size() && !wide.empty()) {
      const Expr run = code_.name(name + "_run", start);
      return code_.branch(needs_guard ? less(run, axis.end) : truth(true),
                          [&] { write_run(pass, run, first_item, wide); });
    }
    code_.count(name + "_step", spread.run, unroll, [&](const Expr& step) {
      const Expr value = code_.name(name, add(start, step));
      item_numbers_[axis.index] = add(first_item, step);
      code_.branch(needs_guard ? less(value, axis.end) : truth(true), [&] {
        code_.bind(axis.index, value);
        loop_over_items(pass, at + 1, is_guarded, wide);
      });
    });
  };
  // The CUDA compiler may find both loops over a product's totals too much to unroll, and then
  // keeps the totals in local memory. So the short one is spelt out.
  const int turns = spread.items / spread.run;
  if (!plan_.product || at + 1 == pass.axes.size())
    return code_.count(name + "_turn", turns, unroll, take_turn);
  for (int turn = 0; turn < turns; ++turn) code_.scoped([&] { take_turn(number(turn)); });
}

/// Loads whole runs, computes their elements one by one, and stores whole runs.
void KernelWriter::write_run(const Pass& pass, const Expr& start, const Expr& first_item,
                             const Ops& wide) {
  const Axis& axis = pass.axes.back();
  const int run = axis.spread.run;
  item_numbers_[axis.index] = first_item;
  bind_item_values();

  // What the addresses need comes first. An element's own arrays may be updated, so each has its
  // own.
  ir::ValueSet changing = accesses_.dependents_of(axis.index);
  Ops for_each_element;
  for (const Op* op : pass.ops) {
    const bool is_fixed = !op->results.empty() && !uses_any(*op, changing) && !must_run(*op) &&
                          std::ranges::none_of(op->results, &Value::is_array);
    if (is_fixed) {
      element_.lower(*op);
      continue;
    }
    changing.insert(op->results.begin(), op->results.end());
    for_each_element.push_back(op);
  }

  std::map<const Op*, Expr> runs;
  const auto move = [&](const Op* access) {
    const Expr address = address_of_run(*access, axis.index, start);
    const Exprs alignment = {number(alignment_of(array_of(*access), run))};
    code_.evaluate(
        access->kind == ir::OpKind::read
            ? call("heddle::load_run", DType::boolean, {runs[access], address}, alignment)
            : call("heddle::store_run", DType::boolean, {address, runs[access]}, alignment));
  };
  Ops movable;
  for (const Op* access : wide) {
    const auto is_at_hand = [&](const ir::Affine::Term& term) {
      return term.atom == axis.index || code_.is_bound(term.atom);
    };
    const auto has_address = [&](const plan::AddressTerm& term) {
      return std::ranges::all_of(term.subscript->form.terms, is_at_hand);
    };
    const Value* array = array_of(*access);
    if (!std::ranges::all_of(plan::address_of(array, access->subscripts()), has_address)) continue;
    movable.push_back(access);
    runs[access] =
        code_.declare({hint_for(array) + "_run", Variable::Kind::state, array->type, {run}});
    if (access->kind == ir::OpKind::read) move(access);
  }
  code_.count(hint_for(axis.index) + "_step", run, Statement::kUnrollFully, [&](const Expr& step) {
    code_.bind(axis.index, code_.name(hint_for(axis.index), add(start, step)));
    item_numbers_[axis.index] = add(first_item, step);
    for (const Op* access : movable) run_elements_[access] = subscript(runs[access], {step});
    bind_item_values();
    element_.lower(for_each_element);
    pass.finish();
    run_elements_.clear();
  });
  for (const Op* access : movable) {
    if (access->kind == ir::OpKind::write) move(access);
  }
}

void KernelWriter::bind_item_values() {
  for (const PerItem& one : per_item_) code_.bind(one.value, current_item(one));
}

/// A variable with an element for each of a thread's items. Without `initial`, they start unset.
KernelWriter::PerItem KernelWriter::declare_per_item(const Value* like, const Expr& initial,
                                                     const std::vector<Axis>& axes,
                                                     const std::string& hint) {
  PerItem per_item{like};
  Variable variable{hint.empty() ? hint_for(like) : hint, Variable::Kind::state,
                    plan::held_as(like)};
  for (const Axis& axis : axes) {
    if (axis.spread.items == 1 && !axis.keeps_dimension) continue;
    variable.extents.push_back(axis.spread.items);
    per_item.indices.push_back(axis.index);
  }
  const bool is_zero = !initial || (initial->kind == Node::Kind::constant &&
                                    std::bit_cast<std::int64_t>(initial->value) == 0);
  const bool is_array = !variable.extents.empty();
  const Exprs first = !is_array ? Exprs{convert(initial, variable.type)}
                      : is_zero ? Exprs{list({})}
                                : Exprs{};
  per_item.storage = within(code_.declare(std::move(variable), first), like->interval);
  if (is_array && !is_zero)
    for_each_own_item(axes, [&] { code_.assign(current_item(per_item), initial); });
  return per_item;
}

/// Over all of a thread's items, inside the arrays or not.
void KernelWriter::for_each_own_item(const std::vector<Axis>& axes, const Code::Action& action) {
  const std::function<void(std::size_t)> loop = [&](std::size_t at) {
    if (at == axes.size()) return action();
    code_.count(hint_for(axes[at].index) + "_item", axes[at].spread.items, Statement::kUnrollFully,
                [&](const Expr& item) {
                  item_numbers_[axes[at].index] = item;
                  loop(at + 1);
                });
  };
  loop(0);
}

Expr KernelWriter::current_item(const PerItem& per_item) const {
  Exprs item;
  for (const Value* index : per_item.indices) {
    // An axis whose tile is one value has no loop.
    const auto found = item_numbers_.find(index);
    item.push_back(found == item_numbers_.end() ? number(0) : found->second);
  }
  if (per_item.is_shared) {
    const Expr run = number(mapping_.lanes.run);
    const Expr term = item.back();
    item.back() = div(term, run);
    item.insert(item.end(), {thread_number(), mod(term, run)});
  }
  return subscript(per_item.storage, item);
}

Exprs KernelWriter::current_items(const std::vector<PerItem>& values) const {
  Exprs items;
  for (const PerItem& value : values) items.push_back(current_item(value));
  return items;
}

/// The value of the axis's index for one of the thread's items.
Expr KernelWriter::position_of(const Axis& axis, const Expr& item) {
  const Expr run = number(axis.spread.run);
  return add(add(axis.first, mul(div(item, run), number(axis.spread.run_stride()))),
             mod(item, run));
}

}  // namespace heddle::lower
