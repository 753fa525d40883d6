// Moves a reduction or loop out of the per-element code of a host-level operation, its "owner",
// into an array of its own. The moved code runs only for the points where the original would have:
// its reads were proved under the conditions around it, and it must not find a fault that is none.

#include "ir/hoist.hpp"

#include <algorithm>
#include <map>

#include "ir/rewriter.hpp"

namespace heddle::ir {
namespace {

/// Repeating fewer steps than this costs less than storing their result.
constexpr std::int64_t kFewSteps = 64;

/// A range of a reduction that grows or shrinks by one with each step of an owner's index.
struct ScanAxis {
  const Value* outer;
  const Value* inner;
  bool reversed;
  std::int64_t offset;  ///< The newest term is at `outer + offset`.
};

struct Candidate {
  const Op* op;
  std::vector<const Block*> path;  ///< From the owner's body down to the block of `op`.
  Values axes;                     ///< The indices around it that it depends on.
  std::optional<ScanAxis> scan;
};

bool is_costly(const Op& op) {
  return contains(op, [](const Op& inner) {
    if (inner.kind != OpKind::reduce && inner.kind != OpKind::loop) return false;
    return inner.body->indices.empty() ||
           trip_count(*inner.body).value_or(kFewSteps + 1) > kFewSteps;
  });
}

class CandidateFinder {
 public:
  explicit CandidateFinder(const Op& owner) : owner_(owner) {
    for (Value* index : owner.body->indices) dependents_[index] = dependents(index, *owner.body);
    if (has_known_ranges(*owner.body)) search({owner.body}, {});
  }

  std::vector<Candidate> found;

 private:
  /// `inner_indices` are those of the reductions on the path.
  void search(const std::vector<const Block*>& path, const Values& inner_indices) {
    const ValueSet inner =
        inner_indices.empty() ? ValueSet{} : dependents(inner_indices, *inner_indices[0]->block);
    for (const Op* op : path.back()->ops) {
      if (op->kind == OpKind::reduce || op->kind == OpKind::loop) {
        if (consider(*op, path, inner_indices, uses_any(*op, inner))) continue;
      }
      const bool enters_branch = op->kind == OpKind::branch && inner_indices.empty();
      if (!enters_branch && !(op->kind == OpKind::reduce && has_known_ranges(*op->body))) continue;
      for (const Block* block : {op->body, op->otherwise}) {
        if (block == nullptr) continue;
        std::vector<const Block*> deeper = path;
        deeper.push_back(block);
        Values indices = inner_indices;
        indices.insert(indices.end(), block->indices.begin(), block->indices.end());
        search(deeper, indices);
      }
    }
  }

  bool consider(const Op& op, const std::vector<const Block*>& path, const Values& inner_indices,
                bool uses_inner) {
    Candidate candidate{&op, path};
    for (Value* index : owner_.body->indices) {
      if (!uses_any(op, dependents_[index])) continue;
      candidate.axes.push_back(index);
      if (!candidate.scan && op.kind == OpKind::reduce) candidate.scan = find_scan(op, index);
    }
    if (uses_inner && !candidate.scan) return false;
    // A scan gets an axis for each index of the reductions around it that it uses.
    for (Value* index : inner_indices) {
      if (uses_inner && uses_any(op, dependents(Values{index}, *index->block)))
        candidate.axes.push_back(index);
    }
    const bool repeats =
        !inner_indices.empty() || candidate.axes.size() < owner_.body->indices.size();
    const bool can_move = !op.results.empty() &&
                          std::ranges::none_of(op.results, &Value::is_array) && !has_effects(op);
    if (!candidate.scan && !(repeats && can_move && is_costly(op))) return false;
    found.push_back(candidate);
    return true;
  }

