// `let`, assignments, partial updates and scatters.

#include <algorithm>

#include "sema/translator.hpp"

namespace heddle::sema {
namespace {

using ir::Value;
using ir::Values;
using syntax::Assignment;

void append(Operands& to, const Operands& more) { to.insert(to.end(), more.begin(), more.end()); }

Values joined(Values first, const Values& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

Values trailing_shape(const Operand& target, std::size_t first_axis) {
  return {target.shape.begin() + static_cast<std::ptrdiff_t>(first_axis), target.shape.end()};
}

ir::WriteMode write_mode(const std::string& op) {
  if (op.empty()) return ir::WriteMode::assign;
  if (op == "min") return ir::WriteMode::min;
  return op == "max" ? ir::WriteMode::max : ir::WriteMode::add;
}

}  // namespace

/// The part of a target that an assignment's subscripts pick.
struct Translator::Region {
  struct Axis {
    const Symbol* index = nullptr;  ///< Null for one position.
    ir::Range range;                ///< Of an index, unless it is ragged.
    Value* position = nullptr;
  };

  Values shape;  ///< Of the whole target.
  Access access;
  std::vector<Axis> axes;
  std::vector<const syntax::Range*> ragged;
  bool is_whole = true;
};

/// Shares the operands out among the symbols, and names the values that the statement made.
void Translator::define(const Symbols& symbols, const Operands& operands, int first_new_id) {
  auto next = operands.begin();
  for (const Symbol* symbol : symbols) {
    const Operands members(next, next + std::ssize(symbol->types));
    next += std::ssize(members);
    for (const Operand& member : members) {
      Value* value = member.value;
      if (value != nullptr && value->id >= first_new_id && !value->constant)
        value->name = symbol->name.text;
    }
    bind(symbol, members);
  }
}

void Translator::translate(const syntax::Let& let, const syntax::Statement& /*statement*/) {
  const int first_new_id = function_.value_count();
  Symbols symbols;
  DTypes types;
  for (const syntax::Identifier& name : let.names) {
    symbols.push_back(checked_.symbol_of(name));
    for (const Type& type : symbols.back()->types) types.push_back(type.element);
  }

  Operands values;
  const auto is_scalar = [](const Type& type) { return type.rank == 0; };
  if (let.indices.empty()) {
    values = values_as(*let.value, types);
  } else if (std::ranges::all_of(info(*let.value).types, is_scalar)) {
    values = define_elements(let, types, std::nullopt);
  } else {
    for (std::size_t at = 0; at < types.size(); ++at)
      append(values, define_elements(let, types, at));
  }

  for (std::size_t at = 0; at < values.size(); ++at) {
    Operand& value = values[at];
    const syntax::TypeName* declared =
        let.types.empty() ? nullptr : &let.types[at % let.types.size()];
    if (declared != nullptr && !declared->shape.empty()) {
      value = arrays_.conform(value, shape_of(*declared), let.value->location, "the value");
    }
    const syntax::Identifier& name = let.names[std::min(at, let.names.size() - 1)];
    if (let.is_variable) {
      value = arrays_.store_in_variable(value, name.location);
    } else if (!value.is_selection || !build_.is_per_element() || is_scheduled(name.text)) {
      value = arrays_.store(value, name.location);
    }
  }
  for (std::size_t at = 0; at < let.names.size() && !let.is_variable; ++at) {
    if (values[at].value != nullptr && values[at].value->constant)
      refuse_orders_on_constant(let.names[at].text);
  }
  define(symbols, values, first_new_id);
}

/// `let a[i < n] = value`, for all members, or only for one, whose own axes it then appends.
Operands Translator::define_elements(const syntax::Let& let, const DTypes& types,
                                     std::optional<std::size_t> only) {
  Values shape;
  for (const syntax::Range& range : let.indices) {
    const bool is_ragged = checked_.ragged_ranges.contains(&range);
    const ir::Range bounds = is_ragged ? build_.up_to(arrays_.unknown_extent()) : range_of(range);
    if (is_ragged || !bounds.start->is(0)) {
      diagnostics_.error(
          range.index.location, "the axis of a new array runs from 0 to an extent",
          fmt::format("write '{} < n', with an 'n' made of sizes and constants", range.index.text));
    }
    shape.push_back(arrays_.as_extent(bounds.end, range.end->location));
  }

  const Nest nest(*this);
  build_.open_block();
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    add_index(checked_.symbol_of(let.indices[axis].index), build_.up_to(shape[axis]));
  }
  Operands values = values_as(*let.value, types);
  if (only) values = {values[*only]};
  const Values trailing = add_trailing_indices(values[0], 0);
  Values elements;
  for (const Operand& value : values) elements.push_back(arrays_.element(value, trailing));
  const Values arrays = build_.generate(build_.close_block(elements));
  arrays_.check_definable(arrays[0]->shape, let.names[0].location);
  return operands_of(arrays);
}

Values Translator::add_trailing_indices(const Operand& target, std::size_t first_axis) {
  Values indices;
  for (Value* extent : trailing_shape(target, first_axis)) {
    indices.push_back(build_.add_index(build_.up_to(extent), "c"));
  }
  return indices;
}

void Translator::translate(const Assignment& assignment, const syntax::Statement& /*statement*/) {
  const int first_new_id = function_.value_count();
  Symbols symbols;
  Operands old;
  for (const syntax::Identifier& name : assignment.targets) {
    symbols.push_back(checked_.symbol_of(name));
    if (!assignment.op.empty() || assignment.scatter) read_variable(symbols.back(), name.location);
    append(old, frame_.bindings.at(symbols.back()).operands);
  }

  Operands values;
  const auto has_first_shape = [&](const Operand& target) { return target.shape == old[0].shape; };
  if (assignment.subscripts.empty()) {
    values = assign_whole(assignment, old);
  } else if (!assignment.scatter && std::ranges::all_of(old, has_first_shape)) {
    values = assign_elements(assignment, old, 0, old.size());
  } else {
    for (std::size_t at = 0; at < old.size(); ++at) {
      append(values, assignment.scatter ? scatter(assignment, old, at)
                                        : assign_elements(assignment, old, at, 1));
    }
  }
  define(symbols, values, first_new_id);
}

/// The right side, in the targets' types; for `+=` and the like, in the types they compute in.
Operands Translator::assigned_values(const Assignment& assignment, const Operands& old) {
  const auto compound = checked_.compound_types.find(&assignment);
  if (compound != checked_.compound_types.end())
    return values_as(*assignment.value, compound->second);
  DTypes types;
  for (const Operand& target : old) types.push_back(target.type);
  return values_as(*assignment.value, types);
}

Operands Translator::assign_whole(const Assignment& assignment, const Operands& old) {
  const Location location = assignment.value->location;
  Operands values = assigned_values(assignment, old);
  for (std::size_t at = 0; at < old.size(); ++at) {
    Operand& value = values[at];
    if (value.count == nullptr)
      value = arrays_.conform(value, old[at].shape, location, "the value");
    if (!assignment.op.empty()) {
      value = arrays_.map(
          old[at].type, {arrays_.convert(old[at], value.type), value}, location,
          [&](const Values& pair) { return build_.apply(binary_primitive(assignment.op), pair); });
    }
    value = arrays_.store_in_variable(value, location);
  }
  return values;
}

Translator::Region Translator::region_of(const Assignment& assignment, const Operands& old,
                                         std::size_t member) {
  Region region{old[member].shape, {.array = assignment.targets[member].location}};
  for (const syntax::TargetSubscript& subscript : assignment.subscripts) {
    const std::size_t axis = region.axes.size();
    const ir::Range whole = build_.up_to(region.shape[axis]);
    const auto* expr = std::get_if<syntax::ExprPtr>(&subscript);
    const auto* range = std::get_if<syntax::Range>(&subscript);
    if (expr != nullptr && checked_.bare_indices.contains(expr->get())) {
      arrays_.require_equal(whole.end, old[0].shape[axis], region.access.array,
                            fmt::format("axis {} of this target", axis));
      region.axes.push_back({info(**expr).symbol, whole});
    } else if (expr != nullptr) {
      region.axes.push_back({.position = integer_of(**expr)});
    } else if (checked_.ragged_ranges.contains(range)) {
      region.ragged.push_back(range);
      region.axes.push_back({checked_.symbol_of(range->index)});
    } else {
      const ir::Range bounds = range_of(*range);
      const bool covers =
          bounds.start->is(0) && build_.facts().proves_equal(bounds.end->form, whole.end->form);
      region.axes.push_back({checked_.symbol_of(range->index), covers ? whole : bounds});
    }
    region.is_whole = region.is_whole && region.axes.back().range == whole;
  }
  return region;
}

/// The point of the region that its open indices are at.
Position Translator::locate(const Region& region) {
  Values subscripts;
  for (const Region::Axis& axis : region.axes) {
    subscripts.push_back(axis.index != nullptr ? frame_.bindings.at(axis.index).operands[0].value
                                               : axis.position);
  }
  return arrays_.locate(region.shape, subscripts, region.access);
}

/// What one element of `target` becomes, given the right side.
Value* Translator::new_element(const Assignment& assignment, const Operand& target,
                               const Operand& value, const Position& position,
                               const Values& trailing) {
  const Operand part = arrays_.conform(value, trailing_shape(target, position.subscripts.size()),
                                       assignment.value->location, "the value");
  Value* element = arrays_.element(part, trailing);
  if (!assignment.op.empty()) {
    Value* before = arrays_.element(target, joined(position.subscripts, trailing), position.guard);
    element = build_.apply(binary_primitive(assignment.op),
                           {build_.cast(before, element->type), element});
  }
  return build_.cast(element, target.type);
}

/// Assigns `count` targets of one shape, from member `first` on. Where the subscripts cover every
/// axis, that makes new arrays; else it updates the old ones.
Operands Translator::assign_elements(const Assignment& assignment, const Operands& old,
                                     std::size_t first, std::size_t count) {
  const Region region = region_of(assignment, old, first);
  const Nest nest(*this);
  build_.open_block();
  for (const Region::Axis& axis : region.axes) {
    if (axis.range.end != nullptr) add_index(axis.index, axis.range);
  }
  const Values trailing = add_trailing_indices(old[first], region.axes.size());
  const auto elements_at = [&](const Position& position) {
    const Operands values = assigned_values(assignment, old);
    Values elements;
    for (std::size_t at = first; at < first + count; ++at) {
      elements.push_back(new_element(assignment, old[at], values[at], position, trailing));
    }
    return elements;
  };
  if (region.is_whole)
    return operands_of(build_.generate(build_.close_block(elements_at(locate(region)))));

  Values targets;
  for (std::size_t at = first; at < first + count; ++at) {
    const syntax::Identifier& name = assignment.targets[at];
    targets.push_back(read_variable(checked_.symbol_of(name), name.location)[0].value);
  }
  for_each_point(region.ragged, [&] {
    const Position position = locate(region);
    write_where(position, trailing, elements_at(position));
  });
  return operands_of(build_.scatter(build_.close_block({}), targets, ir::WriteMode::update));
}

Operands Translator::scatter(const Assignment& assignment, const Operands& old,
                             std::size_t member) {
  const Operand& target = old[member];
  const Access access{assignment.border ? assignment.border->text : "",
                      assignment.targets[member].location};
  const std::vector<const syntax::Range*> ranges = pointers_to(assignment.scatter->ranges);
  const Nest nest(*this);
  const Ranges ragged = open_block(ranges);
  const Values trailing = add_trailing_indices(target, assignment.subscripts.size());

  const auto write = [&] {
    Values subscripts;
    for (const auto& subscript : assignment.subscripts)
      subscripts.push_back(integer_of(*std::get<syntax::ExprPtr>(subscript)));
    const Position position = arrays_.locate(target.shape, subscripts, access);
    const Operand value = arrays_.conform(assigned_values(assignment, old)[member],
                                          trailing_shape(target, subscripts.size()),
                                          assignment.value->location, "the value");
    Value* element = arrays_.element(value, trailing);
    if (assignment.op == "-")
      element = build_.apply(ir::Primitive::neg, {build_.cast(element, promoted(target.type))});
    write_where(position, trailing, {build_.cast(element, target.type)});
    return Values{};
  };
  for_each_point(ragged, [&] {
    const syntax::ExprPtr& condition = assignment.scatter->condition;
    branch(condition ? condition_of(*condition) : build_.boolean(true), write,
           [] { return Values{}; });
  });
  return operands_of(
      build_.scatter(build_.close_block({}), {target.value}, write_mode(assignment.op)));
}

/// Writes one element of each of the open scatter's targets.
void Translator::write_where(const Position& position, const Values& trailing,
                             const Values& elements) {
  const auto write = [&] {
    for (std::size_t at = 0; at < elements.size(); ++at) {
      build_.write(static_cast<int>(at), joined(position.subscripts, trailing), elements[at]);
    }
    return Values{};
  };
  build_.branch(position.guard, write, [] { return Values{}; });
}

/// Nested sequential loops.
void Translator::for_each_point(Ranges ranges, const std::function<void()>& body) {
  if (ranges.empty()) return body();
  const ir::Range range = range_of(*ranges.front());
  const Nest nest(*this);
  build_.open_loop();
  add_index(checked_.symbol_of(ranges.front()->index), range);
  for_each_point(ranges.subspan(1), body);
  build_.loop(build_.close_block({}), {});
}

}  // namespace heddle::sema
