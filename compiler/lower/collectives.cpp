// A collective reduction: the loop over its terms is outside the loops over a thread's items, its
// lanes each take some of the terms, and at the end they combine their totals.

#include <algorithm>
#include <bit>

#include "lower/kernel_writer.hpp"

namespace heddle::lower {

using ir::Op;
using ir::Value;

void KernelWriter::declare_kept_terms() {
  for (const plan::KeptTerm& term : plan_.kept.terms) {
    std::vector<Axis> axes = axes_;
    axes.push_back({.index = term.first->block->indices[0],
                    .spread = mapping_.lanes,
                    .keeps_dimension = true});
    const Value* named =
        term.first->op->kind == ir::OpKind::read ? term.first->op->operands[0] : term.first;
    const std::string hint = hint_for(named) + "_kept";
    if (plan_.kept.space == ir::Space::registers) {
      kept_terms_[term.first] = declare_per_item(term.first, nullptr, axes, hint);
      continue;
    }
    PerItem& kept = kept_terms_[term.first] = {.value = term.first, .is_shared = true};
    std::vector<std::int64_t> extents;
    for (const Axis& axis : axes) {
      kept.indices.push_back(axis.index);
      extents.push_back(axis.spread.items);
    }
    extents.back() /= mapping_.lanes.run;
    extents.insert(extents.end(), {mapping_.threads(), mapping_.lanes.run});
    kept.storage = declare_shared(hint, plan::held_as(term.first), extents);
  }
}

void KernelWriter::write_collective(const Op& reduction) {
  if (plan_.product) return multiply(reduction);
  const Value* index = reduction.body->indices[0];
  const bool is_uniform = code_.is_bound(index->range.start) && code_.is_bound(index->range.end);
  const auto [start, end] = range_of(reduction);
  const std::size_t kept_before = per_item_.size();
  keep_invariants(reduction, is_uniform ? less(start, end) : nullptr);

  std::vector<PerItem> totals;
  const bool has_fixed_identities =
      std::ranges::all_of(reduction.operands, [&](const Value* v) { return code_.is_bound(v); });
  for (std::size_t at = 0; at < reduction.results.size(); ++at) {
    const Value* result = reduction.results[at];
    totals.push_back(declare_per_item(
        result, has_fixed_identities ? code_[reduction.operands[at]] : constant(result->type, {}),
        axes_));
  }
  if (!has_fixed_identities) {
    for_each_item({axes_, ops_for(reduction.operands, {}), [&] {
                     for (std::size_t at = 0; at < totals.size(); ++at)
                       code_.assign(current_item(totals[at]), code_[reduction.operands[at]]);
                   }});
  }
  go_through_terms(reduction, start, end, totals);
  combine_threads(reduction, totals, mapping_.lanes.threads, mapping_.lane_stride());

  // What was kept may be unset where the reduction had no terms.
  per_item_.resize(kept_before);
  per_item_.insert(per_item_.end(), totals.begin(), totals.end());
}

/// A range that each thread works out for itself is empty in the threads outside the arrays.
std::pair<Expr, Expr> KernelWriter::range_of(const Op& reduction) {
  const Value* index = reduction.body->indices[0];
  const ir::Values bounds = {index->range.start, index->range.end};
  if (code_.is_bound(bounds[0]) && code_.is_bound(bounds[1]))
    return {code_[bounds[0]], code_[bounds[1]]};
  Exprs own;
  for (const Value* bound : bounds) {
    const ir::Interval interval = either_of(bound->interval, ir::Interval::exactly(0));
    const Variable variable{hint_for(index) + (own.empty() ? "_start" : "_end"),
                            Variable::Kind::state, index_type(interval)};
    own.push_back(within(code_.declare(variable, {number(0)}), interval));
  }
  for_each_item({axes_, ops_for(bounds, {}), [&] {
                   for (std::size_t at = 0; at < own.size(); ++at)
                     code_.assign(own[at], code_[bounds[at]]);
                 }});
  return {own[0], own[1]};
}

/// The values that a step ends with, and those that its chosen operations use on the way.
ir::Values KernelWriter::uses_in_terms(const Op& reduction,
                                       const std::function<bool(const Op*)>& is_chosen) const {
  const ir::Block& body = *reduction.body;
  const auto is_kept = [&](const Value* value) {
    return std::ranges::any_of(plan_.kept.terms, [&](const plan::KeptTerm& term) {
      return std::ranges::count(term.repeats, value) > 0;
    });
  };
  ir::Values roots = body.yields;
  for (const Op* op : body.ops) {
    if (must_run(*op)) std::ranges::copy(free_values(*op), std::back_inserter(roots));
  }
  const ir::OpSet computed = ir::slice(roots, body, is_kept);
  for (const Op* op : body.ops) {
    if (computed.contains(op) && is_chosen(op))
      std::ranges::copy(free_values(*op), std::back_inserter(roots));
  }
  return roots;
}

/// Computes once what the terms need but do not change. What stands inside the reduction's body
/// moves out only under `has_terms`, and stays if that is null.
void KernelWriter::keep_invariants(const Op& reduction, const Expr& has_terms) {
  const ir::Block& body = *reduction.body;
  const ir::ValueSet& changing = accesses_.dependents_of(body.indices[0]);
  const auto stays = [&](const Op* op) {
    return changing.contains(op->results.empty() ? body.indices[0] : op->result()) ||
           must_run(*op) || (op->parent == &body && !has_terms);
  };
  ir::Values pending = uses_in_terms(reduction, stays);
  ir::Values kept;
  for (ir::ValueSet seen; !pending.empty();) {
    Value* value = pending.back();
    pending.pop_back();
    if (value->op == nullptr || value->is_array || !seen.insert(value).second || stays(value->op))
      continue;
    const Ops needed = ops_for({value}, {}, &body);
    const bool is_dear = std::ranges::any_of(needed, [](const Op* op) {
      return op->kind == ir::OpKind::read || op->body != nullptr || is_float(op->result()->type);
    });
    if (!is_dear || std::ranges::any_of(needed, stays)) continue;
    // Subscripts are worked out from their atoms, so those are what must be at hand.
    if (is_atom(value)) {
      kept.push_back(value);
    } else {
      pending.insert(pending.end(), value->op->operands.begin(), value->op->operands.end());
    }
  }
  if (kept.empty()) return;

  std::ranges::sort(kept, {}, &Value::id);
  const Ops ops = ops_for(kept, {}, &body);
  std::vector<PerItem> fresh;
  for (const Value* value : kept)
    fresh.push_back(declare_per_item(value, constant(value->type, {}), axes_));
  const bool is_from_inside =
      std::ranges::any_of(kept, [&](const Value* value) { return value->block == &body; });
  code_.branch(is_from_inside ? has_terms : truth(true), [&] {
    for_each_item({axes_, ops, [&] {
                     for (const PerItem& one : fresh)
                       code_.assign(current_item(one), code_[one.value]);
                   }});
  });
  per_item_.insert(per_item_.end(), fresh.begin(), fresh.end());
}

void KernelWriter::go_through_terms(const Op& reduction, Expr start, Expr end,
                                    const std::vector<PerItem>& totals) {
  const Value* index = reduction.body->indices[0];
  plan::Spread spread = mapping_.lanes;
  Expr lane = thread_along(mapping_.lanes);
  const bool takes_stretches = !commutes(reduction) && spread.threads > 1;
  if (takes_stretches) {
    code_.comment("The combiner need not commute, so each lane takes one stretch of the terms.");
    const Expr terms = apply(ir::Primitive::max, DType::i64, {sub(end, start), number(0)});
    const Expr length =
        code_.name("stretch", div(add(terms, number(spread.threads - 1)), number(spread.threads)));
    start = code_.name(hint_for(index) + "_start", add(start, mul(lane, length)));
    end = code_.name(hint_for(index) + "_end", smaller(add(start, length), end));
    spread.threads = 1;
    lane = number(0);
  }

  const auto terms_at = [&](const Expr& origin) {
    Axis terms = make_axis(index, spread, lane, origin, end);
    terms.is_reduced = true;
    terms.has_whole_tiles = spread.tile() == 1 || (terms.has_whole_tiles && !takes_stretches);
    terms.is_always_guarded = terms.is_always_guarded && !takes_stretches;
    terms.holds_items = !plan_.kept.terms.empty();
    return terms;
  };
  if (buffer_count() > 1) {
    const auto [first, last] = steps_that_count(reduction, start, end);
    return overlap_steps(reduction, first, last, terms_at, totals);
  }
  const auto take_step = [&](const Expr& origin) {
    const Axis terms = terms_at(origin);
    fill_stages(&reduction, with_terms(terms));
    take_terms(reduction, terms, totals);
    const auto is_refilled = [&](const plan::Stage& stage) {
      return stage.reduction == &reduction && stage.space == ir::Space::shared;
    };
    if (std::ranges::any_of(plan_.stages, is_refilled)) barrier();
  };
  const std::int64_t length = trip_count(index->range).value_or(0);
  if (length > 0 && length <= spread.tile() && !takes_stretches)
    return code_.scoped([&] { take_step(start); });
  const Expr step = code_.name_constant(constant_name("Step", index), spread.tile());
  // A later reduction may need the kept terms of every step.
  const bool may_skip = !takes_stretches && plan_.kept.terms.empty();
  const std::pair steps =
      may_skip ? steps_that_count(reduction, start, end) : std::pair(start, end);
  with_subtotals(reduction, mapping_.lanes, totals, [&](const AfterStep& after_step) {
    code_.count(hint_for(index) + (spread.tile() > 1 ? "_tile" : ""), steps.first, steps.second,
                step, 0, [&](const Expr& origin) {
                  take_step(origin);
                  after_step(origin);
                });
  });
}

/// The comparisons of the reduction's mask that can be judged for a whole tile.
std::vector<plan::TermLimit> KernelWriter::limits_of(const Op& reduction) const {
  const auto is_known = [&](const Value* atom) {
    return atom == reduction.body->indices[0] || code_.is_bound(atom) ||
           std::ranges::count(axes_, atom, &Axis::index) > 0;
  };
  std::vector<plan::TermLimit> limits = plan::term_limits(reduction);
  std::erase_if(limits, [&](const plan::TermLimit& limit) {
    return !std::ranges::all_of(limit.room.terms, is_known, &ir::Affine::Term::atom);
  });
  return limits;
}

/// The range without those steps at its ends in which the mask drops every term of the block's
/// tile.
std::pair<Expr, Expr> KernelWriter::steps_that_count(const Op& reduction, const Expr& start,
                                                     const Expr& end) {
  const Value* index = reduction.body->indices[0];
  Expr skipped = number(0);
  Expr last = end;
  for (const plan::TermLimit& limit : limits_of(reduction)) {
    const auto over_tile = [&](const ir::Affine& form, bool greatest) {
      return extreme_of(form, ir::Space::shared, axes_, greatest, false);
    };
    const ir::Affine rest = limit.room.substitute(index, {});
    if (limit.room.coefficient_of(index) < 0) {
      // A limit may be a negation, and several make a chain of extrema.
      last = smaller(last, opaque(over_tile(rest + 1, true)));
    } else if (plan::is_far_from_wrapping(index->range.start->form)) {
      const Expr before = sub(over_tile(rest * -1, false), start);
      skipped = opaque(apply(ir::Primitive::max, DType::i64, {opaque(before), skipped}));
    }
  }
  // Whole steps keep the stages aligned.
  const Expr step = number(mapping_.lanes.tile());
  const Expr first = add(start, mul(div(skipped, step), step));
  return {is_constant(skipped, 0) ? start : code_.name(hint_for(index) + "_start", first),
          last == end ? end : code_.name(hint_for(index) + "_end", last)};
}

/// Where the plan asks for it, float sums are set aside every so many steps, and start again.
void KernelWriter::with_subtotals(const Op& reduction, const plan::Spread& spread,
                                  const std::vector<PerItem>& totals,
                                  const std::function<void(const AfterStep&)>& take_steps) {
  const std::vector<Axis> axes = axes_;
  std::vector<std::pair<PerItem, PerItem>> sums;
  auto total = totals.begin();
  for (const ir::Combiner& combiner : reduction.combiners) {
    const Value* value = total->value;
    if (spread.subtotal > 0 && combiner.kind == ir::Combiner::Kind::sum && is_float(value->type)) {
      sums.emplace_back(*total, declare_per_item(value, constant(value->type, {}), axes,
                                                 hint_for(value) + "_earlier"));
    }
    total += combiner.width;
  }
  if (sums.empty()) return take_steps([](const Expr&) {});

  const auto add_into = [&](const PerItem& target, const PerItem& source) {
    const Expr sum = current_item(target);
    code_.assign(sum, apply(ir::Primitive::add, sum->type, {sum, current_item(source)}));
  };
  take_steps([&](const Expr& origin) {
    const Expr within_stretch =
        apply(ir::Primitive::bit_and, DType::i64, {origin, number(spread.subtotal - 1)});
    code_.branch(less(within_stretch, number(spread.tile())), [&] {
      code_.comment("Short subtotals keep a long sum accurate.");
      for_each_own_item(axes, [&] {
        for (const auto& [recent, earlier] : sums) {
          add_into(earlier, recent);
          code_.assign(current_item(recent), constant(recent.value->type, {}));
        }
      });
    });
  });
  for_each_own_item(axes, [&] {
    for (const auto& [recent, earlier] : sums) add_into(recent, earlier);
  });
}

void KernelWriter::take_terms(const Op& reduction, const Axis& terms,
                              const std::vector<PerItem>& totals) {
  const ir::Block& body = *reduction.body;
  ir::OpSet wanted;
  std::ranges::copy_if(body.ops, std::inserter(wanted, wanted.end()),
                       [&](const Op* op) { return must_run(*op); });
  std::vector<PerItem> to_keep;
  for (const plan::KeptTerm& term : plan_.kept.terms) {
    PerItem kept = kept_terms_.at(term.first);
    kept.indices.back() = terms.index;
    if (term.first->block == &body) {
      to_keep.push_back(kept);
      wanted.insert(term.first->op);
    }
    for (const Value* repeat : term.repeats) {
      kept.value = repeat;
      if (repeat->block == &body) per_item_.push_back(kept);
    }
  }
  std::vector<Axis> axes = with_terms(terms);
  const Ops ops = ops_for(body.yields, wanted, &body);
  if (can_overrun(reduction, ops)) {
    for (Axis& axis : axes) axis.has_whole_tiles = axis.has_whole_tiles || !axis.is_reduced;
  }
  for_each_item({axes, ops,
                 [&] {
                   for (const PerItem& kept : to_keep)
                     code_.assign(current_item(kept), code_[kept.value]);
                   element_.accumulate(reduction, current_items(totals), code_[body.yields]);
                 },
                 limits_of(reduction)});
}

/// The loop over terms is outermost, unless it moves them in runs.
std::vector<KernelWriter::Axis> KernelWriter::with_terms(const Axis& terms) const {
  std::vector<Axis> axes = axes_;
  axes.insert(terms.spread.run > 1 ? axes.end() : axes.begin(), terms);
  return axes;
}

/// Among each `count` threads that lie `stride` apart.
void KernelWriter::combine_threads(const Op& reduction, const std::vector<PerItem>& totals,
                                   int count, std::int64_t stride) {
  if (count == 1) {
    // No functor follows, whose opaque operands would make the total safe.
    return for_each_own_item(axes_,
                             [&] { element_.hide_clamps(reduction, current_items(totals)); });
  }
  const Exprs layout = {number(count), number(stride), number(mapping_.threads())};
  auto first = totals.begin();
  for (const ir::Combiner& combiner : reduction.combiners) {
    const std::vector<PerItem> own(first, first + combiner.width);
    Exprs storage;
    for (const PerItem& total : own) storage.push_back(total.storage);
    first += combiner.width;
    const Expr functor = element_.functor_for(combiner, storage);
    for_each_own_item(axes_, [&] {
      Exprs arguments = current_items(own);
      arguments.insert(arguments.begin(), functor);
      code_.evaluate(call("heddle::combine_threads", DType::boolean, arguments, layout));
    });
  }
}

}  // namespace heddle::lower
