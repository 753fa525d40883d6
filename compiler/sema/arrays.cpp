#include "sema/arrays.hpp"

#include <algorithm>
#include <utility>

#include "sema/checked.hpp"
#include "support/limits.hpp"

namespace heddle::sema {
namespace {

using ir::Primitive;
using ir::Value;
using ir::Values;

Operand with_reader(DType type, Values shape, Operand::Reader reader, bool is_selection) {
  return {.type = type,
          .shape = std::move(shape),
          .reader = std::make_shared<const Operand::Reader>(std::move(reader)),
          .is_selection = is_selection};
}

Value* both(ir::Builder& build, Value* a, Value* b) {
  if (a == nullptr || b == nullptr) return a != nullptr ? a : b;
  return build.both(a, b);
}

std::string axis_name(const Access& access, std::size_t axis, std::size_t rank) {
  constexpr std::size_t kLongest = 40;
  const std::string_view text = access.array.text();
  const std::string array = text.size() > kLongest ? "the array" : fmt::format("'{}'", text);
  return rank == 1 ? array : fmt::format("axis {} of {}", axis, array);
}

}  // namespace

std::vector<std::string> default_index_names(std::size_t rank, const Values& taken) {
  std::vector<std::string> names = {"i", "j", "k", "l", "m", "p", "q", "r"};
  for (const Value* index : taken) std::erase(names, index->name);
  names.resize(rank);
  return names;
}

void Arrays::spend() {
  if (++work_ <= limits::kInlinedOperations) return;
  throw Diagnostic{build_.function().location,
                   fmt::format("with its calls inlined, this function has more than {} operations",
                               limits::kInlinedOperations),
                   "use a loop where code repeats"};
}

Operand Arrays::lazy(DType type, Values shape, Elementwise element_at) {
  const auto reader = [this, type, element_at = std::move(element_at)](const Values& at,
                                                                       Value* guard) {
    return build_.guarded(guard, type, [&] { return element_at(at); });
  };
  return with_reader(type, std::move(shape), reader, false);
}

Value* Arrays::element(const Operand& operand, const Values& subscripts, Value* guard) {
  if (!operand.is_array()) return operand.value;
  spend();
  if (operand.value != nullptr) return build_.read(operand.value, subscripts, guard);
  return lazy_element(operand, subscripts, guard != nullptr && guard->is(1) ? nullptr : guard);
}

/// Builds each element once, or a chain such as `square(square(p))` would double with every link.
Value* Arrays::lazy_element(const Operand& operand, const Values& subscripts, Value* guard) {
  const Read read{operand.reader, subscripts, guard};
  if (reads_ && reads_->contains(read)) return reads_->at(read);
  if (reads_ && guard == nullptr) {
    Value* value = (*operand.reader)(subscripts, guard);
    return (*reads_)[read] = value;
  }
  // What is built under a guard cannot be used outside it.
  auto outer = std::exchange(reads_, std::map<Read, Value*>{});
  Value* value = (*operand.reader)(subscripts, guard);
  reads_ = std::move(outer);
  if (reads_) (*reads_)[read] = value;
  return value;
}

Operand Arrays::map(DType type, Operands operands, Location location, Elementwise compute) {
  Values shape;
  for (Operand& operand : operands) {
    if (!operand.is_array()) continue;
    if (shape.empty()) shape = operand.shape;
    operand = conform(operand, shape, location, "one operand");
  }
  const auto element_at = [this, type, operands, compute = std::move(compute)](const Values& at) {
    Values elements;
    for (const Operand& operand : operands) elements.push_back(element(operand, at));
    return build_.cast(compute(elements), type);
  };
  return shape.empty() ? Operand::of(element_at({})) : lazy(type, shape, element_at);
}

Operand Arrays::convert(const Operand& operand, DType type) {
  if (operand.type == type) return operand;
  Operand converted = map(type, {operand}, {}, [](const Values& elements) { return elements[0]; });
  converted.count = operand.count;
  return converted;
}

Operand Arrays::from_items(const Operands& items, Location location) {
  Operands rows;
  for (const Operand& item : items)
    rows.push_back(conform(item, items[0].shape, location, "one row"));
  Values shape = items[0].shape;
  shape.insert(shape.begin(), build_.integer(std::ssize(items)));
  Operand table = lazy(items[0].type, shape, [this, rows](const Values& at) {
    const Values rest(at.begin() + 1, at.end());
    Values choices;
    for (const Operand& row : rows) choices.push_back(element(row, rest));
    return build_.pick(at[0], choices);
  });
  table.is_selection = true;
  return table;
}

Position Arrays::locate(const Values& shape, const Values& subscripts, const Access& access) {
  Position position{subscripts};
  const std::optional<ir::Border> border = find_border(access.mode);
  for (std::size_t axis = 0; axis < subscripts.size(); ++axis) {
    Value*& index = position.subscripts[axis];
    if (border) index = build_.border(*border, index, shape[axis]);
    // Under a border mode, only an empty axis can fail, so any index serves for the check.
    Value* is_inside = access.mode == "zero"
                           ? build_.inside(index, shape[axis])
                           : check_index(border ? build_.integer(0) : index, shape, axis, access);
    position.guard = both(build_, position.guard, is_inside);
  }
  return position;
}

Value* Arrays::check_index(Value* index, const Values& shape, std::size_t axis,
                           const Access& access) {
  Value* extent = shape[axis];
  ir::Facts& facts = build_.facts();
  if (facts.proves_nonnegative(index->form) &&
      facts.proves_nonnegative(extent->form - index->form - 1)) {
    return build_.boolean(true);
  }
  const std::string where = axis_name(access, axis, shape.size());
  ir::Site site{access.array};
  if (access.mode.empty()) {
    reject_if_outside(index, extent, where, access.array);
    site.parts = {"index ", fmt::format(" is outside {}, whose extent is ", where), ""};
  } else {
    site.parts = {fmt::format("{} is empty, so '.{}' has no element to give", where, access.mode)};
  }
  return build_.guarded(is_chosen, DType::boolean,
                        [&] { return build_.inside(index, extent, build_.add_site(site)); });
}

void Arrays::reject_if_outside(const Value* index, const Value* extent, const std::string& where,
                               Location location) {
  if (!certain_indices) return;
  const auto extreme = [&](bool greatest) {
    ir::Affine form = index->form;
    for (const Value* own : *certain_indices) {
      const bool at_end = (form.coefficient_of(own) > 0) == greatest;
      if (form.is_tame())
        form = form.substitute(own, at_end ? own->range.end->form - 1 : own->range.start->form);
    }
    return form;
  };
  const bool passes_start = build_.facts().proves_nonnegative(extreme(false) * -1 - 1);
  if (!passes_start && !build_.facts().proves_nonnegative(extreme(true) - extent->form)) return;
  const Value reached{.form = extreme(!passes_start)};
  const bool counts_from_end = passes_start && index->constant;
  shape_error(location,
              fmt::format("the index reaches {}, which is outside {}, whose extent is {}",
                          ir::describe(&reached), where, ir::describe(extent)),
              counts_from_end
                  ? "to count from the end, write 'a[n - 1]'"
                  : "narrow the range, or read with a border mode, as in 'a.clamp[i + 1]'");
}

Operand Arrays::subscript(const Operand& array, const Values& subscripts, const Access& access) {
  const Position position = locate(array.shape, subscripts, access);
  if (subscripts.size() == array.shape.size()) {
    return Operand::of(element(array, position.subscripts, position.guard));
  }
  const auto reader = [this, array, position](const Values& rest, Value* guard) {
    Values all = position.subscripts;
    all.insert(all.end(), rest.begin(), rest.end());
    return element(array, all, both(build_, position.guard, guard));
  };
  return with_reader(array.type, {array.shape.begin() + std::ssize(subscripts), array.shape.end()},
                     reader, array.value != nullptr || array.is_selection);
}

/// A position that is not finite has a NaN fraction, which spreads to the result.
Value* Arrays::sample(const Operand& array, const Values& positions, const Access& access,
                      DType type) {
  Values corner;
  Values fractions;
  for (std::size_t axis = 0; axis < positions.size(); ++axis) {
    Value* whole = build_.apply(Primitive::floor, {positions[axis]});
    fractions.push_back(build_.cast(build_.sub(positions[axis], whole), type));
    // Bounding the corner keeps `corner + 1` from wrapping, and usually makes it 32 bits.
    constexpr std::int64_t kFar = std::int64_t{1} << 61;
    const bool repeats = access.mode != "clamp" && access.mode != "zero";
    Value* above = build_.max(build_.cast(whole, DType::i64), build_.integer(repeats ? -kFar : -2));
    corner.push_back(build_.min(above, repeats ? build_.integer(kFar) : array.shape[axis]));
    ir::suggest_name(fractions.back(), "fraction");
    ir::suggest_name(corner.back(), "corner");
  }
  const std::function<Value*(Values, std::size_t)> blend = [&](Values at, std::size_t axis) {
    if (axis == at.size()) return build_.cast(subscript(array, at, access).value, type);
    Value* near = blend(at, axis + 1);
    at[axis] = build_.add(at[axis], build_.integer(1));
    Value* far = blend(at, axis + 1);
    Value* near_part = build_.mul(build_.sub(build_.integer(1, type), fractions[axis]), near);
    return build_.add(near_part, build_.mul(fractions[axis], far));
  };
  Value* exact = blend(corner, 0);
  return array.value != nullptr ? build_.sample(array.value, exact, positions, access.mode) : exact;
}

Operand Arrays::conform(const Operand& operand, const Values& shape, Location location,
                        std::string_view what) {
  if (operand.shape == shape) return operand;
  if (!operand.is_array())
    return lazy(operand.type, shape, [operand](const Values&) { return operand.value; });
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    require_equal(operand.shape[axis], shape[axis], location,
                  shape.size() == 1 ? std::string(what) : fmt::format("axis {} of {}", axis, what));
  }
  // A kernel runs on after a failed check, so its reads must stay inside regardless.
  const auto reader = [this, operand](const Values& at, Value* guard) {
    return element(operand, at, both(build_, guard, locate(operand.shape, at, {"zero"}).guard));
  };
  return with_reader(operand.type, shape, reader, operand.value != nullptr || operand.is_selection);
}

