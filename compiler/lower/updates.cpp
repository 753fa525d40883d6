// The updates of a scatter that adds, or takes minima or maxima: atomics on its target, or on a
// block's private bins (plan/bins.hpp).

#include <fmt/format.h>

#include <algorithm>

#include "ir/evaluate.hpp"
#include "lower/kernel_writer.hpp"

namespace heddle::lower {
namespace {

using ir::Op;
using ir::Value;
using ir::WriteMode;

Expr atomic(WriteMode mode, const Expr& pointer, const Expr& offset, const Expr& value) {
  return call(fmt::format("heddle::atomic_{}", name_of(mode)), DType::boolean,
              {address_in(pointer, offset), convert(value, pointer->type)});
}

Expr functor_of(WriteMode mode) {
  return call(mode == WriteMode::add   ? "heddle::Sum"
              : mode == WriteMode::min ? "heddle::Min"
                                       : "heddle::Max",
              DType::boolean, {});
}

/// What leaves a bin as it is.
Expr identity_of(WriteMode mode, DType type) {
  if (mode != WriteMode::add) return constant(type, ir::far_end(type, mode == WriteMode::min));
  return constant(type, {});
}

}  // namespace

void KernelWriter::open_updates() {
  if (op_.mode < WriteMode::add) return;
  has_bins_ = truth(false);
  if (plan_.bins) count_bins();
  if (is_constant(has_bins_, 1)) return;
  for (const Value* target : op_.results) {
    updates_.push_back(
        code_.declare({.hint = hint_for(target) + "_updates",
                       .kind = Variable::Kind::object,
                       .class_name = "auto"},
                      {call("heddle::atomic_updates", DType::boolean, {functor_of(op_.mode)},
                            {type_argument(target->type)})}));
  }
}

void KernelWriter::finish_updates() {
  for (const Expr& updates : updates_) code_.evaluate(method(updates, "finish"));
}

void KernelWriter::update(const Op& write, const Expr& offset, const Expr& value) {
  const auto update_target = [&] {
    const Expr& pointer = pointers_.at(array_of(write));
    code_.evaluate(method(updates_.at(write.number), "add",
                          {address_in(pointer, offset), convert(value, pointer->type)}));
  };
  const auto update_bin = [&] {
    const Expr bin = plan_.bins->follows_tile ? bin_of(write) : offset;
    // Shared memory has an instruction that counts a whole warp's equal keys at once.
    const bool only_counts =
        size_of(bins_->type) == 4 && op_.mode == WriteMode::add && is_constant(value, 1);
    code_.evaluate(only_counts ? atomic(op_.mode, bins_, bin, value)
                               : call("heddle::atomic_update", DType::boolean,
                                      {functor_of(op_.mode), address_in(bins_, bin),
                                       convert(value, bins_->type)}));
  };
  code_.branch(has_bins_, update_bin, update_target);
}

/// The extents of the box that the bins hold, where they are in use.
Exprs KernelWriter::bin_extents() const {
  Exprs extents;
  for (const auto& followed : mapping_.bin_axes) {
    extents.push_back(followed ? number(mapping_.axes[*followed].tile())
                               : code_[op_.result()->shape[extents.size()]]);
  }
  return extents;
}

/// The count stops just past the capacity, so that it cannot overflow.
void KernelWriter::count_bins() {
  const Expr too_many = number(plan_.bins->capacity + 1);
  Expr count = number(1);
  for (const Expr& extent : bin_extents())
    count = smaller(mul(count, smaller(extent, too_many)), too_many);
  bin_count_ = code_.name("bin_count", count);
  has_bins_ = truth(true);
  if (!plan_.bins->may_overflow) return;
  code_.comment("If the bins have no room for the target, the updates go straight to it.");
  has_bins_ = code_.declare({"has_bins", Variable::Kind::value, DType::boolean},
                            {less(bin_count_, too_many)});
}

Expr KernelWriter::bin_of(const Op& write) const {
  const Exprs extents = bin_extents();
  Expr bin = number(0);
  for (std::size_t at = 0; at < extents.size(); ++at) {
    Expr position;
    if (const auto& followed = mapping_.bin_axes[at]) {
      const Axis& axis = all_axes_[*followed];
      const std::int64_t tile = axis.spread.tile();
      position = tile == 1 ? number(0) : within(sub(code_[axis.index], axis.origin), {0, tile - 1});
    } else {
      position = code_[write.subscripts()[at]];
    }
    bin = offset_in(bin, extents[at], position, plan_.bins->capacity);
  }
  return bin;
}

/// The offset in the target of a bin that an update has reached.
Expr KernelWriter::target_of_bin(Expr bin) {
  if (!plan_.bins->follows_tile) return bin;
  const Value* target = op_.result();
  const Op& write = *std::ranges::find_if(accesses_.all(), &plan::Access::is_write)->op;
  const Exprs extents = bin_extents();
  Exprs point(extents.size());
  for (std::size_t at = extents.size(); at-- > 0;) {
    const Expr extent = convert(within(extents[at], {1, plan_.bins->capacity}), DType::i32);
    point[at] = at == 0 ? bin : mod(bin, extent);
    bin = div(bin, extent);
    if (const auto& followed = mapping_.bin_axes[at]) {
      const Axis& axis = all_axes_[*followed];
      const ir::Affine shift = write.subscripts()[at]->form - axis.index->form;
      const Expr first =
          add(axis.origin, Code::evaluate(shift, [&](const Value* atom) { return code_[atom]; }));
      point[at] = add(first, point[at]);
    }
  }
  Expr offset = number(0);
  for (std::size_t at = 0; at < point.size(); ++at)
    offset = offset_in(offset, code_[target->shape[at]], point[at], most_elements(target));
  return offset;
}

/// A bin has the same thread each time, so clearing it need not wait for the last merge.
void KernelWriter::for_each_bin(const std::function<void(const Expr&)>& body) {
  if (is_constant(bin_count_, plan_.bins->capacity))
    return for_each_slot(plan_.bins->capacity, body);
  code_.branch(has_bins_, [&] {
    code_.count("slot", thread_number(), bin_count_, number(mapping_.threads()), 0, body);
  });
}

/// A bin that no update reached is not merged, so none outside the target is.
void KernelWriter::with_bins(const Code::Action& take_tiles) {
  const Expr identity = identity_of(op_.mode, bins_->type);
  code_.comment("The block gathers its updates in shared memory, and merges them at the end.");
  for_each_bin([&](const Expr& slot) { code_.assign(subscript(bins_, {slot}), identity); });
  barrier();
  take_tiles();
  barrier();
  for_each_bin([&](const Expr& slot) {
    const Expr bin = code_.name("bin", subscript(bins_, {slot}));
    code_.branch(apply(ir::Primitive::not_equal, bin->type, {bin, identity}), [&] {
      code_.evaluate(atomic(op_.mode, pointers_.at(op_.result()), target_of_bin(slot), bin));
    });
  });
}

}  // namespace heddle::lower
