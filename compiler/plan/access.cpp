#include "plan/access.hpp"

#include <algorithm>

#include "plan/footprint.hpp"
#include "plan/requests.hpp"

namespace heddle::plan {
namespace {

using ir::Op;
using ir::OpKind;
using ir::Value;

/// The number whose quotient and remainder by `extent` these are, if there is one.
Value* undivided(const Value* quotient, const Value* remainder, const Value* extent) {
  const Op* a = quotient->op;
  const Op* b = remainder->op;
  const bool matches = a != nullptr && b != nullptr && a->is(ir::Primitive::div) &&
                       b->is(ir::Primitive::mod) && a->operands == b->operands &&
                       a->operands[1] == extent;
  return matches ? a->operands[0] : nullptr;
}

ir::Affine see_through_borders(const Value* subscript, const ir::OpSet* only) {
  ir::Affine form = subscript->form;
  for (const auto& [atom, coefficient] : subscript->form.terms) {
    if (atom->op == nullptr || atom->op->kind != OpKind::border ||
        (only != nullptr && !only->contains(atom->op)))
      continue;
    const ir::Affine inner = see_through_borders(atom->op->operands[0], only);
    if (inner.is_tame() && form.is_tame()) form = form.substitute(atom, inner);
  }
  return form;
}

}  // namespace

std::vector<AddressTerm> address_of(const Value* array, const ir::Values& subscripts) {
  std::vector<AddressTerm> terms;
  for (int axis = 0; axis < array->rank(); ++axis) {
    if (array->shape[axis]->is(1)) continue;
    Value* whole = terms.empty()
                       ? nullptr
                       : undivided(terms.back().subscript, subscripts[axis], array->shape[axis]);
    if (whole != nullptr) terms.pop_back();
    terms.push_back({whole != nullptr ? whole : subscripts[axis], axis});
  }
  return terms;
}

ir::Affine without_borders(const Value* subscript) {
  return see_through_borders(subscript, nullptr);
}

ir::Affine without_borders(const Value* subscript, const ir::OpSet& idle) {
  return see_through_borders(subscript, &idle);
}

bool slides(const Value* subscript, const Value* a, const Value* b) {
  const ir::Affine form = without_borders(subscript);
  const ir::Wide product = form.coefficient_of(a) * form.coefficient_of(b);
  return product == 1 || product == -1;
}

bool is_stage_definition(const Op& op) {
  return op.kind == OpKind::generate && std::ranges::any_of(op.results, [](const Value* array) {
           return placement_of(array).is_staged();
         });
}

bool is_long(const Op& reduction) {
  constexpr std::int64_t kLongestUnrolled = 64;
  constexpr std::int64_t kLargestWindow = 256;
  if (reduction.kind != OpKind::reduce) return false;
  const std::int64_t most = reduction.body->indices.size() > 1 ? kLargestWindow : kLongestUnrolled;
  return trip_count(*reduction.body).value_or(most + 1) > most;
}

bool is_streamed(const Op& reduction, std::int64_t fewest_terms) {
  if (reduction.kind != OpKind::reduce || reduction.body->indices.size() != 1 ||
      trip_count(*reduction.body).value_or(0) < fewest_terms)
    return false;
  const ir::Block& body = *reduction.parent;
  const auto streams = [&](const Op* read) {
    if (read->kind != OpKind::read || is_defined_in(read->operands[0], body) ||
        !placement_of(read->operands[0]).leaves_reads_open() ||
        std::ranges::count(read->operands, reduction.body->indices[0]) != 1)
      return false;
    return std::ranges::all_of(body.indices, [&](const Value* index) {
      return longest(index->range) <= 1 || uses_any(*read, ir::dependents(index, body));
    });
  };
  return !body.indices.empty() && std::ranges::any_of(reduction.body->ops, streams);
}

KernelAccesses::KernelAccesses(const Op& kernel) : kernel_(kernel) {
  ir::walk(*kernel.body, [&](const Op& op) {
    const Value* array = nullptr;
    if (op.kind == OpKind::write && &enclosing(op, OpKind::scatter) == &kernel)
      array = kernel.results[op.number];
    if (op.kind == OpKind::read) {
      const Value* source = op.operands[0];
      const bool is_local = is_defined_in(source, *kernel.body) &&
                            (source->op == nullptr || !is_stage_definition(*source->op));
      if (!is_local) array = source;
    }
    if (array != nullptr) accesses_.push_back({&op, array, address_of(array, op.subscripts())});
  });
}

const ir::ValueSet& KernelAccesses::dependents_of(const Value* index) {
  const auto [entry, is_new] = dependents_.try_emplace(index);
  if (is_new) entry->second = ir::dependents(index, *kernel_.body);
  return entry->second;
}

bool KernelAccesses::varies(const Access& access, const Value* index) {
  return std::ranges::any_of(access.address, [&](const AddressTerm& term) {
    return dependents_of(index).contains(term.subscript);
  });
}

ir::Wide KernelAccesses::stride_of(const Access& access, const Value* index) {
  const auto moves = [&](const AddressTerm& term) {
    return dependents_of(index).contains(term.subscript);
  };
  if (access.address.empty() ||
      std::any_of(access.address.begin(), access.address.end() - 1, moves))
    return 0;
  const ir::Wide step = without_borders(access.address.back().subscript).coefficient_of(index);
  return std::max(step, -step);
}

bool KernelAccesses::reads_neighbourhood() {
  constexpr ir::Wide kLongestStride = 4;
  return std::ranges::any_of(accesses_, [&](const Access& access) {
    const ir::Wide stride = stride_of(access, kernel_.body->indices.back());
    return stride >= 1 && stride <= kLongestStride && is_private(access) &&
           reads_per_point(access.array) >= 3;
  });
}

bool KernelAccesses::can_move_as_run(const Access& access, const Value* index, int run) {
  const bool is_power_of_two = (run & (run - 1)) == 0;
  if (run == 1 || !is_power_of_two || access.op->guard != nullptr || !is_contiguous(access, index))
    return false;
  const ir::Affine& last = access.address.back().subscript->form;
  if (last.coefficient_of(index) != 1) return false;
  const ir::Affine rest = last.substitute(index, {});
  const auto moves = [&](const ir::Affine::Term& term) {
    return dependents_of(index).contains(term.atom);
  };
  if (std::ranges::any_of(rest.terms, moves)) return false;
  if ((rest.interval() + index->range.start->interval).multiple % run != 0) return false;

  // Rows of a symbolic length are looked at when the kernel runs.
  const ir::Values& shape = access.array->shape;
  const ir::Values row(
      shape.begin() + (access.address.size() > 1 ? access.address.end()[-2].last_axis + 1 : 0),
      shape.end());
  return access.address.size() == 1 || ir::constant_count(row).value_or(0) % run == 0;
}

bool KernelAccesses::is_private(const Access& access) {
  return std::ranges::all_of(kernel_.body->indices, [&](const Value* index) {
    return longest(index->range) <= 1 || varies(access, index);
  });
}

double KernelAccesses::reads_per_point(const Value* array) const {
  double total = 0;
  for (const Access& access : accesses_) {
    if (access.array != array || access.is_write()) continue;
    double count = 1;
    for (const ir::Block* block = access.op->parent; block != kernel_.body;
         block = block->parent->parent) {
      if (!is_stage_definition(*block->parent))
        count *= static_cast<double>(trip_count(*block).value_or(1));
    }
    total += count;
  }
  return total;
}

std::int64_t KernelAccesses::rows_of_halo() const {
  std::map<const Value*, std::vector<const Op*>> reads;
  for (const Access& access : accesses_) {
    const bool is_image =
        access.array->rank() > 1 && access.array->shape.size() == kernel_.body->indices.size();
    if (!access.is_write() && is_image &&
        without_borders(access.op->operands.back()).coefficient_of(kernel_.body->indices.back()) !=
            0) {
      reads[access.array].push_back(access.op);
    }
  }
  std::int64_t halo = 0;
  for (const auto& [array, own] : reads)
    halo = std::max(
        halo, spread_of_reads(own, column_axis(array->shape.size(), array->shape.back()), kernel_)
                  .value_or(0));
  return halo;
}

bool KernelAccesses::goes_along_rows(const Op& reduction) {
  return std::ranges::any_of(accesses_, [&](const Access& access) {
    return is_private(access) && is_contiguous(access, reduction.body->indices.back());
  });
}

bool reduces_along_rows(const Op& kernel, std::int64_t fewest_terms) {
  KernelAccesses accesses(kernel);
  return !kernel.body->indices.empty() &&
         std::ranges::any_of(kernel.body->ops, [&](const Op* reduction) {
           return (is_long(*reduction) || is_streamed(*reduction, fewest_terms)) &&
                  accesses.goes_along_rows(*reduction);
         });
}

bool holds_channels(const Value* last_extent) {
  return last_extent->constant && last_extent->interval.most <= kMostChannels;
}

std::size_t column_axis(std::size_t rank, const Value* last_extent) {
  return rank >= 3 && holds_channels(last_extent) ? rank - 3 : rank - 2;
}

std::optional<std::int64_t> spread_of_reads(const std::vector<const Op*>& reads, std::size_t axis,
                                            const Op& kernel) {
  const auto is_inner = [&](const Value* index) {
    return index->block != kernel.body && is_defined_in(index, *kernel.body);
  };
  std::optional<Offsets> all;
  for (const Op* read : reads) {
    const std::optional<Offsets> own =
        take_out_indices(without_borders(read->subscripts()[axis]), is_inner);
    if (!own || (all && all->rest != own->rest)) return std::nullopt;
    all = Offsets{own->rest, std::min(own->low, all.value_or(*own).low),
                  std::max(own->high, all.value_or(*own).high)};
  }
  return all ? std::optional(all->high - all->low) : std::nullopt;
}

bool is_safe_in_place(const Op& scatter, const Value* target) {
  const bool is_new = target->op != nullptr && target->op->kind == OpKind::undefined;
  if (is_new || !used_inside(scatter).contains(target)) return true;
  if (scatter.mode != ir::WriteMode::update) return false;
  const KernelAccesses accesses(scatter);
  const auto write = std::ranges::find_if(accesses.all(), &Access::is_write);
  if (write == accesses.all().end()) return true;
  const ir::Values written = write->op->subscripts();
  const auto is_harmless = [&](const Op& read) {
    const ir::Values subscripts = read.subscripts();
    if (subscripts == written ||
        (scatter.body->indices.empty() && write->op->parent->parent->kind != OpKind::loop))
      return true;
    // Some axis on which all writes are at one position, and the read is at another.
    for (std::size_t axis = 0; axis < written.size(); ++axis) {
      const ir::Affine gap = subscripts[axis]->form - written[axis]->form;
      if (gap.is_constant() && gap.constant != 0 && !is_defined_in(written[axis], *scatter.body))
        return true;
    }
    return false;
  };
  return !contains(*scatter.body, [&](const Op& op) {
    const bool uses_target = std::ranges::count(op.operands, target) > 0;
    const bool is_in_stage =
        uses_target && op.parent->parent != &scatter && is_stage_definition(*op.parent->parent);
    return uses_target && (op.kind != OpKind::read || is_in_stage || !is_harmless(op));
  });
}

}  // namespace heddle::plan