void Arrays::require_equal(Value* found, Value* wanted, Location location, std::string_view what) {
  Value* are_equal = build_.apply(Primitive::equal, {found, wanted});
  if (are_equal->is(1)) return;
  if (are_equal->is(0)) {
    shape_error(location, fmt::format("{} has the extent {}, but needs {}", what,
                                      ir::describe(found), ir::describe(wanted)));
    return;
  }
  const ir::Site site{location, {fmt::format("{} has the extent ", what), ", but needs ", ""}};
  build_.assertion(are_equal, build_.add_site(site), {found, wanted});
}

Value* Arrays::as_extent(Value* value, Location location) {
  if (!value->is_size_expression) {
    diagnostics_.error(location, "an extent must be made of sizes and constants",
                       "give the array its largest extent, and use part of it");
    return unknown_extent();
  }
  require_nonnegative(value, location, "this extent");
  return value;
}

Value* Arrays::unknown_extent() {
  has_unknown_extent_ = true;
  return build_.integer(1);
}

/// Once an extent is unknown, shapes that disagree are no news.
void Arrays::shape_error(Location location, std::string message, std::string fix) {
  if (!has_unknown_extent_) diagnostics_.error(location, std::move(message), std::move(fix));
}

void Arrays::require_nonnegative(Value* value, Location location, std::string_view what) {
  Value* holds = build_.apply(Primitive::greater_equal, {value, build_.integer(0)});
  if (holds->is(0)) {
    shape_error(location, fmt::format("{} is negative: {}", what, ir::describe(value)));
    has_unknown_extent_ = true;
  } else if (!holds->is(1)) {
    build_.assertion(
        holds, build_.add_site({location, {fmt::format("{} is negative: ", what), ""}}), {value});
  }
}

