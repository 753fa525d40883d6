#include "ir/rewriter.hpp"

#include <algorithm>
#include <utility>

#include "support/diagnostics.hpp"

namespace heddle::ir {
namespace {

/// Whether the later of two (value, index) pairs beats the earlier.
Value* later_wins(Builder& build, Combiner::Kind kind, const Values& earlier, const Values& later) {
  const auto either = [&](Value* a, Value* b) { return build.apply(Primitive::bit_or, {a, b}); };
  const auto negated = [&](Value* a) { return build.apply(Primitive::bit_not, {a}); };
  const Primitive better = kind == Combiner::Kind::argmin ? Primitive::less : Primitive::greater;
  Value* wins = build.apply(better, {later[0], earlier[0]});
  if (is_float(later[0]->type)) {
    Value* is_first_nan = build.both(build.apply(Primitive::isnan, {later[0]}),
                                     negated(build.apply(Primitive::isnan, {earlier[0]})));
    wins = either(wins, is_first_nan);
  }
  return either(wins, build.less(earlier[1], build.zero(earlier[1]->type)));
}

}  // namespace

Rewriter::Rewriter(const Function& source)
    : source_(source),
      target_(static_cast<const Interface&>(source)),
      builder_(target_),
      counterparts_(source.value_count()) {}

Function Rewriter::run(std::string_view pass_name) {
  builder_.close_block(rewrite_block(source_.body()));
  remove_dead_code(target_);
  verify(target_, pass_name);
  return std::move(target_);
}

Value* Rewriter::mapped(const Value* value) {
  if (value->constant) return builder_.constant(value->type, *value->constant);
  Value* counterpart = counterparts_[value->id];
  if (counterpart == nullptr) internal_error("a value is used before it is rewritten");
  return counterpart;
}

Values Rewriter::mapped(const Values& values) {
  Values counterparts;
  for (const Value* value : values) counterparts.push_back(mapped(value));
  return counterparts;
}

Value* Rewriter::value_of(const Affine& form) {
  const auto number = [&](ir::Wide wide) {
    return builder_.integer(static_cast<std::int64_t>(wide));
  };
  Value* sum = number(0);
  for (const auto& [atom, coefficient] : form.terms) {
    Value* widened = builder_.cast(mapped(atom), DType::i64);
    sum = builder_.add(builder_.mul(widened, number(coefficient)), sum);
  }
  return builder_.add(sum, number(form.constant));
}

void Rewriter::map(const Value* old, Value* replacement) {
  counterparts_[old->id] = replacement;
  if (replacement == nullptr || replacement->constant || old->is_index()) return;
  suggest_name(replacement, old->name);
  if (replacement->label.empty()) replacement->label = old->label;
  for (const Directive* directive : old->directives) {
    if (std::ranges::count(replacement->directives, directive) == 0)
      replacement->directives.push_back(directive);
  }
}

void Rewriter::map(const Values& old, const Values& replacements) {
  for (std::size_t at = 0; at < old.size(); ++at) map(old[at], replacements.at(at));
}

void Rewriter::visit(const Op& op) {
  const Location outer = std::exchange(builder_.location, op.location);
  builder_.math = op.math;
  map(op.results, rewrite(op));
  builder_.math = {};
  builder_.location = outer;
}

Values Rewriter::rewrite_block(const Block& block) {
  for (const Op* op : block.ops) visit(*op);
  return mapped(block.yields);
}

void Rewriter::visit_only(const Block& block, const OpSet& chosen) {
  for (const Op* op : block.ops) {
    if (chosen.contains(op)) visit(*op);
  }
}

Values Rewriter::inline_block(const Block& block, const Values& indices, const Values& arguments) {
  map(block.indices, indices);
  map(block.arguments, arguments);
  return rewrite_block(block);
}

Values Rewriter::add_indices(const Block& block) {
  Values indices;
  for (const Value* index : block.indices) {
    indices.push_back(builder_.add_index(mapped(index->range), index->name));
  }
  map(block.indices, indices);
  return indices;
}

std::vector<Range> Rewriter::mapped_ranges(const Values& indices) {
  std::vector<Range> ranges;
  for (const Value* index : indices) ranges.push_back(mapped(index->range));
  return ranges;
}

Value* Rewriter::point_count(const std::vector<Range>& box) {
  Value* count = builder_.integer(1);
  for (const Range& range : box) count = builder_.mul(count, builder_.length_of(range));
  return count;
}

Values Rewriter::point_at(const std::vector<Range>& box, Value* position) {
  Values point(box.size());
  for (std::size_t axis = box.size(); axis-- > 0;) {
    Value* length = builder_.length_of(box[axis]);
    point[axis] =
        builder_.add(axis == 0 ? position : builder_.mod(position, length), box[axis].start);
    if (axis > 0) position = builder_.div(position, length);
  }
  return point;
}

Block* Rewriter::copy_block(const Block& block) {
  builder_.open_block();
  add_indices(block);
  for (const Value* argument : block.arguments) map(argument, builder_.add_argument(*argument));
  return builder_.close_block(rewrite_block(block));
}

std::vector<Combiner> Rewriter::copy_combiners(const Op& op) {
  std::vector<Combiner> combiners = op.combiners;
  for (Combiner& combiner : combiners) {
    if (combiner.body != nullptr) combiner.body = copy_block(*combiner.body);
  }
  return combiners;
}

Values Rewriter::combine(const Op& op, const Values& left, const Values& right) {
  Values combined;
  for (const Combiner& combiner : op.combiners) {
    Values a = part_of(left, combined.size(), combiner.width);
    const Values b = part_of(right, combined.size(), combiner.width);
    if (combiner.kind == Combiner::Kind::custom) {
      a.insert(a.end(), b.begin(), b.end());
      a = inline_block(*combiner.body, {}, a);
    } else if (combiner.width == 1) {
      a = {builder_.apply(primitive_of(combiner.kind), {a[0], b[0]})};
    } else {
      Value* wins = later_wins(builder_, combiner.kind, a, b);
      a = {builder_.select(wins, b[0], a[0]), builder_.select(wins, b[1], a[1])};
    }
    combined.insert(combined.end(), a.begin(), a.end());
  }
  return combined;
}

Values Rewriter::copy(const Op& op) {
  if (op.body != nullptr) return copy_structured(op);
  const Values operands = mapped(op.operands);
  const Values rest = operands.empty() ? Values{} : part_of(operands, 1, operands.size() - 1);
  switch (op.kind) {
    case OpKind::size: return {builder_.size(op.number, op.result()->interval)};
    case OpKind::parameter:
      return {builder_.parameter(op.number, op.result()->type, mapped(op.result()->shape))};
    case OpKind::primitive:
      if (op.is(Primitive::cast)) return {builder_.cast(operands[0], op.result()->type)};
      return {builder_.apply(op.primitive, operands)};
    case OpKind::pick: return {builder_.pick(operands[0], rest)};
    case OpKind::border: return {builder_.border(op.border, operands[0], operands[1])};
    case OpKind::inside: return {builder_.inside(operands[0], operands[1], op.site)};
    case OpKind::read:
      return {builder_.read(operands[0], rest, op.guard != nullptr ? mapped(op.guard) : nullptr)};
    case OpKind::sample:
      return {builder_.sample(operands[0], rest[0], part_of(rest, 1, rest.size() - 1), op.label)};
    case OpKind::undefined:
      return {builder_.undefined(op.result()->type, mapped(op.result()->shape))};
    case OpKind::external: return builder_.external(op.number, operands);
    case OpKind::write: builder_.write(op.number, rest, operands[0]); break;
    case OpKind::exit: builder_.exit(operands); break;
    case OpKind::assertion: builder_.assertion(operands[0], op.site, rest); break;
    default: builder_.print(op.label, operands[0], rest);
  }
  return {};
}

Values Rewriter::copy_structured(const Op& op) {
  if (op.kind == OpKind::loop) return copy_loop(op);
  const Values operands = mapped(op.operands);
  if (op.kind == OpKind::branch) {
    return builder_.branch(
        operands[0], [&] { return rewrite_block(*op.body); },
        [&] { return rewrite_block(*op.otherwise); });
  }
  if (op.kind == OpKind::fold)
    return builder_.fold(mapped(op.along), mapped(op.body->yields), copy_combiners(op), operands);
  if (op.kind == OpKind::running) {
    const Values terms = mapped(op.body->yields);
    return builder_.running(mapped(op.along), terms, copy_combiners(op), operands, op.reversed);
  }
  Block* body = copy_block(*op.body);
  switch (op.kind) {
    case OpKind::generate: return builder_.generate(body);
    case OpKind::reduce:
      builder_.reduce(body, copy_combiners(op), operands);
      body->parent->uses_tensor_cores = op.uses_tensor_cores;
      return body->parent->results;
    case OpKind::scan:
      return builder_.scan(body, copy_combiners(op), operands, op.number, op.reversed);
    case OpKind::filter: return builder_.filter(body, mapped(op.result()->shape[0]));
    default: return builder_.scatter(body, operands, op.mode);
  }
}

Values Rewriter::copy_loop(const Op& op) {
  const Values initial = mapped(op.operands);
  builder_.open_loop();
  add_indices(*op.body);
  for (std::size_t at = 0; at < initial.size(); ++at) {
    map(op.body->arguments[at], builder_.add_argument(*initial[at]));
  }
  Block* body = builder_.close_block(rewrite_block(*op.body));
  builder_.loop(body, initial);
  body->parent->steps = op.steps;
  return body->parent->results;
}

}  // namespace heddle::ir