  std::optional<ScanAxis> find_scan(const Op& reduction, const Value* outer) {
    const ValueSet& varying = dependents_[outer];
    const auto varies = [&](const Value* value) { return varying.contains(value); };
    const auto is_local = [&](const Value* value) { return is_defined_in(value, *owner_.body); };
    const Block& body = *reduction.body;
    const auto uses_outer = [&](const Value* index) {
      return varies(index->range.start) || varies(index->range.end);
    };
    if (std::ranges::any_of(reduction.operands, is_local) ||
        std::ranges::count_if(body.indices, uses_outer) != 1) {
      return std::nullopt;
    }
    // Only the range may use the outer index; the terms may not.
    const ValueSet in_terms = used_inside(reduction);
    for (const Value* used : free_values(reduction)) {
      if (varies(used) && in_terms.contains(used)) return std::nullopt;
    }
    const Value* inner = *std::ranges::find_if(body.indices, uses_outer);
    const bool reversed = varies(inner->range.start);
    const Value* fixed = reversed ? inner->range.end : inner->range.start;
    const Affine offset =
        (reversed ? inner->range.start->form : inner->range.end->form - 1) - outer->form;
    const bool keeps_order = inner == body.indices[0] || commutes(reduction);
    if (!fixed->is_size_expression || !offset.is_constant() || !keeps_order) return std::nullopt;
    return ScanAxis{outer, inner, reversed, static_cast<std::int64_t>(offset.constant)};
  }

  const Op& owner_;
  std::map<const Value*, ValueSet> dependents_;
};

class Hoister : public Rewriter {
 public:
  using Rewriter::Rewriter;

  bool has_changed() const { return !hoisted_.empty(); }

 private:
  /// The arrays that stand for an operation, over `domain`, a range for each of `axes`.
  struct Hoisted {
    Values axes;
    std::vector<Range> domain;
    Values arrays;
  };

  Values rewrite(const Op& op) override {
    if (const auto found = hoisted_.find(&op); found != hoisted_.end()) {
      Values elements;
      for (Value* array : found->second.arrays)
        elements.push_back(read_at_axes(found->second, array));
      return elements;
    }
    if (is_parallel(op) && !build().is_per_element()) {
      for (const Candidate& candidate : CandidateFinder(op).found)
        hoisted_.emplace(candidate.op, hoist(candidate));
    }
    return copy(op);
  }

  Value* read_at_axes(const Hoisted& hoisted, Value* array) {
    Values subscripts;
    for (std::size_t at = 0; at < hoisted.axes.size(); ++at) {
      subscripts.push_back(build().sub(mapped(hoisted.axes[at]), hoisted.domain[at].start));
    }
    return build().read(array, subscripts);
  }

  Hoisted hoist(const Candidate& candidate) {
    const Op& op = *candidate.op;
    Hoisted hoisted{candidate.axes};
    for (const Value* axis : candidate.axes) hoisted.domain.push_back(domain_of(axis, candidate));
    Value* mask = build_mask(candidate, hoisted);

    const auto unused = [&] {
      if (candidate.scan) return mapped(op.operands);
      Values zeros;
      for (const Value* result : op.results) zeros.push_back(build().zero(result->type));
      return zeros;
    };
    Block* body = block_over(hoisted, [&] {
      Value* is_needed =
          mask != nullptr ? read_at_axes(hoisted, mask) : ranges_have_points(candidate);
      return build().branch(is_needed, [&] { return compute(candidate); }, unused);
    });
    hoisted.arrays = candidate.scan
                         ? build().scan(body, copy_combiners(op), mapped(op.operands),
                                        scan_position(candidate), candidate.scan->reversed)
                         : build().generate(body);
    for (std::size_t at = 0; at < op.results.size(); ++at)
      hoisted.arrays[at]->name = op.results[at]->name;
    return hoisted;
  }

  static int scan_position(const Candidate& candidate) {
    return static_cast<int>(std::ranges::find(candidate.axes, candidate.scan->outer) -
                            candidate.axes.begin());
  }

  /// A scan starts at its first term, even where the owner starts later.
  Range domain_of(const Value* axis, const Candidate& candidate) {
    Range range = mapped(axis->range);
    if (!candidate.scan || candidate.scan->outer != axis) return range;
    const ScanAxis& scan = *candidate.scan;
    Value* offset = build().integer(scan.offset);
    if (scan.reversed) {
      range.end = build().max(range.end, build().sub(mapped(scan.inner->range.end), offset));
    } else {
      range.start = build().min(range.start, build().sub(mapped(scan.inner->range.start), offset));
    }
    return range;
  }

  Block* block_over(const Hoisted& hoisted, const Builder::Arm& body) {
    std::vector<Range> ranges;
    for (const Range& range : hoisted.domain)
      ranges.push_back(build().up_to(build().length_of(range)));
    build().open_block();
    for (std::size_t at = 0; at < ranges.size(); ++at) {
      Value* index = build().add_index(ranges[at], hoisted.axes[at]->name);
      map(hoisted.axes[at], build().add(index, hoisted.domain[at].start));
    }
    return build().close_block(body());
  }

