// Loops and branches. The variables that one assigns flow through it as values.

#include <algorithm>
#include <utility>

#include "sema/translator.hpp"

namespace heddle::sema {
namespace {

using ir::Value;
using ir::Values;
using syntax::Statement;

template <class Bindings>
Values flatten(const Bindings& bindings) {
  Values values;
  for (const auto& binding : bindings) {
    const Values members = values_of(binding.operands);
    values.insert(values.end(), members.begin(), members.end());
  }
  return values;
}

}  // namespace

void Translator::translate(const syntax::Statements& statements) {
  for (const Statement& statement : statements) {
    if (!frame_.is_reachable) return;
    const Location outer = std::exchange(build_.location, statement.location);
    ++height_;
    std::visit([&](const auto& node) { translate(node, statement); }, statement.node);
    --height_;
    build_.location = outer;
  }
}

Translator::State Translator::state_of(const Symbols& symbols) {
  State state{.is_reachable = frame_.is_reachable};
  for (const Symbol* symbol : symbols) state.bindings.push_back(frame_.bindings.at(symbol));
  return state;
}

void Translator::restore(const Symbols& symbols, const State& state) {
  for (std::size_t at = 0; at < symbols.size(); ++at)
    frame_.bindings[symbols[at]] = state.bindings[at];
  frame_.is_reachable = state.is_reachable;
}

/// The inverse of `flatten`.
void Translator::rebind(const Symbols& symbols, const Values& values) {
  auto next = values.begin();
  for (const Symbol* symbol : symbols) {
    for (Operand& operand : frame_.bindings.at(symbol).operands) {
      const bool is_filtered = operand.count != nullptr;
      operand = Operand::of(*next++);
      if (is_filtered) operand.count = *next++;
      ir::suggest_name(operand.value, symbol->name.text);
    }
    attach_schedule(symbol->name.text, frame_.bindings.at(symbol).operands);
  }
}

void Translator::merge_definedness(const Symbols& symbols, const std::vector<State>& paths) {
  for (std::size_t at = 0; at < symbols.size(); ++at) {
    frame_.bindings.at(symbols[at]).is_defined = std::ranges::all_of(paths, [&](const State& path) {
      return !path.is_reachable || path.bindings[at].is_defined;
    });
  }
}

void Translator::translate(const syntax::If& branch, const Statement& statement) {
  Value* condition = condition_of(*branch.condition);
  if (condition->constant) return translate(condition->is(1) ? branch.if_true : branch.if_false);

  const Symbols& assigned = checked_.assigned.at(&statement);
  const State before = state_of(assigned);
  std::vector<State> paths;
  std::vector<ir::Block*> arms;
  for (const bool holds : {true, false}) {
    const Nest nest(*this, true);
    restore(assigned, before);
    build_.open_arm(condition, holds);
    translate(holds ? branch.if_true : branch.if_false);
    paths.push_back(state_of(assigned));
    arms.push_back(build_.close_block(flatten(paths.back().bindings)));
  }
  match_capacities(arms);
  rebind(assigned, build_.branch(condition, arms[0], arms[1]));
  merge_definedness(assigned, paths);
  frame_.is_reachable = paths[0].is_reachable || paths[1].is_reachable;
  // What follows a `break` runs only under a condition.
  if (!frame_.loops.empty() && !frame_.loops.back().exits.empty()) arrays_.certain_indices.reset();
}

/// Only filters can leave a variable with different shapes. Both then grow to the larger.
void Translator::match_capacities(std::span<ir::Block* const> arms) {
  for (std::size_t at = 0; at < arms[0]->yields.size(); ++at) {
    const Values& first = arms[0]->yields[at]->shape;
    const Values& second = arms[1]->yields[at]->shape;
    if (first == second) continue;
    Value* capacity = build_.max(first[0], second[0]);
    for (ir::Block* arm : arms) {
      Values yields = arm->yields;
      const Operand kept = Operand::of(yields[at]);
      const Operand padded = arrays_.lazy(kept.type, {capacity}, [&](const Values& index) {
        return arrays_.subscript(kept, index, {"zero"}).value;
      });
      build_.reopen_block(arm);
      if (kept.shape != padded.shape) yields[at] = arrays_.store(padded, build_.location).value;
      build_.close_block(yields);
    }
  }
}

/// `body` builds the body, and gives whether the loop's range may be empty.
void Translator::translate_loop(const Statement& statement, const std::function<bool()>& body) {
  const Symbols& carried = checked_.assigned.at(&statement);
  for (const Symbol* symbol : carried) {
    if (!symbol->types[0].is_filtered) continue;
    throw Diagnostic{
        statement.location,
        fmt::format("a loop cannot assign the filter's result '{}'", symbol->name.text),
        "filter after the loop"};
  }
  const State before = state_of(carried);
  const Values initial = flatten(before.bindings);
  const Nest nest(*this);
  build_.open_loop();
  Values arguments;
  for (const Value* value : initial) arguments.push_back(build_.add_argument(*value));
  rebind(carried, arguments);

  frame_.loops.push_back({carried});
  const bool may_not_run = body();
  std::vector<State> paths = std::move(frame_.loops.back().exits);
  frame_.loops.pop_back();

  const State at_end = state_of(carried);
  ir::Block* block = build_.close_block(flatten(at_end.bindings));
  if (!block->indices.empty()) paths.push_back(may_not_run ? before : at_end);
  rebind(carried, build_.loop(block, initial));
  merge_definedness(carried, paths);
  frame_.is_reachable = true;
}

void Translator::translate(const syntax::For& loop, const Statement& statement) {
  const ir::Range range = range_of(loop.range);
  const std::optional<bool> runs =
      build_.facts().decide(ir::Primitive::less, range.start->form, range.end->form);
  if (runs == false) return;
  translate_loop(statement, [&] {
    const Symbol* symbol = checked_.symbol_of(loop.range.index);
    open_indices_.push_back(build_.add_index(range, symbol->name.text));
    bind(symbol, {Operand::of(open_indices_.back())});
    translate(loop.body);
    return !runs.has_value();
  });
}

void Translator::translate(const syntax::While& loop, const Statement& statement) {
  translate_loop(statement, [&] {
    Value* is_done = build_.apply(ir::Primitive::bit_not, {condition_of(*loop.condition)});
    const auto leave = [&] {
      leave_loop();
      return Values{};
    };
    build_.branch(is_done, leave, [] { return Values{}; });
    if (!is_done->is(1)) translate(loop.body);
    return false;
  });
}

void Translator::leave_loop() {
  Loop& loop = frame_.loops.back();
  loop.exits.push_back(state_of(loop.carried));
  build_.exit(flatten(loop.exits.back().bindings));
}

void Translator::translate(const syntax::Break& /*exit*/, const Statement& /*statement*/) {
  leave_loop();
  frame_.is_reachable = false;
}

void Translator::translate(const syntax::Assert& assertion, const Statement& /*statement*/) {
  const Location location = assertion.condition->location;
  Value* condition = condition_of(*assertion.condition);
  if (arrays_.is_chosen != nullptr)
    condition = build_.select(arrays_.is_chosen, condition, build_.boolean(true));
  build_.assertion(condition, build_.add_site({location, {"assertion failed"}}));
}

}  // namespace heddle::sema
