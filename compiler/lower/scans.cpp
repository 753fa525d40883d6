// Running totals: one pass over a thread's items gathers the terms, the block scans them, and the
// passes after that find the totals in their place.

#include <algorithm>

#include "lower/kernel_writer.hpp"
#include "plan/resources.hpp"
#include "plan/scans.hpp"

namespace heddle::lower {
namespace {

using ir::Op;
using ir::Value;

/// Whether computing it again costs next to nothing, and is sure to give the same bits.
bool is_repeatable(const Op& op) {
  if (op.kind == ir::OpKind::border || op.kind == ir::OpKind::inside) return op.site == 0;
  return op.kind == ir::OpKind::primitive &&
         (!is_float(op.result()->type) || op.is(ir::Primitive::cast));
}

bool counts_votes(const Op& scan, const ir::Combiner& combiner, std::size_t first) {
  const Value* term = scan.body->yields[first];
  return combiner.kind == ir::Combiner::Kind::sum && term->is_integral() &&
         term->interval.least >= 0 && term->interval.most <= 1;
}

}  // namespace

const KernelWriter::Axis& KernelWriter::scanned_axis() const {
  return all_axes_[*plan::scan_axis(op_)];
}

/// Before the tiles along the scanned index are opened, so that one can go on from the other.
void KernelWriter::declare_carries() {
  for (const Op* scan : plan::scans_of(op_)) {
    element_.lower(ops_for(scan->operands, {}));
    for (std::size_t at = 0; at < scan->results.size(); ++at) {
      const Value* total = scan->results[at];
      carries_[total] =
          declare_per_item(total, code_[scan->operands[at]], axes_, hint_for(total) + "_carry");
    }
  }
}

void KernelWriter::write_scan(const Op& scan) {
  const Axis& along = scanned_axis();
  std::vector<Axis> lines = axes_;
  std::erase_if(lines, [&](const Axis& axis) { return axis.index == along.index; });
  std::vector<Axis> layout = lines;
  layout.push_back(along);
  layout.back().keeps_dimension = true;

  std::vector<PerItem> totals;
  for (std::size_t at = 0; at < scan.results.size(); ++at)
    totals.push_back(declare_per_item(
        scan.results[at], code_[scan.operands[at]], layout,
        scan.results[at]->name.empty() ? "running" : hint_for(scan.results[at]) + "_items"));
  const Ops ops = ops_for(scan.body->yields, {});
  std::vector<PerItem> kept;
  for (const Value* value : needed_after(scan, ops))
    kept.push_back(declare_per_item(value, constant(value->type, {}), axes_));
  for_each_item({axes_, ops, [&] {
                   for (std::size_t at = 0; at < totals.size(); ++at)
                     code_.assign(current_item(totals[at]), code_[scan.body->yields[at]]);
                   for (const PerItem& one : kept)
                     code_.assign(current_item(one), code_[one.value]);
                 }});

  std::size_t first = 0;
  for (const ir::Combiner& combiner : scan.combiners) {
    scan_lines(scan, combiner, first, ir::part_of(totals, first, combiner.width), lines);
    first += combiner.width;
  }
  per_item_.insert(per_item_.end(), kept.begin(), kept.end());
  per_item_.insert(per_item_.end(), totals.begin(), totals.end());
}

/// What `ops` compute that the rest of the kernel needs too, and should not compute again.
ir::Values KernelWriter::needed_after(const Op& scan, const Ops& ops) const {
  const ir::OpSet computed(ops.begin(), ops.end());
  ir::Values pending;
  for (const Op* op : op_.body->ops) {
    if (op != &scan && !computed.contains(op))
      std::ranges::copy(free_values(*op), std::back_inserter(pending));
  }
  ir::Values needed;
  for (ir::ValueSet seen; !pending.empty();) {
    Value* value = pending.back();
    pending.pop_back();
    if (!computed.contains(value->op) || !seen.insert(value).second) continue;
    if (value->is_array || is_repeatable(*value->op)) {
      std::ranges::copy(free_values(*value->op), std::back_inserter(pending));
    } else {
      needed.push_back(value);
    }
  }
  std::ranges::sort(needed, {}, &Value::id);
  return needed;
}

void KernelWriter::scan_lines(const Op& scan, const ir::Combiner& combiner, std::size_t first,
                              const std::vector<PerItem>& totals, const std::vector<Axis>& lines) {
  Exprs storage;
  for (const PerItem& total : totals) storage.push_back(total.storage);
  const Expr functor = counts_votes(scan, combiner, first)
                           ? call("heddle::Count", DType::boolean, {})
                           : element_.functor_for(combiner, storage);
  const plan::Spread& spread = scanned_axis().spread;
  const Exprs layout = {number(spread.threads), number(spread.group),
                        number(mapping_.thread_stride(*plan::scan_axis(op_))),
                        number(mapping_.threads()), number(spread.run)};
  for_each_own_item(lines, [&] {
    Exprs arguments = {functor, mapping_.looks_back
                                    ? chain_for(lines)
                                    : call("heddle::Unchained", DType::boolean, {})};
    for (std::size_t at = 0; at < totals.size(); ++at) {
      PerItem line = totals[at];
      line.indices.pop_back();
      const Expr identity = convert(code_[scan.operands[first + at]], line.storage->type);
      arguments.push_back(
          call("heddle::scanned", DType::boolean,
               {current_item(line), current_item(carries_.at(line.value)), identity}));
    }
    code_.evaluate(call("heddle::scan_tile", DType::boolean, arguments, layout));
  });
  record_offset_ += plan::words_of(ir::part_of(scan.results, first, totals.size()));
}

/// The records lie like the kernel's points, but for one to a tile along the scanned index.
Expr KernelWriter::chain_for(const std::vector<Axis>& lines) {
  const ir::Values& shape = op_.scratch->shape;
  const ir::Wide most = most_elements(op_.scratch);
  const Expr tile =
      code_.name("tile", div(scanned_axis().origin, number(scanned_axis().spread.tile())));
  Expr offset = number(0);
  Expr stride = number(0);
  for (std::size_t at = 0; at < op_.body->indices.size(); ++at) {
    const Value* index = op_.body->indices[at];
    const auto line = std::ranges::find(lines, index, &Axis::index);
    const bool is_scanned = index == scanned_axis().index;
    const Expr position = is_scanned            ? tile
                          : line == lines.end() ? code_[index]
                                                : position_of(*line, item_numbers_.at(index));
    offset = offset_in(offset, code_[shape[at]], position, most);
    stride = is_scanned ? number(1) : mul(stride, code_[shape[at]]);
  }
  offset = offset_in(offset, code_[shape.back()], number(record_offset_), most);
  return code_.declare({.hint = "chain", .kind = Variable::Kind::object, .class_name = "auto"},
                       {call("heddle::chain", DType::boolean,
                             {address_in(pointers_.at(op_.scratch), offset),
                              mul(stride, code_[shape.back()]), tile})});
}

}  // namespace heddle::lower
