// Definitions over one domain become one kernel if the later read the earlier only at their own
// point. The same grouping joins independent reductions over one range into one pass. A group is
// built where its last member stood, so it stops growing once anything else needs its results.

#include <algorithm>
#include <list>
#include <unordered_map>

#include "ir/rewriter.hpp"
#include "plan/access.hpp"
#include "plan/contraction.hpp"
#include "plan/passes.hpp"
#include "plan/requests.hpp"
#include "plan/scans.hpp"

namespace heddle::plan {
namespace {

using ir::Block;
using ir::Op;
using ir::OpKind;
using ir::Value;
using ir::Values;
using Members = std::vector<const Op*>;

// Larger kernels run out of registers, and slow the compiler more than they speed the program.
constexpr std::size_t kMostOpsInAGroup = 4000;
constexpr std::size_t kMostOpenGroups = 16;
constexpr std::size_t kMostArraysInAGroup = 24;

/// How a definition's long reductions walk memory. Unlike ones want unlike launches.
enum class Walk : std::uint8_t { none, along_rows, scan, otherwise };

Walk walk_of(const Op& op) {
  if (op.kind != OpKind::generate || op.body->indices.empty()) return Walk::none;
  if (scan_axis(op)) return Walk::scan;
  if (reduces_along_rows(op)) return Walk::along_rows;
  return std::ranges::any_of(op.body->ops,
                             [](const Op* inner) { return is_long(*inner) || is_streamed(*inner); })
             ? Walk::otherwise
             : Walk::none;
}

/// Tensor cores take one sum of products in a kernel, and no other long reduction beside it.
bool wants_tensor_cores(const Op& op) {
  const Op& kernel = op.kind == OpKind::reduce ? *op.parent->parent : op;
  const auto is_product = [](const Op* one) {
    return one->kind == OpKind::reduce && factors_for_tensor_cores(*one);
  };
  return (op.kind == OpKind::reduce ? is_product(&op)
                                    : std::ranges::any_of(op.body->ops, is_product)) &&
         find_contraction(kernel);
}

struct Group {
  Members members;
  ir::ValueSet results;
  ir::ValueSet inputs;
  LaunchRequest launch;
  Walk walk = Walk::none;
  bool has_effects = false;
  bool has_product = false;
  bool has_reduction = false;  ///< Of any length, since threads may share a short one too.
  std::size_t op_count = 0;
  int reductions = 0;  ///< Long ones.

  explicit Group(const Op& op)
      : members{&op},
        results(op.results.begin(), op.results.end()),
        launch(launch_request_of(op.results)),
        walk(walk_of(op)),
        has_effects(ir::has_effects(op)),
        has_product(wants_tensor_cores(op)) {
    for (const Value* value : free_values(op)) {
      if (value->is_array) inputs.insert(value);
    }
    ir::walk(*op.body, [&](const Op& inner) {
      ++op_count;
      has_reduction = has_reduction || inner.kind == OpKind::reduce;
      reductions += is_long(inner) ? 1 : 0;
    });
  }