bool Arrays::can_define(const Values& shape) const {
  if (!build_.is_per_element()) return true;
  return ir::constant_count(shape).value_or(limits::kLocalElements + 1) <= limits::kLocalElements;
}

void Arrays::check_definable(const Values& shape, Location location) {
  if (can_define(shape)) return;
  const std::optional<std::int64_t> count = ir::constant_count(shape);
  diagnostics_.error(
      location,
      count ? fmt::format("code that runs per element defines arrays of at most {} elements, "
                          "but this has {}",
                          limits::kLocalElements, *count)
            : "code that runs per element defines only arrays of constant shape",
      "define it outside, with one more axis");
}

Operand Arrays::store_in_variable(const Operand& operand, Location location) {
  const bool is_shared = operand.is_array() && operand.value != nullptr &&
                         build_.is_per_element() && build_.is_host_level(operand.value);
  if (!is_shared) return store(operand, location);
  return store(
      lazy(operand.type, operand.shape, [&](const Values& at) { return element(operand, at); }),
      location);
}

Operand Arrays::store(const Operand& operand, Location location) {
  if (operand.value != nullptr) return operand;
  check_definable(operand.shape, location);
  std::vector<ir::Range> ranges;
  for (Value* extent : operand.shape) ranges.push_back(build_.up_to(extent));
  ir::Block* body = build_.block(ranges, default_index_names(ranges.size()),
                                 [&](const Values& at) { return Values{element(operand, at)}; });
  Operand stored = Operand::of(build_.generate(body)[0]);
  stored.count = operand.count;
  return stored;
}

}  // namespace heddle::sema