  Value* ranges_have_points(const Candidate& candidate) {
    Value* all = build().boolean(true);
    for (const Block* block : candidate.path) {
      for (const Value* index : block->indices) {
        all = build().both(all, build().less(mapped(index->range.start), mapped(index->range.end)));
      }
    }
    return all;
  }

  /// Where the hoisted code is needed, if branches decide that; else null.
  Value* build_mask(const Candidate& candidate, const Hoisted& hoisted) {
    const auto is_arm = [](const Block* block) { return block->parent->kind == OpKind::branch; };
    if (std::ranges::none_of(candidate.path, is_arm)) return nullptr;
    const std::vector<Combiner> any = {{Combiner::Kind::any}};
    Values no = {build().boolean(false)};

    const auto is_reached_anywhere = [&] {
      build().open_block();
      for (const Value* index : candidate.path[0]->indices) {
        if (std::ranges::count(candidate.axes, index) == 0)
          map(index, build().add_index(mapped(index->range), index->name));
      }
      return build().reduce(build().close_block(is_reached(candidate, 0)), any, no);
    };
    Block* body = block_over(hoisted, [&] {
      Value* is_real = ranges_have_points(candidate);
      for (const Value* axis : candidate.axes) {
        const Range range = mapped(axis->range);
        is_real = build().both(is_real, build().inside(build().sub(mapped(axis), range.start),
                                                       build().length_of(range)));
      }
      return build().branch(is_real, is_reached_anywhere, [&] { return no; });
    });
    if (!candidate.scan) return build().generate(body)[0];
    // A term is needed if any element that includes it is.
    return build().scan(body, any, no, scan_position(candidate), !candidate.scan->reversed)[0];
  }

  /// Whether the branches on the path, from `level` on, all lead towards the candidate.
  Values is_reached(const Candidate& candidate, std::size_t level) {
    const auto& path = candidate.path;
    if (level + 1 == path.size() || path[level + 1]->parent->kind != OpKind::branch)
      return {build().boolean(true)};
    Values conditions;
    for (const Block* block : path) {
      if (block->parent->kind == OpKind::branch) conditions.push_back(block->parent->operands[0]);
    }
    visit_only(*path[level], slice(conditions, *path[0]));
    const Op& branch = *path[level + 1]->parent;
    const Builder::Arm onward = [&] { return is_reached(candidate, level + 1); };
    const Builder::Arm away = [&] { return Values{build().boolean(false)}; };
    const bool is_true_arm = branch.body == path[level + 1];
    return build().branch(mapped(branch.operands[0]), is_true_arm ? onward : away,
                          is_true_arm ? away : onward);
  }

  /// The candidate's results, or for a scan its newest term.
  Values compute(const Candidate& candidate) {
    const Op& op = *candidate.op;
    const OpSet needed = slice(free_values(op), *candidate.path[0]);
    for (const Block* block : candidate.path) visit_only(*block, needed);
    if (!candidate.scan) return copy(op);

    const ScanAxis& scan = *candidate.scan;
    Value* newest = build().add(mapped(scan.outer), build().integer(scan.offset));
    Value* exists = scan.reversed ? build().less(newest, mapped(scan.inner->range.end))
                                  : build().apply(Primitive::greater_equal,
                                                  {newest, mapped(scan.inner->range.start)});
    const auto term = [&] {
      if (op.body->indices.size() == 1) return inline_block(*op.body, {newest});
      build().open_block();
      for (const Value* index : op.body->indices) {
        map(index,
            index == scan.inner ? newest : build().add_index(mapped(index->range), index->name));
      }
      Block* rest = build().close_block(rewrite_block(*op.body));
      return build().reduce(rest, copy_combiners(op), mapped(op.operands));
    };
    return build().branch(exists, term, [&] { return mapped(op.operands); });
  }

  std::map<const Op*, Hoisted> hoisted_;
};

}  // namespace

Function hoist_repeated_work(const Function& function) {
  Hoister hoister(function);
  Function hoisted = hoister.run("hoisting");
  // What was moved may hold more to move.
  return hoister.has_changed() ? hoist_repeated_work(hoisted) : std::move(hoisted);
}

}  // namespace heddle::ir