  void absorb(const Group& earlier) {
    members.insert(members.begin(), earlier.members.begin(), earlier.members.end());
    results.insert(earlier.results.begin(), earlier.results.end());
    inputs.insert(earlier.inputs.begin(), earlier.inputs.end());
    std::erase_if(inputs, [&](const Value* input) { return results.contains(input); });
    if (launch.empty()) launch = earlier.launch;
    if (walk == Walk::none) walk = earlier.walk;
    has_effects = has_effects || earlier.has_effects;
    has_product = has_product || earlier.has_product;
    has_reduction = has_reduction || earlier.has_reduction;
    op_count += earlier.op_count;
    reductions += earlier.reductions;
  }
};

/// Whether the schedule wants the array to be something else than a value in its reader's thread.
bool is_placed_apart(const Value* array) {
  const Placement placement = placement_of(array);
  return placement.needs_storage() || placement.has(ir::Space::shared) ||
         !launch_request_of(array).empty();
}

bool reads_only_own_point(const Op& reader, const ir::ValueSet& arrays) {
  return !contains(*reader.body, [&](const Op& op) {
    const auto is_one = [&](const Value* value) { return arrays.contains(value); };
    const auto yields_one = [&](const Block* block) {
      return std::ranges::any_of(block->yields, is_one);
    };
    if (std::ranges::any_of(op.blocks(), yields_one)) return true;
    if (std::ranges::none_of(op.operands, is_one)) return false;
    return op.kind != OpKind::read || op.subscripts() != reader.body->indices ||
           is_placed_apart(op.operands[0]);
  });
}

bool has_stage_that_needs(const Op& kernel, const ir::ValueSet& arrays) {
  Values stages;
  for (const Op* op : kernel.body->ops) {
    if (is_stage_definition(*op)) stages.push_back(op->result());
  }
  return std::ranges::any_of(ir::slice(stages, *kernel.body),
                             [&](const Op* op) { return uses_any(*op, arrays); });
}

/// Whether a kernel that scans can also do all that both groups do.
bool can_scan_together(const Group& earlier, const Group& later, const Op& op) {
  std::set<std::pair<std::size_t, bool>> directions;
  for (const Group* group : {&earlier, &later}) {
    for (const Op* member : group->members) {
      std::vector<std::string> names;
      for (const Value* index : member->body->indices) names.push_back(index->name);
      if (!suits_a_scan(launch_request_of(member->results), names)) return false;
      if (const auto axis = scan_axis(*member))
        directions.emplace(*axis, scans_of(*member)[0]->reversed);
    }
  }
  const auto is_never_stored = [](const Value* array) {
    return placement_of(array).is_staged() || placement_of(array).has(ir::Space::inlined);
  };
  return directions.size() == 1 && std::ranges::none_of(op.results, is_never_stored) &&
         (earlier.walk == later.walk || uses_any(op, earlier.results));
}

bool can_join(const Group& earlier, const Group& later, const Op& op) {
  const Op& first = *earlier.members.front();
  if (first.kind != op.kind || ranges_of(*first.body) != ranges_of(*op.body)) return false;
  if (earlier.op_count + later.op_count > kMostOpsInAGroup ||
      earlier.reductions + later.reductions > kMostReductions)
    return false;
  const bool has_product = earlier.has_product || later.has_product;
  if (op.kind == OpKind::reduce)
    return !uses_any(op, earlier.results) && commutes(first) == commutes(op) && !has_product;
  const auto reduces = [](const Group& group) {
    return group.has_product || group.walk != Walk::none;
  };
  if (has_product && reduces(earlier) && reduces(later)) return false;

  const bool launches_differ =
      !earlier.launch.empty() && !later.launch.empty() && earlier.launch != later.launch;
  const bool walks_differ =
      earlier.walk != Walk::none && later.walk != Walk::none && earlier.walk != later.walk;
  if (launches_differ || walks_differ || !reads_only_own_point(op, earlier.results)) return false;
  if ((earlier.walk == Walk::scan || later.walk == Walk::scan) &&
      !can_scan_together(earlier, later, op))
    return false;
  if (earlier.inputs.size() + later.inputs.size() > kMostArraysInAGroup) return false;
  // A stage is filled from what its kernel knows before the threads share any reduction.
  if (uses_any(op, earlier.results))
    return !earlier.has_reduction || !has_stage_that_needs(op, earlier.results);
  const auto is_placed = [](const Value* array) { return placement_of(array).is_staged(); };
  return earlier.results.size() + later.results.size() <= kMostArraysInAGroup &&
         std::ranges::none_of(earlier.results, is_placed) &&
         std::ranges::none_of(later.results, is_placed);
}

/// Whether a group's work may not move past `op`.
bool must_precede(const Group& group, const Op& op) {
  const auto overwrites_input = [&](const Op& inner) {
    return inner.kind == OpKind::exit ||
           (inner.body != nullptr && std::ranges::any_of(inner.operands, [&](const Value* v) {
              return group.inputs.contains(v);
            }));
  };
  // An assertion may be what keeps a loop from running for ever.
  const bool guards_loop = group.has_effects && op.kind == OpKind::loop;
  return guards_loop || uses_any(op, group.results) || contains(op, overwrites_input);
}

/// Whether a `launch` line is about this definition, or names an index of this reduction.
bool is_named_by_schedule(const Op* op) {
  if (op->kind == OpKind::generate) return !launch_request_of(op->results).empty();
  return std::ranges::any_of(op->body->indices, [&](const Value* index) {
    return names_index(launch_request_of(op->parent->parent->results), index);
  });
}

/// The groups of more than one, by each of their members.
std::unordered_map<const Op*, std::shared_ptr<Members>> find_groups(const Block& block,
                                                                    OpKind kind) {
  std::unordered_map<const Op*, std::shared_ptr<Members>> found;
  std::list<Group> open;
  const auto close = [&](const Group& group) {
    const auto members = std::make_shared<Members>(group.members);
    for (const Op* member : group.members) {
      if (members->size() > 1) found[member] = members;
    }
    return true;
  };
  for (const Op* op : block.ops) {
    std::optional<Group> own;
    if (op->kind == kind) own.emplace(*op);
    std::erase_if(open, [&](const Group& group) {
      if (!own || !can_join(group, *own, *op)) return must_precede(group, *op) && close(group);
      own->absorb(group);
      return true;
    });
    if (own) open.push_back(std::move(*own));
    if (open.size() > kMostOpenGroups && close(open.front())) open.pop_front();
  }
  for (const Group& group : open) close(group);
  return found;
}

class SiblingMerger : public ir::Rewriter {
 public:
  SiblingMerger(const ir::Function& function, Context& context)
      : Rewriter(function), context_(context) {}

