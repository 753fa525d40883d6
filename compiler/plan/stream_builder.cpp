// Each statement becomes a definition over its whole array, in which every read of another has its
// own operation, at a constant distance.

#include "plan/stream_builder.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "plan/access.hpp"
#include "plan/plan.hpp"
#include "plan/requests.hpp"
#include "plan/stream.hpp"

namespace heddle::plan {
namespace {

using ir::Op;
using ir::OpKind;
using ir::Value;
using ir::Values;

std::vector<const Op*> writes_of(const Op& update) {
  std::vector<const Op*> writes;
  ir::walk(*update.body, [&](const Op& op) {
    if (op.kind == OpKind::write && &enclosing(op, OpKind::scatter) == &update)
      writes.push_back(&op);
  });
  return writes;
}

bool is_plain_arithmetic(const ir::OpSet& ops) {
  return std::ranges::all_of(ops, [](const Op* op) { return op->kind == OpKind::primitive; });
}

/// Whether it writes one box of each target, along its own indices or at single positions.
bool updates_a_box(const Op& update) {
  const std::vector<const Op*> writes = writes_of(update);
  if (update.mode != ir::WriteMode::update || writes.size() != update.results.size()) return false;
  const ir::Block& body = *update.body;
  const ir::ValueSet moving = ir::dependents(body.indices, body);
  const Values subscripts = writes[0]->subscripts();
  const auto is_alike = [&](const Op* write) {
    // A write may stand alone under the check of its subscripts.
    const Op* guard = write->parent->parent;
    const bool is_plain =
        guard == &update ||
        (guard->parent == &body && guard->kind == OpKind::branch && write->parent->ops.size() == 1);
    return is_plain && write->subscripts() == subscripts;
  };
  const auto is_index_or_fixed = [&](Value* subscript) {
    return moving.contains(subscript) ? subscript->is_index()
                                      : is_plain_arithmetic(ir::slice({subscript}, body));
  };
  return std::ranges::all_of(writes, is_alike) &&
         std::ranges::all_of(subscripts, is_index_or_fixed) &&
         std::ranges::all_of(body.indices, [&](const Value* index) {
           return std::ranges::count(subscripts, index) == 1;
         });
}

/// A stream visits only the arrays' own points, so it would miss the fault of any other.
bool may_leave_its_target(const Op& update) {
  const Op* guard = writes_of(update)[0]->parent->parent;
  return guard != &update &&
         ir::dependents(update.body->indices, *update.body).contains(guard->operands[0]);
}

/// The axes along which an update writes one position that is checked, and that may be empty.
std::vector<int> axes_that_may_be_empty(const Op& update) {
  const Op& write = *writes_of(update)[0];
  std::vector<int> axes;
  for (int axis = 0; axis < update.result()->rank() && write.parent != update.body; ++axis) {
    const bool is_fixed = std::ranges::count(update.body->indices, write.subscripts()[axis]) == 0;
    if (is_fixed && update.result()->shape[axis]->interval.least < 1) axes.push_back(axis);
  }
  return axes;
}

std::string misfit_inside(const Op& op) {
  if (op.kind == OpKind::exit) return "leaves a loop early";
  if (op.kind == OpKind::print || op.kind == OpKind::assertion) return "prints or asserts";
  if (op.kind == OpKind::running || is_long(op)) return "has a scan or a long reduction";
  if (op.kind == OpKind::loop && !trip_count(*op.body)) return "has a loop of unknown length";
  const auto is_placed = [](const Value* array) {
    const Placement placement = placement_of(array);
    return !placement.leaves_reads_open() || placement.needs_storage();
  };
  const auto is_staged = [](const Value* array) { return placement_of(array).is_staged(); };
  if (std::ranges::any_of(op.results, is_placed) || std::ranges::any_of(op.operands, is_staged))
    return "has an array that the schedule places";
  return "";
}

bool is_staggered_on(const Value* array, const Values& shape) {
  return array->is_array && std::ranges::equal(array->shape, shape, [](Value* a, Value* b) {
           return stagger_of(a, b).has_value();
         });
}

std::string misfit_of(const Op& op, const Values& shape) {
  std::string reason;
  contains(op, [&](const Op& inner) { return !(reason = misfit_inside(inner)).empty(); });
  if (!reason.empty() || std::ranges::none_of(op.results, &Value::is_array)) return reason;
  if (std::ranges::any_of(op.results,
                          [&](const Value* array) { return !is_staggered_on(array, shape); }))
    return "defines an array of another shape";
  if (op.kind == OpKind::generate) return "";
  if (std::ranges::count(op.results, op.result()->shape, &Value::shape) < std::ssize(op.results))
    return "updates arrays of several shapes";
  if (op.kind != OpKind::scatter || !updates_a_box(op)) return "is a scatter, a branch or a loop";
  const bool may_hide_fault = !has_known_ranges(*op.body) && !axes_that_may_be_empty(op).empty();
  return may_leave_its_target(op) || may_hide_fault
             ? "updates a range that may pass the ends of its array"
             : "";
}

}  // namespace

std::string StreamBuilder::misfit(const Step& step) {
  const Values& shape = step.next[0]->shape;
  for (std::size_t at = 0; at < step.next.size(); ++at) {
    if (!is_staggered_on(step.next[at], shape) || shape.empty())
      return fmt::format("'{}' and the other variables are not all arrays of nearly one shape",
                         name_of(step.index != nullptr ? step.carried[at] : step.next[at]));
  }
  if (shape.size() > kGridDimensions) return "its arrays have more than 3 axes";
  for (const Op* op : step.ops) {
    const std::string reason = misfit_of(*op, shape);
    if (!reason.empty()) return fmt::format("line {} {}", op->location.line(), reason);
  }
  return "";
}

void StreamBuilder::check_for_empty_axes(const Step& step) {
  for (const Op* update : step.ops) {
    if (update->kind != OpKind::scatter || update->results.empty()) continue;
    for (const int axis : axes_that_may_be_empty(*update)) {
      Value* one = build().integer(1);
      Value* is_fine = build().less(build().integer(0), mapped(update->result()->shape[axis]));
      for (const ir::Range& range : mapped_ranges(update->body->indices))
        is_fine = build().apply(ir::Primitive::bit_or,
                                {is_fine, build().less(build().length_of(range), one)});
      const std::string message =
          fmt::format("an index is outside axis {} of '{}', whose extent is 0", axis,
                      name_of(update->result()));
      build().assertion(is_fine, build().add_site({update->location, {message}}));
    }
  }
}

Values StreamBuilder::build_stream(const Step& step, const Values& initial, ir::Range range,
                                   int most) {
  find_shapes(step);
  names_.assign(longest_.size(), "");
  for (const Op* op : step.ops) {
    if (is_parallel(*op) && op->kind != OpKind::reduce && op->body->indices.size() == names_.size())
      std::ranges::transform(op->body->indices, names_.begin(), &Value::name);
  }
  Values targets;
  for (const Value* next : step.next)
    targets.push_back(build().undefined(next->type, mapped(next->shape)));
  is_building_ = true;
  ir::Block* body = over_all_points(longest_, [&](const Values& point) {
    const Values after = build_steps(step, initial, range, most);
    for (std::size_t at = 0; at < targets.size(); ++at)
      store_result(static_cast<int>(at), after[at], point);
    return Values{};
  });
  is_building_ = false;
  // The schedule's lines are about the kernel, not about what stands for their arrays inside it.
  ir::walk(*body, [](const Op& op) {
    for (Value* result : op.results) result->directives.clear();
  });
  return build().scatter(body, targets, ir::WriteMode::update);
}

void StreamBuilder::find_shapes(const Step& step) {
  shortest_ = longest_ = mapped(step.next[0]->shape);
  const auto include = [&](const Value* array) {
    for (std::size_t axis = 0; axis < array->shape.size(); ++axis) {
      Value* extent = mapped(array->shape[axis]);
      if ((extent->form - shortest_[axis]->form).constant < 0) shortest_[axis] = extent;
      if ((extent->form - longest_[axis]->form).constant > 0) longest_[axis] = extent;
    }
  };
  std::ranges::for_each(step.next, include);
  for (const Op* op : step.ops) std::ranges::for_each(op->results, include);
}

/// Whether an array of the new function is no shorter and no longer than the step's own.
bool StreamBuilder::is_on_grid(const Value* array) const {
  const auto is_no_shorter = [](const Value* extent, const Value* other) {
    const ir::Affine excess = extent->form - other->form;
    return excess.is_constant() && excess.constant >= 0;
  };
  return std::ranges::equal(array->shape, shortest_, is_no_shorter) &&
         std::ranges::equal(longest_, array->shape, is_no_shorter);
}

void StreamBuilder::store_result(int target, Value* array, const Values& point) {
  Value* exists = build().boolean(true);
  for (std::size_t axis = 0; axis < point.size(); ++axis) {
    if (array->shape[axis] != longest_[axis])
      exists = build().both(exists, build().less(point[axis], array->shape[axis]));
  }
  const auto store = [&] {
    build().write(target, point, build().read(array, point));
    return Values{};
  };
  build().branch(exists, store, [] { return Values{}; });
}

Values StreamBuilder::build_steps(const Step& step, Values initial, ir::Range range, int most) {
  for (std::size_t at = 0; at < initial.size(); ++at) {
    if (initial[at] == nullptr)
      initial[at] = build().undefined(step.next[at]->type, mapped(step.next[at]->shape));
  }
  build().open_loop();
  Value* index = build().add_index(range, step.index != nullptr ? step.index->name : "step");
  if (step.index != nullptr) map(step.index, index);
  for (std::size_t at = 0; at < initial.size(); ++at) {
    Value* argument = build().add_argument(*initial[at]);
    if (step.carried[at] != nullptr) map(step.carried[at], argument);
    argument->directives.clear();
  }

  passengers_.clear();
  Values passengers;
  ir::ValueSet own(step.carried.begin(), step.carried.end());
  const auto take_along = [&](const Value* array) {
    if (!array->is_array || own.contains(array)) return;
    const bool fits = is_on_grid(mapped(array)) && placement_of(array).leaves_reads_open();
    const bool is_needed_whole = std::ranges::count(step.next, array) > 0;
    if (!fits && !is_needed_whole) return;
    own.insert(array);
    initial.push_back(mapped(array));
    passengers.push_back(passengers_[array] = build().add_argument(*initial.back()));
    passengers.back()->name = array->name;
  };
  for (const Op* op : step.ops) {
    std::ranges::for_each(free_values(*op), take_along);
    own.insert(op->results.begin(), op->results.end());
  }
  std::ranges::for_each(step.next, take_along);

  for (const Op* op : step.ops) visit(*op);
  Values yields;
  for (const Value* next : step.next) yields.push_back(field_for(next));
  yields.insert(yields.end(), passengers.begin(), passengers.end());
  ir::Block* body = build().close_block(yields);
  build().loop(body, initial);
  body->parent->steps = most;
  return body->parent->results;
}

Value* StreamBuilder::field_for(const Value* array) {
  const auto passenger = passengers_.find(array);
  return passenger != passengers_.end() ? passenger->second : mapped(array);
}

ir::Block* StreamBuilder::over_all_points(const Values& shape, const ir::Builder::Body& body) {
  std::vector<ir::Range> ranges;
  for (Value* extent : shape) ranges.push_back(build().up_to(extent));
  return build().block(ranges, names_, body);
}

Values StreamBuilder::rewrite(const Op& op) {
  if (!is_building_) return copy(op);
  if (op.kind == OpKind::read) return {rewrite_read(op)};
  if (op.kind == OpKind::reduce && trip_count(*op.body) && !point_.empty()) return unroll(op);
  const bool is_statement =
      point_.empty() && (op.kind == OpKind::generate || op.kind == OpKind::scatter);
  if (!is_statement) return copy(op);
  ir::Block* body = over_all_points(mapped(op.result()->shape), [&](const Values& point) {
    point_ = point;
    fixed_.assign(point.size(), nullptr);
    return op.kind == OpKind::scatter ? rewrite_update(op) : inline_block(*op.body, point);
  });
  point_.clear();
  return build().generate(body);
}

Values StreamBuilder::rewrite_update(const Op& update) {
  const std::vector<const Op*> writes = writes_of(update);
  const auto updated = [&] {
    for (const Op* op : update.body->ops) {
      const auto holds = [&](const Op* write) { return is_within(*write, *op); };
      if (std::ranges::none_of(writes, holds)) visit(*op);
    }
    Values values(writes.size());
    for (const Op* write : writes) values[write->number] = mapped(write->operands[0]);
    // The checks of its subscripts must stay, although nothing is written under them any more.
    if (const Op* guard = writes[0]->parent->parent; guard != &update) {
      for (Value*& value : values)
        value = build().select(mapped(guard->operands[0]), value, build().zero(value->type));
    }
    return values;
  };
  const auto unchanged = [&] {
    Values values;
    for (const Value* target : update.operands)
      values.push_back(build().read(field_for(target), point_));
    return values;
  };
  return build().branch(covers_point(update, *writes[0]), updated, unchanged);
}

/// Also true where a single position lies outside the array, so that its check runs and fails.
Value* StreamBuilder::covers_point(const Op& update, const Op& write) {
  Value* is_in_box = build().boolean(true);
  Value* is_at_position = build().boolean(true);
  Value* has_position = build().boolean(true);
  const Values subscripts = write.subscripts();
  for (std::size_t axis = 0; axis < subscripts.size(); ++axis) {
    if (subscripts[axis]->block == update.body && subscripts[axis]->is_index()) {
      const ir::Range range = mapped(subscripts[axis]->range);
      map(subscripts[axis], point_[axis]);
      if (subscripts[axis]->interval.is_constant()) fixed_[axis] = range.start;
      is_in_box = build().both(is_in_box, build().inside(build().sub(point_[axis], range.start),
                                                         build().length_of(range)));
      continue;
    }
    visit_only(*update.body, ir::slice({subscripts[axis]}, *update.body));
    fixed_[axis] = mapped(subscripts[axis]);
    is_at_position = build().both(
        is_at_position, build().apply(ir::Primitive::equal, {point_[axis], fixed_[axis]}));
    has_position =
        build().both(has_position, build().inside(fixed_[axis], point_[axis]->range.end));
  }
  Value* is_stray = build().apply(ir::Primitive::bit_not, {has_position});
  return build().both(is_in_box, build().apply(ir::Primitive::bit_or, {is_at_position, is_stray}));
}

Value* StreamBuilder::rewrite_read(const Op& read) {
  const Values subscripts = mapped(read.subscripts());
  Value* guard = read.guard != nullptr ? mapped(read.guard) : nullptr;
  Value* field = field_for(read.operands[0]);
  const bool is_field = !point_.empty() && is_on_grid(field) && !build().is_host_level(field);
  Value* near = is_field ? read_near(field, subscripts, guard, 0) : nullptr;
  return near != nullptr ? near : build().read(mapped(read.operands[0]), subscripts, guard);
}

/// Null unless the subscripts from `axis` on can be put as constant distances from the point.
Value* StreamBuilder::read_near(Value* field, Values at, Value* guard, std::size_t axis) {
  if (axis == at.size()) return build().read(field, at, guard);
  Value* index = point_[axis];
  const auto is_neighbour = [&] {
    return find_neighbour(at[axis], field->shape[axis], index).has_value();
  };
  if (fixed_[axis] != nullptr && !is_neighbour())
    at[axis] = build().add(index, build().sub(at[axis], fixed_[axis]));
  if (is_neighbour()) return read_near(field, at, guard, axis + 1);
  if (!field->shape[axis]->is(1)) return nullptr;

  // A border on one element has been folded to 0, which lies at another distance from each point.
  Values choices;
  for (std::int64_t distance = 0; distance <= index->interval.most; ++distance) {
    at[axis] = build().sub(index, build().integer(distance));
    choices.push_back(read_near(field, at, guard, axis + 1));
    if (choices.back() == nullptr) return nullptr;
  }
  return build().pick(index, choices);
}

Values StreamBuilder::unroll(const Op& reduction) {
  const std::vector<ir::Range> box = mapped_ranges(reduction.body->indices);
  Values totals = mapped(reduction.operands);
  for (std::int64_t at = 0; at < *trip_count(*reduction.body); ++at)
    totals = combine(reduction, totals,
                     inline_block(*reduction.body, point_at(box, build().integer(at))));
  return totals;
}

}  // namespace heddle::plan
