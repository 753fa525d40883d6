// Where several reductions go over one row in a single step, a thread keeps what it read or
// computed for one until the last that needs it, so that the row is read once.

#include <algorithm>

#include "plan/mapping.hpp"
#include "plan/resources.hpp"

namespace heddle::plan {
namespace {

using ir::Op;
using ir::OpKind;
using ir::Value;

/// Finds the values in the reductions' bodies that repeat one in an earlier body.
class Repeats {
 public:
  Repeats(const Kernel& kernel, KernelAccesses& accesses, bool only_reads)
      : only_reads_(only_reads) {
    const std::vector<const Op*>& reductions = kernel.mapping.collectives;
    for (const Op* reduction : reductions) {
      const Value* index = reduction->body->indices[0];
      for (const Access& access : accesses.all()) {
        const auto serves = [&](const Stage& stage) { return stage.reads.contains(access.op); };
        if (!access.is_write() && access.op->parent == reduction->body &&
            accesses.varies(access, index) && accesses.is_private(access) &&
            std::ranges::none_of(kernel.stages, serves))
          from_row_.insert(access.op->result());
      }
      first_[index] = reductions[0]->body->indices[0];
      for (const Op* op : reduction->body->ops) number(*op);
      find_needed(*reduction->body);
    }
  }

  Kept kept;

 private:
  const Value* first_of(const Value* value) const {
    const auto found = first_.find(value);
    return found == first_.end() ? value : found->second;
  }

  void number(const Op& op) {
    if (op.kind < OpKind::primitive || op.kind > OpKind::read) return;
    std::vector<int> key = {static_cast<int>(op.kind), static_cast<int>(op.primitive),
                            static_cast<int>(op.border), static_cast<int>(op.result()->type),
                            op.math.is_fast ? 1 : 0};
    for (const Value* used : direct_uses(op)) {
      key.push_back(first_of(used)->id);
      if (from_row_.contains(used) && !only_reads_) from_row_.insert(op.result());
    }
    first_[op.result()] = by_key_.try_emplace(key, op.result()).first->second;
  }

  /// Goes from what the body gives towards its reads, and stops at each value that can be kept.
  void find_needed(const ir::Block& body) {
    ir::Values pending = body.yields;
    for (const Op* op : body.ops) {
      if (op->results.empty() || has_effects(*op))
        std::ranges::copy(free_values(*op), std::back_inserter(pending));
    }
    std::map<const Value*, int> words;
    for (ir::ValueSet seen; !pending.empty();) {
      const Value* value = pending.back();
      pending.pop_back();
      if (value->op == nullptr || value->block != &body || !seen.insert(value).second) continue;
      const Value* first = first_of(value);
      if (first->block != &body && from_row_.contains(value) && is_atom(value)) {
        add_repeat(first, value);
        words[first] = words_in(held_as(first));
      } else {
        std::ranges::copy(free_values(*value->op), std::back_inserter(pending));
      }
    }
    int total = 0;
    for (const auto& entry : words) total += entry.second;
    kept.words = std::max(kept.words, total);
  }

  void add_repeat(const Value* first, const Value* repeat) {
    auto term = std::ranges::find(kept.terms, first, &KeptTerm::first);
    if (term == kept.terms.end()) term = kept.terms.insert(term, {first});
    term->repeats.push_back(repeat);
  }

  bool only_reads_;
  ir::ValueSet from_row_;
  std::map<const Value*, const Value*> first_;
  std::map<std::vector<int>, const Value*> by_key_;
};

}  // namespace

void keep_terms(Kernel& kernel, KernelAccesses& accesses, const DeviceLimits& target) {
  const Mapping& mapping = kernel.mapping;
  const auto takes_the_same_step = [&](const Op* reduction) {
    const ir::Range& range = reduction->body->indices[0]->range;
    return range == mapping.collectives[0]->body->indices[0]->range && commutes(*reduction) &&
           longest(range) <= mapping.lanes.tile();
  };
  if (mapping.collectives.size() < 2 ||
      !std::ranges::all_of(mapping.collectives, takes_the_same_step))
    return;

  kernel.kept = Repeats(kernel, accesses, false).kept;
  constexpr int kMostRegisters = 128;
  if (estimate_registers(kernel) <=
      std::min(register_limit(target, mapping.threads()), kMostRegisters))
    return;
  kernel.kept = Repeats(kernel, accesses, true).kept;
  kernel.kept.space = ir::Space::shared;
  if (shared_bytes_of(kernel) > target.shared_per_block) kernel.kept = {};
}

}  // namespace heddle::plan