 private:
  Values rewrite_block(const Block& block) override {
    const auto groups =
        find_groups(block, build().is_per_element() ? OpKind::reduce : OpKind::generate);
    for (const Op* op : block.ops) {
      const auto group = groups.find(op);
      if (group == groups.end()) {
        visit(*op);
      } else if (op == group->second->back()) {
        build().location = op->location;
        merge(*group->second);
      }
    }
    return mapped(block.yields);
  }

  Values rewrite(const Op& op) override {
    const auto element = op.kind == OpKind::read ? elements_.find(op.operands[0]) : elements_.end();
    if (element == elements_.end()) return copy(op);
    Value* value = element->second;
    return {build().guarded(op.guard != nullptr ? mapped(op.guard) : nullptr, value->type,
                            [&] { return value; })};
  }

  void merge(const Members& members) {
    // A schedule's line uses the index names of the statement that it is about.
    const auto scheduled = std::ranges::find_if(members, is_named_by_schedule);
    const bool is_reduction = members[0]->kind == OpKind::reduce;
    build().open_block();
    const Values indices =
        add_indices(*(scheduled != members.end() ? *scheduled : members.back())->body);
    Values results;
    Values yields;
    for (const Op* member : members) {
      const Values own = inline_block(*member->body, indices);
      for (std::size_t at = 0; at < own.size() && !is_reduction; ++at)
        offer(member->results[at], own[at]);
      results.insert(results.end(), member->results.begin(), member->results.end());
      yields.insert(yields.end(), own.begin(), own.end());
    }
    Block* body = build().close_block(yields);
    for (const Value* result : results) elements_.erase(result);
    map(results, is_reduction ? reduce_together(members, body) : build().generate(body));
  }

  /// Lets the later members use an array's element directly.
  void offer(const Value* array, Value* element) {
    elements_[array] = element;
    if (!element->is_size_expression) ir::suggest_name(element, array->name);
    context_.note_fate(
        array, "never stored: its readers use it at its own point, so they share its kernel");
  }

  Values reduce_together(const Members& members, Block* body) {
    std::vector<ir::Combiner> combiners;
    Values identities;
    for (const Op* member : members) {
      for (const ir::Combiner& combiner : copy_combiners(*member)) combiners.push_back(combiner);
      for (Value* identity : mapped(member->operands)) identities.push_back(identity);
    }
    return build().reduce(body, combiners, identities);
  }

  Context& context_;
  std::unordered_map<const Value*, Value*> elements_;
};

}  // namespace

ir::Function merge_siblings(const ir::Function& function, Context& context) {
  return SiblingMerger(function, context).run("merging siblings");
}

}  // namespace heddle::plan
