// As elsewhere, the work is written twice: for planes of a tile that are far from every edge, and
// for the rest. There, a cell outside the arrays computes as its nearest cell inside would, so that
// all its reads are safe, and a border mode chooses among the cells that the thread holds.

#include "lower/stream_writer.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cstdlib>

namespace heddle::lower {
namespace {

using ir::Op;
using ir::Value;
using plan::Field;

constexpr int kUnrollFully = Statement::kUnrollFully;

/// How far from the edge a cell is if the mode moves its read from offset `wanted` to `taken`, both
/// counted towards that edge. Nothing if there is no such cell.
std::optional<int> distance_from_edge(ir::Border mode, int wanted, int taken) {
  const int repeated_cells = mode == ir::Border::mirror ? 1 : 0;
  const int twice = mode == ir::Border::clamp ? 2 * taken : wanted + taken - repeated_cells;
  if (twice < 0 || twice % 2 != 0 || twice / 2 >= wanted) return std::nullopt;
  return twice / 2;
}

}  // namespace

KernelWriter::StreamWriter::StreamWriter(KernelWriter& kernel)
    : kernel_(kernel),
      code_(kernel.code_),
      stream_(*kernel.plan_.stream),
      body_(*stream_.loop->body),
      axes_(kernel.all_axes_),
      first_across_(stream_.rank() > 1 ? 1 : 0),
      element_(kernel.element_, *this),
      firsts_(stream_.rank()),
      cell_(stream_.rank()) {}

void KernelWriter::StreamWriter::write_tile() {
  for (const Op* op : kernel_.op_.body->ops) {
    if (op == stream_.loop) break;
    if (op->kind != ir::OpKind::undefined) element_.lower(*op);
  }
  const ir::Range& steps = body_.indices[0]->range;
  step_count_ = code_.name("step_count",
                           within(sub(code_[steps.end], code_[steps.start]), {1, stream_.steps()}));
  for (std::size_t axis = first_across_; axis < stream_.rank(); ++axis) {
    firsts_[axis] = code_.name(hint_for(axes_[axis].index) + "_held",
                               sub(axes_[axis].first, number(axes_[axis].spread.halo.before)));
  }
  describe_walk();
  for (const Field& field : stream_.fields) declare_storage(field);
  if (first_across_ == 0) return take_planes(number(0));

  const Axis& along = axes_[0];
  const std::string name = hint_for(along.index);
  const Expr start =
      sub(along.origin, number(stream_.steps() * stream_.reach[0].before + stream_.prefetch));
  firsts_[0] =
      code_.name(name + "_end", smaller(add(along.origin, number(along.spread.tile())), along.end));
  const Expr end =
      code_.name(name + "_stop", add(firsts_[0], mul(step_count_, number(stream_.lag))));
  code_.count(name + "_front", start, end, number(stream_.unrolled), 1,
              [&](const Expr& front) { take_planes(front); });
}

void KernelWriter::StreamWriter::describe_walk() {
  const plan::Spread& across = axes_.back().spread;
  code_.comment(fmt::format(
      "A block holds {} columns and writes {} of them; the rest are a halo that goes stale.",
      across.tile(), across.advance()));
  if (first_across_ == 0) return code_.comment("A window is indexed [step][0][cell].");
  code_.comment(
      fmt::format("It walks along '{}', and each {} passes through all steps in registers.",
                  hint_for(axes_[0].index), stream_.rank() == 2 ? "row" : "plane"));
  code_.comment("A window holds the latest ones, indexed [step][age][cell].");
}

std::vector<std::int64_t> KernelWriter::StreamWriter::cell_extents(
    const Field* with_margins) const {
  std::vector<std::int64_t> extents;
  for (std::size_t axis = first_across_; axis < stream_.rank(); ++axis)
    extents.push_back(axes_[axis].spread.items +
                      (with_margins != nullptr ? with_margins->margins[axis].total() : 0));
  return extents;
}

void KernelWriter::StreamWriter::declare_storage(const Field& field) {
  const Value* array = field.array;
  const bool is_carried = array->op == nullptr;
  const auto declare = [&](const std::string& suffix, std::vector<std::int64_t> extents,
                           const Field* with_margins) {
    std::ranges::copy(cell_extents(with_margins), std::back_inserter(extents));
    return code_.declare(
        {hint_for(array) + suffix, Variable::Kind::state, array->type, std::move(extents)},
        {list({})});
  };
  Storage& storage = storage_[&field];
  storage.window = declare(is_carried ? "_window" : "_new",
                           {stream_.steps() + (is_carried ? 1 : 0), field.depth}, &field);
  if (is_carried && field.is_read)
    storage.ahead = declare("_ahead", {1, stream_.prefetch + 1}, nullptr);
  if (!field.row_age) return;
  storage.rows =
      kernel_.declare_shared(hint_for(array) + "_rows", array->type,
                             {2, stream_.steps(), axes_[1].spread.tile(), axes_[2].spread.tile()});
  if (!parity_)
    parity_ = within(code_.declare({"parity", Variable::Kind::state}, {number(0)}), {0, 1});
}

void KernelWriter::StreamWriter::take_planes(const Expr& front) {
  ir::OpSet assumed;
  const Expr is_interior = interior_condition(front, assumed);
  const auto take_all = [&](bool are_interior) {
    code_.comment(are_interior ? "Away from the edges, no border applies."
                               : "Near an edge, or in a last pass of fewer steps.");
    is_interior_ = are_interior;
    element_.assumed = are_interior ? assumed : ir::OpSet{};
    code_.count("turn", stream_.unrolled, kUnrollFully,
                [&](const Expr& turn) { take_plane(code_.name("front", add(front, turn))); });
  };
  code_.branch(is_interior, [&] { take_all(true); }, [&] { take_all(false); });
}

Expr KernelWriter::StreamWriter::interior_condition(const Expr& front, ir::OpSet& assumed) {
  Expr holds = equal(step_count_, number(stream_.steps()));
  if (checks_alignment()) holds = both(holds, are_arrays_aligned());
  std::vector<Axis> box = axes_;
  std::vector<Reach> tile(box.size());
  for (std::size_t axis = 0; axis < box.size(); ++axis) {
    const int behind =
        axis < first_across_ ? stream_.steps() * stream_.lag : box[axis].spread.halo.before;
    const int length = axis < first_across_ ? behind + stream_.unrolled + stream_.prefetch
                                            : static_cast<int>(box[axis].spread.tile());
    box[axis].first = sub(axis < first_across_ ? front : box[axis].origin, number(behind));
    box[axis].spread = {.items = length, .run = length};
    tile[axis].offsets.rest = box[axis].index->form;
    tile[axis].extent = shortest_extent(axis);
  }
  Pass pass{box};
  for (const Op* op : body_.ops) {
    if (op->kind != ir::OpKind::generate) continue;
    pass.ops.push_back(op);
    for (std::size_t axis = 0; axis < box.size(); ++axis) {
      pass.axes.push_back(box[axis]);
      pass.axes.back().index = op->body->indices[axis];
    }
  }
  return both(holds, kernel_.interior_condition(pass, assumed, tile));
}

/// `front` is the plane that enters the first step.
void KernelWriter::StreamWriter::take_plane(const Expr& front) {
  for (const Field& field : stream_.fields) {
    if (field.depth > 1)
      code_.evaluate(call("heddle::grow_older", DType::boolean, {storage_[&field].window}));
  }
  for (std::size_t carried = 0; carried < body_.arguments.size(); ++carried) {
    if (stream_.fields[carried].is_read) take_input(carried, front);
  }
  code_.count("step", stream_.steps(), kUnrollFully, [&](const Expr& step) {
    step_ = step;
    take_step(sub(front, mul(step, number(stream_.lag))));
  });
  if (!is_interior_) code_.branch(less(step_count_, number(stream_.steps())), [&] { cut_short(); });
  store_results(front);
  if (!parity_) return;
  kernel_.barrier();
  code_.assign(parity_, sub(number(1), parity_));
}

/// Outside the interior, the value comes from a clamp.
void KernelWriter::StreamWriter::bind_index(const Value* index, const Expr& value) {
  const Expr safe = is_interior_ ? value : element_.as_clamp(index, value);
  code_.bind(index, code_.name(hint_for(index), safe));
}

/// The steps past the last of a short pass repeat its index, and nothing of theirs is stored.
void KernelWriter::StreamWriter::take_step(const Expr& front) {
  const Value* index = body_.indices[0];
  const Expr last = is_interior_ ? number(stream_.steps() - 1) : sub(step_count_, number(1));
  bind_index(index, add(code_[index->range.start], smaller(step_, last)));
  for (const Value* carried : body_.arguments) share(*stream_.find(carried));
  for (const Op* op : body_.ops) {
    if (op->kind == ir::OpKind::generate) {
      compute(*op, sub(front, number(stream_.find(op->result())->lag)));
    } else {
      element_.lower(*op);
    }
  }
  hand_over();
}

void KernelWriter::StreamWriter::compute(const Op& statement, const Expr& plane) {
  statement_ = &statement;
  cell_[0] = plane;
  const ir::Block& body = *statement.body;
  code_.comment(
      fmt::format("Line {} gives {}.", statement.location.line(), hint_for(statement.result())));
  const auto compute_cell = [&] {
    for (std::size_t axis = 0; axis < stream_.rank(); ++axis)
      bind_index(body.indices[axis], held_inside(statement.result(), axis, position(axis)));
    element_.lower(Ops(body.ops.begin(), body.ops.end()));
    for (std::size_t at = 0; at < body.yields.size(); ++at)
      code_.assign(own_cell(*stream_.find(statement.results[at]), step_, 0),
                   code_[body.yields[at]]);
  };
  code_.branch(has_elements(statement.result()), [&] { for_each_cell(compute_cell); });
  for (const Value* result : statement.results) share(*stream_.find(result));
}

/// Fills the margins of the planes that are about to be read around.
void KernelWriter::StreamWriter::share(const Field& field) {
  const Storage& storage = storage_[&field];
  const plan::Margin& sides = field.margins.back();
  const auto plane_of = [&](int age) { return subscript(storage.window, {step_, number(age)}); };
  const auto share_columns = [&](int age, int first_row, int rows) {
    code_.count("row", rows, kUnrollFully, [&](const Expr& row) {
      const Exprs within_plane =
          stream_.rank() == plan::kGridDimensions ? Exprs{add(row, number(first_row))} : Exprs{};
      code_.evaluate(
          call("heddle::share_columns", DType::boolean, {subscript(plane_of(age), within_plane)},
               {number(sides.before), number(sides.after), number(axes_.back().spread.threads)}));
    });
  };
  const bool has_rows = stream_.rank() == plan::kGridDimensions;
  const plan::Margin ends = has_rows ? field.margins[1] : plan::Margin{};
  const int own_rows = has_rows ? axes_[1].spread.items : 1;
  if (field.column_age) share_columns(*field.column_age, ends.before, own_rows);
  if (!field.row_age) return;

  const auto exchange = [&](const std::string& function, const Expr& parity, int age) {
    const auto corner = [&](std::size_t axis) {
      const plan::Spread& spread = kernel_.mapping_.axes[axis];
      return mul(kernel_.thread_along(spread), number(spread.items));
    };
    code_.evaluate(
        call(function, DType::boolean,
             {subscript(storage.rows, {parity, step_}), corner(1), corner(2), plane_of(age)},
             {number(ends.before), number(ends.after), number(sides.before), number(sides.after)}));
  };
  exchange("heddle::share_rows", parity_, *field.row_age - 1);
  exchange("heddle::fetch_rows", sub(number(1), parity_), *field.row_age);
  if (!field.has_corners) return;
  share_columns(*field.row_age, 0, ends.before);
  share_columns(*field.row_age, ends.before + own_rows, ends.after);
}

void KernelWriter::StreamWriter::hand_over() {
  for_each_cell([&] {
    for (std::size_t at = 0; at < body_.yields.size(); ++at) {
      const Field& next = *stream_.find(body_.yields[at]);
      code_.assign(own_cell(stream_.fields[at], add(step_, number(1)), 0),
                   own_cell(next, step_, stream_.lag - next.lag));
    }
  });
}

void KernelWriter::StreamWriter::for_each_row(const Code::Action& action) {
  if (stream_.rank() < plan::kGridDimensions) return code_.scoped(action);
  code_.count("row", axes_[1].spread.items, kUnrollFully, [&](const Expr& row) {
    cell_[1] = row;
    action();
  });
}

void KernelWriter::StreamWriter::for_each_column(const Code::Action& action) {
  code_.count("column", axes_.back().spread.items, kUnrollFully, [&](const Expr& column) {
    cell_.back() = column;
    action();
  });
}

void KernelWriter::StreamWriter::for_each_cell(const Code::Action& action) {
  for_each_row([&] { for_each_column(action); });
}

/// Of the current cell, which may be outside the arrays.
Expr KernelWriter::StreamWriter::position(std::size_t axis) const {
  return axis < first_across_ ? cell_[0] : add(firsts_[axis], cell_[axis]);
}

const Value* KernelWriter::StreamWriter::shortest_extent(std::size_t axis) const {
  const Value* shortest = axes_[axis].index->range.end;
  for (const Field& field : stream_.fields) {
    const Value* extent = field.array->shape[axis];
    if ((extent->form - shortest->form).constant < 0) shortest = extent;
  }
  return shortest;
}

/// A kernel runs only if it has points, but a shorter array may still be empty.
Expr KernelWriter::StreamWriter::has_elements(const Value* array) const {
  Expr holds = truth(true);
  for (std::size_t axis = 0; axis < stream_.rank() && !is_interior_; ++axis) {
    if (array->shape[axis] != axes_[axis].index->range.end)
      holds = both(holds, less(number(0), code_[array->shape[axis]]));
  }
  return holds;
}

Expr KernelWriter::StreamWriter::held_inside(const Value* array, std::size_t axis,
                                             const Expr& position) const {
  if (is_interior_) return within(position, axes_[axis].index->interval);
  return resolve_border(stream_.wraps[axis] ? ir::Border::wrap : ir::Border::clamp, position,
                        code_[array->shape[axis]]);
}

/// `offsets` has the age, if there is a first axis to walk along, and then distances across.
Expr KernelWriter::StreamWriter::cell(const Field& field, const Expr& step,
                                      std::vector<int> offsets) const {
  Exprs slot = {step, number(first_across_ > 0 ? offsets[0] : 0)};
  for (std::size_t axis = first_across_; axis < stream_.rank(); ++axis)
    slot.push_back(add(cell_[axis], number(field.margins[axis].before + offsets[axis])));
  return subscript(storage_.at(&field).window, slot);
}

Expr KernelWriter::StreamWriter::own_cell(const Field& field, const Expr& step, int age) const {
  std::vector<int> offsets(stream_.rank());
  offsets[0] = age;
  return cell(field, step, std::move(offsets));
}

void KernelWriter::StreamWriter::take_input(std::size_t carried, const Expr& front) {
  const Field& field = stream_.fields[carried];
  const Expr ahead = storage_[&field].ahead;
  if (stream_.prefetch > 0) code_.evaluate(call("heddle::grow_older", DType::boolean, {ahead}));
  const Value* array = stream_.loop->operands[carried];
  code_.branch(has_elements(array), [&] {
    load(array, subscript(ahead, {number(0), number(0)}), add(front, number(stream_.prefetch)));
  });
  for_each_cell([&] {
    Exprs slot = {number(0), number(stream_.prefetch)};
    slot.insert(slot.end(), cell_.begin() + static_cast<std::ptrdiff_t>(first_across_),
                cell_.end());
    code_.assign(own_cell(field, number(0), 0), subscript(ahead, slot));
  });
}

/// Where the plan cannot know, only aligned arrays have an interior.
bool KernelWriter::StreamWriter::checks_alignment() const {
  const Value* row = axes_.back().index->range.end;
  return !kernel_.lowered_.plan->specialization.is_aligned &&
         shortest_extent(stream_.rank() - 1) == row &&
         (!row->interval.is_constant() || row->interval.multiple % axes_.back().spread.run == 0);
}

Expr KernelWriter::StreamWriter::are_arrays_aligned() const {
  Exprs pointers;
  for (const ir::Values* arrays : {&stream_.loop->operands, &kernel_.op_.results}) {
    for (const Value* array : *arrays) {
      if (kernel_.pointers_.contains(array)) pointers.push_back(kernel_.pointers_.at(array));
    }
  }
  return both(equal(mod(axes_.back().end, number(axes_.back().spread.run)), number(0)),
              call("heddle::are_aligned", DType::boolean, pointers, {number(plan::kWidestAccess)}));
}

/// For moving a thread's row of cells at once; 0 if that cannot be.
int KernelWriter::StreamWriter::alignment_of(const Value* array) const {
  const int run = axes_.back().spread.run;
  const bool is_known = kernel_.lowered_.plan->specialization.is_aligned &&
                        array->shape.back()->interval.multiple % run == 0;
  const bool can_move = (is_known || (is_interior_ && checks_alignment())) && run > 1 &&
                        std::has_single_bit(static_cast<unsigned>(run));
  return can_move ? std::min(plan::kWidestAccess, run * size_of(array->type)) : 0;
}

Expr KernelWriter::StreamWriter::element_offset(const Value* array, const Exprs& point) const {
  Expr offset = number(0);
  for (std::size_t axis = 0; axis < point.size(); ++axis)
    offset = offset_in(offset, code_[array->shape[axis]],
                       within(point[axis], axes_[axis].index->interval), most_elements(array));
  return offset;
}

void KernelWriter::StreamWriter::load(const Value* array, const Expr& cells, const Expr& plane) {
  const Expr pointer = kernel_.pointers_.at(array);
  const std::size_t last = stream_.rank() - 1;
  cell_[0] = plane;
  for_each_row([&] {
    Exprs point;
    for (std::size_t axis = 0; axis < last; ++axis)
      point.push_back(held_inside(array, axis, position(axis)));
    const Expr row = subscript(cells, last == 2 ? Exprs{cell_[1]} : Exprs{});
    if (alignment_of(array) == 0) {
      return for_each_column([&] {
        point.push_back(held_inside(array, last, position(last)));
        code_.assign(subscript(row, {cell_[last]}),
                     subscript(pointer, {element_offset(array, point)}));
      });
    }
    // A run lies wholly inside or wholly outside, where any other will do.
    const bool may_stray = !is_interior_ && !stream_.wraps[last];
    point.push_back(may_stray ? select(is_inside(firsts_[last], code_[array->shape[last]]),
                                       firsts_[last], number(0))
                              : held_inside(array, last, firsts_[last]));
    code_.evaluate(call("heddle::load_run", DType::boolean,
                        {row, address_in(pointer, element_offset(array, point))},
                        {number(alignment_of(array))}));
  });
}

/// Puts what the last step of a short pass gave where a full pass has its results.
void KernelWriter::StreamWriter::cut_short() {
  code_.count("step", number(1), number(stream_.steps()), number(1), kUnrollFully,
              [&](const Expr& step) {
                for_each_cell([&] {
                  for (std::size_t at = 0; at < body_.arguments.size(); ++at) {
                    const Expr result = own_cell(stream_.fields[at], number(stream_.steps()), 0);
                    code_.assign(result, call("heddle::choose", result->type,
                                              {equal(step, step_count_),
                                               own_cell(stream_.fields[at], step, 0), result}));
                  }
                });
              });
}

void KernelWriter::StreamWriter::store_results(const Expr& front) {
  const Expr steps = is_interior_ ? number(stream_.steps()) : step_count_;
  cell_[0] = sub(front, mul(steps, number(stream_.lag)));
  for_each_row([&] {
    cell_.back() = number(0);
    Exprs point;
    for (std::size_t axis = 0; axis < stream_.rank(); ++axis) point.push_back(position(axis));
    std::map<ir::Values, Expr> counts;
    ir::walk(*kernel_.op_.body, [&](const Op& op) {
      if (op.kind != ir::OpKind::write || is_within(op, *stream_.loop)) return;
      const ir::Values& shape = kernel_.array_of(op)->shape;
      Expr& count = counts[is_interior_ ? ir::Values{} : shape];
      if (!count) count = count_own_cells(shape, point);
      store(op, point, count);
    });
  });
}

/// How many of a thread's cells, from `point` on, are in the array and not in the halo.
Expr KernelWriter::StreamWriter::count_own_cells(const ir::Values& shape, const Exprs& point) {
  Expr is_wanted = truth(true);
  for (std::size_t axis = 0; axis < point.size(); ++axis) {
    const Axis& tile = axes_[axis];
    const Expr is_in_tile = is_inside(sub(point[axis], tile.origin), number(tile.spread.advance()));
    is_wanted =
        both(is_wanted,
             both(is_in_tile, is_interior_ ? truth(true) : less(point[axis], code_[shape[axis]])));
  }
  const Expr own = number(axes_.back().spread.items);
  const Expr inside = is_interior_ ? own : smaller(sub(code_[shape.back()], point.back()), own);
  return code_.name("count", select(is_wanted, convert(inside, DType::i32), number(0)));
}

void KernelWriter::StreamWriter::store(const Op& write, const Exprs& point, const Expr& count) {
  const Value* array = kernel_.array_of(write);
  const ir::Values& results = stream_.loop->results;
  const Field& field =
      stream_
          .fields[std::ranges::find(results, write.operands[0]->op->operands[0]) - results.begin()];
  const Expr first = own_cell(field, number(stream_.steps()), 0);
  const int bytes = std::max(alignment_of(array), size_of(array->type));
  // A point outside the array has an offset too, which must not overflow.
  Expr offset = number(0);
  for (std::size_t axis = 0; axis < point.size(); ++axis)
    offset = add(mul(offset, code_[array->shape[axis]]), point[axis]);
  code_.evaluate(call("heddle::store_cells", DType::boolean,
                      {kernel_.pointers_.at(array), offset,
                       address_in(first->operands[0], first->operands[1]), count},
                      {number(axes_.back().spread.items), number(bytes)}));
}

Expr KernelWriter::StreamWriter::read(const Op& read) {
  return stream_.reads.contains(&read) ? read_field(read, {}) : kernel_.read(read);
}

/// `offsets` has those that are settled, from the first axis on.
Expr KernelWriter::StreamWriter::read_field(const Op& read, std::vector<int> offsets) {
  const std::size_t axis = offsets.size();
  if (axis == stream_.rank()) {
    const Field& field = *stream_.find(read.operands[0]);
    if (first_across_ > 0)
      offsets[0] = stream_.find(statement_->result())->lag - field.lag - offsets[0];
    return cell(field, step_, std::move(offsets));
  }
  const plan::Neighbour& neighbour = stream_.reads.at(&read)[axis];
  offsets.push_back(neighbour.offset);
  Expr value = read_field(read, offsets);
  if (neighbour.border == nullptr || element_.assumed.contains(neighbour.border)) return value;

  for (int offset = -neighbour.reach.before; offset <= neighbour.reach.after; ++offset) {
    if (offset == neighbour.offset) continue;
    offsets.back() = offset;
    const Expr is_there = is_moved_to(neighbour, axis, offset);
    if (!is_constant(is_there, 0))
      value = call("heddle::choose", value->type, {is_there, read_field(read, offsets), value});
  }
  return value;
}

/// Whether the border mode takes the current cell's read to `offset`.
Expr KernelWriter::StreamWriter::is_moved_to(const plan::Neighbour& neighbour, std::size_t axis,
                                             int offset) const {
  const ir::Border mode = neighbour.border->border;
  const Value* extent = neighbour.border->operands[1];
  const bool may_fold_twice =
      mode != ir::Border::clamp && extent->interval.least <= std::abs(neighbour.offset);
  if (may_fold_twice || stream_.wraps[axis] || extent != statement_->result()->shape[axis]) {
    return equal(add(opaque(code_[statement_->body->indices[axis]]), number(offset)),
                 opaque(code_[neighbour.border->result()]));
  }
  // Comparing with the edge itself lets the CUDA compiler rule out most of a run's cells.
  const int outwards = neighbour.offset < 0 ? -1 : 1;
  const std::optional<int> distance =
      distance_from_edge(mode, outwards * neighbour.offset, outwards * offset);
  if (!distance) return truth(false);
  const Expr edge = outwards < 0 ? number(0) : sub(code_[extent], number(1));
  return equal(add(position(axis), number(outwards * *distance)), edge);
}

}  // namespace heddle::lower
