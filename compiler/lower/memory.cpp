// Every load and store of a kernel, in whichever memory: placements differ here and nowhere else.

#include <algorithm>
#include <utility>

#include "lower/kernel_writer.hpp"
#include "support/diagnostics.hpp"

namespace heddle::lower {
namespace {

using ir::Op;
using ir::Value;
using ir::WriteMode;

std::vector<std::int64_t> sizes_of(const plan::Stage& stage) {
  std::vector<std::int64_t> sizes;
  for (const plan::Window& window : stage.windows) sizes.push_back(window.size);
  return sizes;
}

std::vector<std::int64_t> padded_sizes_of(const plan::Stage& stage) {
  std::vector<std::int64_t> sizes = stage.extents();
  if (stage.buffers > 1) sizes.insert(sizes.begin(), stage.buffers);
  return sizes;
}

/// Whether a window is just the tile of an index that goes through the whole axis.
bool is_tile_of(const plan::Window& window, const Value* extent) {
  if (window.base.terms.size() != 1 || window.low != 0 || window.high != 0 || window.border)
    return false;
  Value* index = window.base.terms[0].atom;
  return window.base == ir::Affine::of_atom(index) && covers(index, extent);
}

}  // namespace

const Value* KernelWriter::array_of(const Op& access) const {
  return access.kind == ir::OpKind::write ? op_.results[access.number] : access.operands[0];
}

Expr KernelWriter::read(const Op& read) {
  if (const auto element = run_elements_.find(&read); element != run_elements_.end())
    return element->second;
  for (const plan::Stage& stage : plan_.stages) {
    const auto lookup = stage.reads.find(&read);
    if (lookup == stage.reads.end()) continue;
    const Tile& tile = tiles_.at(&stage);
    Exprs slot;
    for (const Value* subscript : lookup->second) {
      const std::size_t axis = slot.size();
      slot.push_back(stage.windows[axis].size == 1 ? number(0)
                                                   : sub(code_[subscript], tile.origins[axis]));
    }
    return subscript(subscript(tile.storage, tile.buffer), slot);
  }
  const Value* array = read.operands[0];
  return read_stored(
      array, code_[read.subscripts()],
      offset_of(array, read.subscripts(), code_, [&](const Value* v) { return code_[v]; }));
}

Expr KernelWriter::read_stored(const Value* array, const Exprs& subscripts, const Expr& offset) {
  if (const auto pointer = pointers_.find(array); pointer != pointers_.end())
    return subscript(pointer->second, {offset});
  Exprs arguments = {textures_.at({array, Filter::none})};
  for (const Expr& index : subscripts) arguments.push_back(convert(index, DType::i32));
  return call("heddle::fetch", array->type, arguments, {type_argument(array->type)});
}

Expr KernelWriter::sample(const Op& sample) {
  const Value* array = sample.operands[0];
  Exprs arguments = code_[ir::Values(sample.operands.begin() + 2, sample.operands.end())];
  arguments.insert(arguments.begin(), texture_for(sample));
  for (const Value* extent : array->shape) arguments.push_back(convert(code_[extent], DType::i32));
  return call("heddle::sample_filtered", DType::f32, arguments,
              {builtin("heddle::Border::" + sample.label), type_argument(array->type)});
}

void KernelWriter::write(const Op& write) {
  const Expr value = code_[write.operands[0]];
  if (const auto element = run_elements_.find(&write); element != run_elements_.end())
    return code_.assign(element->second, value);
  const Value* array = array_of(write);
  const Expr offset =
      offset_of(array, write.subscripts(), code_, [&](const Value* v) { return code_[v]; });
  if (op_.mode < WriteMode::add)
    return code_.assign(subscript(pointers_.at(array), {offset}), value);
  update(write, offset, value);
}

Expr KernelWriter::address_of_run(const Op& access, const Value* index, const Expr& start) {
  const auto at_start = [&](const Value* subscript) {
    const auto atom = [&](const Value* value) {
      return value == index ? within(start, index->interval) : code_[value];
    };
    return within(Code::evaluate(subscript->form, atom),
                  {subscript->interval.least, subscript->interval.most});
  };
  return address_in(pointers_.at(array_of(access)),
                    offset_of(array_of(access), access.subscripts(), code_, at_start));
}

Expr KernelWriter::declare_shared(std::string hint, DType type, std::vector<std::int64_t> extents) {
  constexpr std::int64_t kAlignment = 16;
  if (plan_.shared_bytes <= plan::kLargestStaticShared)
    return code_.declare({std::move(hint), Variable::Kind::shared, type, std::move(extents)});
  std::int64_t bytes = size_of(type);
  for (const std::int64_t extent : extents) bytes *= extent;
  const Expr offset = number(kernel_.dynamic_shared_bytes);
  kernel_.dynamic_shared_bytes +=
      static_cast<int>((bytes + kAlignment - 1) / kAlignment * kAlignment);
  return code_.declare({std::move(hint), Variable::Kind::dynamic_shared, type, std::move(extents)},
                       {offset});
}

void KernelWriter::declare_shared_memory() {
  for (const plan::Stage& stage : plan_.stages) {
    if (stage.space != ir::Space::shared) continue;
    tiles_[&stage].storage =
        declare_shared(hint_for(stage.array) + "_tile", stage.array->type, padded_sizes_of(stage));
  }
  if (plan_.bins) bins_ = declare_shared("bins", plan_.bins->type, {plan_.bins->capacity});
}

/// Shares `count` slots out among the block's threads, neighbours to neighbours.
void KernelWriter::for_each_slot(std::int64_t count, const std::function<void(const Expr&)>& body) {
  constexpr std::int64_t kMostUnrolled = 48;
  constexpr int kPartlyUnrolled = 8;
  const std::int64_t turns = (count + mapping_.threads() - 1) / mapping_.threads();
  code_.count("turn", turns, turns <= kMostUnrolled ? Statement::kUnrollFully : kPartlyUnrolled,
              [&](const Expr& turn) {
                const Expr slot =
                    code_.name("slot", add(mul(turn, number(mapping_.threads())), thread_number()));
                code_.branch(less(slot, number(count)),
                             [&] { body(within(slot, {0, count - 1})); });
              });
}

/// The stages that move with `reduction`, or with none if it is null.
void KernelWriter::fill_stages(const Op* reduction, const std::vector<Axis>& axes) {
  bool is_unsettled = false;
  for (const plan::Stage& stage : plan_.stages) {
    if (stage.reduction != reduction) continue;
    if (stage.is_computed && std::exchange(is_unsettled, false)) barrier();
    fill_stage(stage, axes);
    is_unsettled = is_unsettled || stage.space == ir::Space::shared;
  }
  if (is_unsettled) barrier();
}

/// The least or greatest value of a form, over the whole tile or only its real part. The tile is
/// the block's for shared memory, and else the thread's.
Expr KernelWriter::extreme_of(const ir::Affine& base, ir::Space space,
                              const std::vector<Axis>& axes, bool greatest, bool is_clipped) const {
  const bool is_shared = space == ir::Space::shared;
  return Code::evaluate(base, [&](const Value* atom) {
    const auto axis = std::ranges::find(axes, atom, &Axis::index);
    if (axis == axes.end()) return code_[atom];
    const Expr& first = is_shared ? axis->origin : axis->first;
    if ((base.coefficient_of(atom) > 0) != greatest) return first;
    const Expr last =
        add(first, number((is_shared ? axis->spread.tile() : axis->spread.span()) - 1));
    return is_clipped && !axis->has_whole_tiles ? smaller(last, sub(axis->end, number(1))) : last;
  });
}

/// Notes which element of the array the box's first slot stands for.
void KernelWriter::locate_box(const plan::Stage& stage, const std::vector<Axis>& axes) {
  Exprs& origins = tiles_[&stage].origins = {};
  for (const plan::Window& window : stage.windows) {
    origins.push_back(
        code_.name(fmt::format("{}_origin{}", hint_for(stage.array), origins.size()),
                   extreme_of(window.base + window.low, stage.space, axes, false, false)));
  }
}

void KernelWriter::for_each_box_slot(const std::vector<std::int64_t>& sizes,
                                     const std::function<void(Exprs)>& body) {
  std::int64_t count = 1;
  for (const std::int64_t size : sizes) count *= size;
  for_each_slot(count, [&](Expr rest) {
    Exprs slot(sizes.size());
    for (std::size_t axis = sizes.size(); axis-- > 0;) {
      const Expr size = number(sizes[axis]);
      slot[axis] = code_.name(axis + 1 == sizes.size()   ? "column"
                              : axis + 2 == sizes.size() ? "row"
                                                         : "plane",
                              axis == 0 ? rest : mod(rest, size));
      rest = div(rest, size);
    }
    body(std::move(slot));
  });
}

void KernelWriter::fill_stage(const plan::Stage& stage, const std::vector<Axis>& axes) {
  code_.comment(plan::describe(stage) + ".");
  // The definition may share values with the rest of the kernel, such as a scalar that both read.
  if (stage.is_computed) element_.lower(ops_for(free_values(*stage.array->op), {}));
  locate_box(stage, axes);
  std::vector<std::pair<Expr, Expr>> needed;
  for (const plan::Window& window : stage.windows) {
    needed.emplace_back(extreme_of(window.base + window.low, stage.space, axes, false, true),
                        extreme_of(window.base + window.high, stage.space, axes, true, true));
  }
  const std::vector<std::int64_t> sizes = sizes_of(stage);
  if (stage.space == ir::Space::shared)
    return for_each_box_slot(sizes, [&](const Exprs& slot) { fill_slot(stage, slot, needed); });

  tiles_[&stage].storage = code_.declare(
      {hint_for(stage.array) + "_held", Variable::Kind::state, stage.array->type, sizes},
      {list({})});
  Exprs slot(sizes.size());
  const std::function<void(std::size_t)> loop = [&](std::size_t axis) {
    if (axis == sizes.size()) return fill_slot(stage, slot, needed);
    code_.count("slot", sizes[axis], Statement::kUnrollFully, [&](const Expr& at) {
      slot[axis] = at;
      loop(axis + 1);
    });
  };
  loop(0);
}

/// `needed` bounds, for each axis, the subscripts that the tile's real points read. A computed
/// stage must keep to them, since its own inputs were staged only that far.
void KernelWriter::fill_slot(const plan::Stage& stage, const Exprs& slot,
                             const std::vector<std::pair<Expr, Expr>>& needed) {
  const Value* array = stage.array;
  const Tile& tile = tiles_.at(&stage);
  Expr exists = truth(true);
  Exprs point;
  for (std::size_t axis = 0; axis < slot.size(); ++axis) {
    const plan::Window& window = stage.windows[axis];
    const Expr extent = code_[array->shape[axis]];
    const std::string hint =
        stage.is_computed ? hint_for(array->op->body->indices[axis]) : fmt::format("at{}", axis);
    const auto name_clamp = [&](const Expr& clamp) {
      if (!stage.is_computed) return code_.name(hint, clamp);
      return code_.name(hint, element_.as_clamp(array->op->body->indices[axis], clamp));
    };
    // Unlike a guard, repeating the last point lets the loads of several slots overlap.
    if (stage.is_computed && stage.space == ir::Space::shared && stage.reduction == nullptr &&
        is_tile_of(window, array->shape[axis])) {
      const Expr position = smaller(add(tile.origins[axis], slot[axis]), needed[axis].second);
      point.push_back(name_clamp(within(position, {0, extent->interval.most})));
      continue;
    }
    const Expr position =
        code_.name(hint, add(tile.origins[axis], slot[axis]),
                   window.border ? Variable::Kind::temporary : Variable::Kind::value);
    exists = both(exists, window.border ? less(number(0), extent) : is_inside(position, extent));
    const bool runs_backwards = std::ranges::any_of(
        window.base.terms, [](const auto& term) { return term.coefficient < 0; });
    if (stage.is_computed && runs_backwards)
      exists = both(exists, less_equal(needed[axis].first, position));
    if (stage.is_computed) exists = both(exists, less_equal(position, needed[axis].second));
    point.push_back(window.border ? name_clamp(resolve_border(*window.border, position, extent))
                                  : position);
  }

  const Expr target = subscript(tile.storage, slot);
  if (stage.is_computed) {
    // Threads outside the arrays may read any slot of a box that moves.
    if (stage.reduction != nullptr) code_.assign(target, constant(array->type, {}));
    return code_.branch(exists, [&] {
      const ir::Block& definition = *array->op->body;
      for (std::size_t axis = 0; axis < point.size(); ++axis)
        code_.bind(definition.indices[axis], point[axis]);
      element_.lower(Ops(definition.ops.begin(), definition.ops.end()));
      code_.assign(target, code_[definition.yields[0]]);
    });
  }
  Expr offset = number(0);
  for (std::size_t axis = 0; axis < point.size(); ++axis)
    offset = offset_in(offset, code_[array->shape[axis]], point[axis], most_elements(array));
  code_.assign(target,
               select(exists, read_stored(array, point, offset), constant(array->type, {})));
}

}  // namespace heddle::lower
