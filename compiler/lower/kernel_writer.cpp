// A kernel's arguments, its launch shape, and the tile that each block takes.

#include "lower/kernel_writer.hpp"

#include <algorithm>
#include <array>
#include <cctype>

#include "lower/stream_writer.hpp"
#include "plan/contraction.hpp"
#include "plan/footprint.hpp"
#include "plan/requests.hpp"
#include "plan/scans.hpp"
#include "support/diagnostics.hpp"

namespace heddle::lower {
namespace {

using ir::Op;
using ir::Value;

constexpr std::array<char, 3> kDimensions = {'x', 'y', 'z'};
constexpr std::array<std::int64_t, 3> kLargestGrid = {2147483647, plan::kLargestGridYZ,
                                                      plan::kLargestGridYZ};

Expr coordinate(std::string_view name, std::size_t dimension, std::int64_t count) {
  const Expr value = builtin(fmt::format("{}.{}", name, kDimensions.at(dimension)), DType::u32);
  return convert(within(value, {0, count - 1}), DType::i32);
}

Faults faults_of(const Op& kernel, const Lowered& lowered) {
  const bool needs_record = contains(kernel, [](const Op& op) {
    return op.site != 0 || (op.kind == ir::OpKind::loop && op.body->indices.empty());
  });
  if (!needs_record || lowered.fault_numbers.empty()) return {};
  return {use(std::make_shared<Variable>(Variable{
              .hint = "fault", .kind = Variable::Kind::object, .class_name = "heddle::Fault*"})),
          &lowered.fault_numbers};
}

Filter filter_of(const Op& access) {
  if (access.label.empty()) return Filter::none;
  return static_cast<Filter>(std::ranges::find(kFilterNames, access.label) - kFilterNames.begin());
}

}  // namespace

std::string constant_name(std::string_view what, const Value* index) {
  std::string name = hint_for(index);
  name[0] = static_cast<char>(std::toupper(name[0]));
  return fmt::format("k{}{}", what, name);
}

bool reads_in_place(const Op& kernel, const Value* array) {
  return std::ranges::count(kernel.operands, array) == 1 && plan::is_safe_in_place(kernel, array);
}

KernelWriter::KernelWriter(const plan::Kernel& plan, const Lowered& lowered,
                           const ir::LastUses& last_uses, const UnsafeExtrema& extrema)
    : plan_(plan),
      mapping_(plan.mapping),
      op_(*plan.op),
      fold_(plan::fold_of(op_)),
      lowered_(lowered),
      accesses_(op_),
      kernel_{.plan = &plan},
      faults_(faults_of(op_, lowered)),
      element_(code_, *this, last_uses, extrema, faults_, lowered.plan->function.externals) {
  code_.location = op_.location;
}

Kernel KernelWriter::run() {
  const std::string subject = op_.results.empty() ? "check" : hint_for(op_.result());
  kernel_.name = std::make_shared<Variable>(
      Variable{fmt::format("{}_{}_kernel", lowered_.plan->function.name, subject)});
  declare_arguments();
  set_launch_shape();
  declare_shared_memory();
  open_updates();
  all_axes_.resize(mapping_.axes.size());
  plan_.product ? take_product_tiles() : take_tiles();
  finish_updates();
  kernel_.body = code_.finish();
  drop_unused_arguments();
  return std::move(kernel_);
}

Expr KernelWriter::add_argument(Argument argument, Variable parameter) {
  argument.parameter = std::make_shared<Variable>(std::move(parameter));
  kernel_.arguments.push_back(argument);
  return use(argument.parameter);
}

void KernelWriter::declare_arguments() {
  const ir::Values uses = free_values(op_);
  const ir::ValueSet inside = used_inside(op_);
  for (const Value* value : uses) {
    if (value->is_array && value != op_.scratch && inside.contains(value)) declare_array(value);
  }
  for (std::size_t at = 0; at < op_.results.size(); ++at) {
    const Value* result = op_.results[at];
    pointers_[result] = add_argument({Argument::Kind::array, result},
                                     {hint_for(result), Variable::Kind::output, result->type});
    if (reads_in_place(op_, op_.operands[at])) pointers_[op_.operands[at]] = pointers_[result];
  }
  if (op_.scratch != nullptr)
    pointers_[op_.scratch] =
        add_argument({Argument::Kind::array, op_.scratch},
                     {hint_for(op_.scratch), Variable::Kind::output, op_.scratch->type});
  for (const Value* value : uses) {
    for (const Value* extent : value->shape) declare_host_value(extent);
    if (!value->is_array) declare_host_value(value);
  }
  if (faults_.record)
    kernel_.arguments.push_back({Argument::Kind::fault_record, nullptr, faults_.record->variable});
}

/// A value with a name in the source is an argument. The kernel computes the others from those.
void KernelWriter::declare_host_value(const Value* value) {
  if (code_.is_bound(value)) return;
  const Op* op = value->op;
  // Had the host's own check failed, there would be no launch.
  if (op != nullptr && op->site != 0) return code_.bind(value, truth(true));
  const bool is_arithmetic =
      op != nullptr && op->kind >= ir::OpKind::primitive && op->kind <= ir::OpKind::inside;
  if (value->is_integral()) {
    for (const auto& term : value->form.terms) {
      if (term.atom != value) declare_host_value(term.atom);
    }
  }
  if (!is_arithmetic || !value->name.empty()) {
    const Variable parameter{hint_for(value), Variable::Kind::value, plan::held_as(value)};
    return code_.bind(value, add_argument({Argument::Kind::scalar, value}, parameter));
  }
  for (const Value* operand : op->operands) declare_host_value(operand);
  element_.lower(*op);
}

void KernelWriter::declare_array(const Value* array) {
  if (reads_in_place(op_, array)) return;
  const plan::Placement placement = plan::placement_of(array);
  if (placement.has(ir::Space::constant)) {
    kernel_.constants.push_back({array, lowered_.constant_symbols.at(array)});
    pointers_[array] = use(kernel_.constants.back().symbol);
  } else if (!placement.is_texture()) {
    const bool is_rewritten = std::ranges::count(op_.results, hint_for(array), hint_for) > 0;
    pointers_[array] = add_argument(
        {Argument::Kind::array, array},
        {hint_for(array) + (is_rewritten ? "_before" : ""), Variable::Kind::input, array->type});
  }
  ir::walk(*op_.body, [&](const Op& access) {
    if (!placement.is_texture() || access.operands.empty() || access.operands[0] != array) return;
    Expr& texture = textures_[{array, filter_of(access)}];
    if (texture) return;
    texture = add_argument(
        {.kind = Argument::Kind::texture, .value = array, .filter = filter_of(access)},
        {.hint = hint_for(array), .kind = Variable::Kind::object, .class_name = "heddle::Texture"});
  });
}

Expr KernelWriter::texture_for(const Op& access) const {
  return textures_.at({access.operands[0], filter_of(access)});
}

void KernelWriter::drop_unused_arguments() {
  const std::set<const Variable*> used = variables_in(kernel_.body);
  std::erase_if(kernel_.arguments,
                [&](const Argument& argument) { return !used.contains(argument.parameter.get()); });
}

void KernelWriter::set_launch_shape() {
  const std::vector<const plan::Spread*> dimensions = mapping_.thread_dimensions();
  for (std::size_t at = 0; at < dimensions.size(); ++at)
    kernel_.block[at] = dimensions[at]->threads;
  kernel_.grid.resize(mapping_.axes.size());
  for (std::size_t axis = 0; axis < mapping_.axes.size(); ++axis) {
    const plan::Spread& spread = mapping_.axes[axis];
    const std::size_t dimension = grid_dimension_of(axis);
    kernel_.grid[dimension] = {op_.body->indices[axis]->range, spread.advance(), spread.grid,
                               kLargestGrid.at(dimension), is_folded(axis)};
    if (plan_.product)
      kernel_.grid[dimension].fixed =
          dimension == 0 ? plan_.least_blocks * lowered_.plan->target.multiprocessors : 1;
  }
}

/// The last axis runs along x. But a block must not stride over tiles that wait for each other, so
/// those change places with it if there may be too many.
std::size_t KernelWriter::grid_dimension_of(std::size_t axis) const {
  const std::size_t last = mapping_.axes.size() - 1;
  if (!mapping_.looks_back) return last - axis;
  const std::size_t scanned = *plan::scan_axis(op_);
  const bool fits = plan::longest(op_.body->indices[scanned]->range) <=
                    mapping_.axes[scanned].tile() * plan::kLargestGridYZ;
  if (fits || (axis != scanned && axis != last)) return last - axis;
  return axis == scanned ? 0 : last - scanned;
}

Expr KernelWriter::thread_along(const plan::Spread& spread) const {
  if (spread.threads == 1) return number(0);
  const std::vector<const plan::Spread*> dimensions = mapping_.thread_dimensions();
  return coordinate("threadIdx", std::ranges::find(dimensions, &spread) - dimensions.begin(),
                    spread.threads);
}

Expr KernelWriter::thread_number() const {
  Expr thread = number(0);
  const std::vector<const plan::Spread*> dimensions = mapping_.thread_dimensions();
  for (auto at = dimensions.rbegin(); at != dimensions.rend(); ++at)
    thread = add(mul(thread, number((*at)->threads)), thread_along(**at));
  return thread;
}

KernelWriter::Axis KernelWriter::make_axis(const Value* index, const plan::Spread& spread,
                                           const Expr& thread, const Expr& origin,
                                           const Expr& end) {
  Expr offset = mul(thread, number(spread.run));
  if (spread.group > 0 && spread.group < spread.threads && spread.items > spread.run) {
    const Expr group = number(spread.group);
    offset = add(mul(div(thread, group), number(std::int64_t{spread.group} * spread.items)),
                 mul(mod(thread, group), number(spread.run)));
  }
  Axis axis{index, spread, origin,
            code_.name(hint_for(index) + (spread.items > 1 ? "_first" : ""), add(origin, offset)),
            end};
  const ir::Interval length = (index->range.end->form - index->range.start->form).interval();
  axis.has_whole_tiles = length.is_constant() ? length.least % spread.tile() == 0
                                              : length.multiple % spread.tile() == 0;
  axis.holds_items = !mapping_.collectives.empty() || mapping_.strategy == plan::Strategy::scan;
  axis.is_always_guarded = length.is_constant() && length.least < spread.tile() &&
                           length.least % spread.run == 0 && spread.items > spread.run;
  return axis;
}

/// The tiles that bins follow are outermost, and those of a scanned index innermost.
void KernelWriter::take_tiles() {
  std::vector<std::size_t> outer;
  std::vector<std::size_t> inner;
  for (std::size_t axis = 0; axis < mapping_.axes.size(); ++axis)
    (plan_.bins && plan::is_followed(mapping_.bin_axes, axis) ? outer : inner).push_back(axis);
  std::ranges::stable_partition(inner,
                                [&](std::size_t axis) { return axis != plan::scan_axis(op_); });
  const auto take_inner = [&] { open_tiles(inner, [&] { write_tile(); }); };
  open_tiles(outer, [&] { plan_.bins ? with_bins(take_inner) : take_inner(); });
}

void KernelWriter::open_tiles(std::span<const std::size_t> axes, const Code::Action& inside) {
  if (axes.empty()) return inside();
  if (axes[0] == plan::scan_axis(op_)) declare_carries();
  if (is_folded(axes[0])) return write_fold();
  go_through_tiles(axes[0], [&] { open_tiles(axes.subspan(1), inside); });
}

/// A block strides over further tiles where the grid is fixed, or may be too small for one a tile.
void KernelWriter::go_through_tiles(std::size_t axis, const Code::Action& in_tile) {
  const Value* index = op_.body->indices[axis];
  const plan::Spread& spread = mapping_.axes[axis];
  const std::size_t dimension = grid_dimension_of(axis);
  const ir::Wide tiles = std::max<ir::Wide>(
      (plan::longest(index->range) + spread.advance() - 1) / spread.advance(), 1);
  const auto blocks =
      spread.grid > 0
          ? spread.grid
          : static_cast<std::int64_t>(std::min<ir::Wide>(tiles, kLargestGrid[dimension]));

  const Expr tile = code_.name_constant(constant_name("Tile", index), spread.advance());
  const Expr end = code_[index->range.end];
  const Expr start =
      add(code_[index->range.start],
          mul(blocks == 1 ? number(0) : coordinate("blockIdx", dimension, blocks), tile));
  const std::string hint = hint_for(index) + (spread.tile() > 1 ? "_tile" : "");
  const auto take_tile = [&](const Expr& origin) {
    enter_tile(axis, origin);
    in_tile();
  };
  const bool has_one_tile =
      spread.grid == 0 ? dimension == 0 || tiles == blocks : tiles == 1 && blocks == 1;
  if (has_one_tile) {
    return take_tile(code_.name(
        hint, start, spread.tile() > 1 ? Variable::Kind::temporary : Variable::Kind::value));
  }
  const Expr stride =
      mul(spread.grid > 0 ? number(blocks) : coordinate("gridDim", dimension, blocks + 1), tile);
  takes_many_tiles_ = true;
  code_.count(hint, start, end, stride, 0, take_tile);
}

void KernelWriter::enter_tile(std::size_t axis, const Expr& origin) {
  const Value* index = op_.body->indices[axis];
  const plan::Spread& spread = mapping_.axes[axis];
  if (spread.tile() == 1) code_.bind(index, origin);
  all_axes_[axis] = make_axis(index, spread, thread_along(spread), origin, code_[index->range.end]);
  if (spread.tile() > 1) axes_.push_back(all_axes_[axis]);
  std::ranges::sort(axes_, {}, [](const Axis& one) { return one.index->id; });
}

void KernelWriter::write_tile() {
  if (plan_.stream) return StreamWriter(*this).write_tile();
  const ir::Block& body = *op_.body;
  const plan::UniformValues uniform(op_, mapping_);
  for (const Op* op : body.ops) {
    if (op->kind == ir::OpKind::primitive && uniform.contains(op->result()) &&
        !code_.is_bound(op->result()))
      element_.lower(*op);
  }
  fill_stages(nullptr, axes_);
  declare_kept_terms();
  for (const Op* reduction : mapping_.collectives) write_collective(*reduction);
  for (const Op* scan : plan::scans_of(op_)) write_scan(*scan);

  fold_ != nullptr ? fold_tile() : finish_items(truth(true));

  const auto is_shared = [](const plan::Stage& stage) {
    return stage.space == ir::Space::shared && stage.reduction == nullptr;
  };
  if (takes_many_tiles_ && std::ranges::any_of(plan_.stages, is_shared)) barrier();
}

/// Whatever the collective steps have left to do, in the threads that meet the condition.
void KernelWriter::finish_items(const Expr& condition) {
  ir::OpSet effects;
  for (const Op* op : op_.body->ops) {
    const bool is_done =
        op->kind == ir::OpKind::running || std::ranges::count(mapping_.collectives, op) > 0;
    if (!is_done && must_run(*op)) effects.insert(op);
  }
  // Every lane holds the totals by now, and one of them goes on.
  code_.branch(both(condition, equal(thread_along(mapping_.lanes), number(0))),
               [&] { for_each_item({axes_, ops_for({}, effects), [] {}}); });
}

/// Whether it prints, asserts or writes one of the kernel's results.
bool KernelWriter::must_run(const Op& op) const {
  return has_effects(op) || contains(op, [&](const Op& inner) {
           return inner.kind == ir::OpKind::write && &enclosing(inner, ir::OpKind::scatter) == &op_;
         });
}

/// What it takes to have `roots` and to run `wanted`, in order, from the kernel's body and then
/// from that of a collective reduction.
KernelWriter::Ops KernelWriter::ops_for(ir::Values roots, ir::OpSet wanted,
                                        const ir::Block* inner) const {
  for (const Op* op : wanted) {
    const ir::Values uses = free_values(*op);
    roots.insert(roots.end(), uses.begin(), uses.end());
  }
  const auto is_available = [&](const Value* value) {
    return code_.is_bound(value) || (value->is_array && plan::is_stage_definition(*value->op)) ||
           std::ranges::count(per_item_, value, &PerItem::value) > 0;
  };
  wanted.merge(ir::slice(roots, *op_.body, is_available));
  Ops ops;
  for (const ir::Block* block : {static_cast<const ir::Block*>(op_.body), inner}) {
    if (block != nullptr)
      std::ranges::copy_if(block->ops, std::back_inserter(ops),
                           [&](const Op* op) { return wanted.contains(op); });
  }
  return ops;
}

}  // namespace heddle::lower
