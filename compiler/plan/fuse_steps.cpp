// Finds the loops, and the long chains of stencils, that gain from being streamed. Each is first
// built on trial, since only that form shows whether it can be; an unused trial is dead code.

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <unordered_map>
#include <utility>

#include "plan/access.hpp"
#include "plan/stream_builder.hpp"
#include "plan/stream_layout.hpp"
#include "support/diagnostics.hpp"

namespace heddle::plan {
namespace {

using ir::Op;
using ir::OpKind;
using ir::Value;
using ir::Values;

constexpr int kShortestChain = 2;
constexpr std::size_t kLongestChain = 16;

bool sets_steps(const ir::Directive* line) {
  return line->launch.contains(ir::LaunchOption::steps);
}

bool has_arrays(const Op& op) { return std::ranges::any_of(op.results, &Value::is_array); }

/// A plain stencil's thread takes a column, so of two stencils it can recompute the first at little
/// cost, unless the second reads sideways.
bool beats_recomputing(const Stream& stream) {
  const auto is_read_sideways = [](const Field& field) {
    return field.array->op != nullptr && field.column_age;
  };
  return stream.stencils > kShortestChain || (stream.stencils == kShortestChain &&
                                              std::ranges::any_of(stream.fields, is_read_sideways));
}

/// The values that the loop's own statements define.
Values defined_in(const Op& loop) {
  Values values;
  for (const Op* op : loop.body->ops) {
    if (is_parallel(*op)) values.insert(values.end(), op->results.begin(), op->results.end());
  }
  return values;
}

/// The position of the last operation of a block that uses each value. The yields come after all.
using LastUsers = std::unordered_map<const Value*, std::size_t>;

LastUsers find_last_users(const ir::Block& block) {
  LastUsers users;
  for (std::size_t at = 0; at < block.ops.size(); ++at) {
    for (const Value* value : free_values(*block.ops[at])) users[value] = at;
  }
  for (const Value* value : block.yields) users[value] = block.ops.size();
  return users;
}

class StepFuser : public StreamBuilder {
 public:
  StepFuser(const ir::Function& function, Context& context)
      : StreamBuilder(function),
        context_(context),
        estimates_(build().function(), context.specialization) {}

  /// The lines with `steps` that a loop took, and the kernel results that they are for.
  std::map<const ir::Directive*, ir::ValueSet> taken;

 private:
  Values rewrite(const Op& op) override {
    const bool is_candidate = op.kind == OpKind::loop && !build().is_per_element() &&
                              !op.body->indices.empty() && has_arrays(op);
    return is_candidate ? rewrite_loop(op) : StreamBuilder::rewrite(op);
  }

  Values rewrite_block(const ir::Block& block) override {
    if (build().is_per_element()) return Rewriter::rewrite_block(block);
    const LastUsers users = find_last_users(block);
    for (std::size_t at = 0; at < block.ops.size();) {
      const std::size_t fused = fuse_chain(block, at, users);
      if (fused == 0) visit(*block.ops[at]);
      at += std::max<std::size_t>(fused, 1);
    }
    return mapped(block.yields);
  }

  /// The host goes on checking what does not change from step to step.
  static bool stays_on_host(const Op* op) {
    return op->kind == OpKind::assertion &&
           std::ranges::all_of(op->operands, &Value::is_size_expression);
  }

  Values rewrite_loop(const Op& loop) {
    Step step{{}, loop.body->indices[0], loop.body->arguments, loop.body->yields};
    std::ranges::remove_copy_if(loop.body->ops, std::back_inserter(step.ops), stays_on_host);
    ir::Directives lines;
    for (const Value* value : defined_in(loop)) {
      std::ranges::copy_if(value->directives, std::back_inserter(lines),
                           [](const ir::Directive* line) { return !line->launch.empty(); });
    }
    std::optional<ir::LaunchNumbers> asked;
    if (std::ranges::any_of(lines, sets_steps))
      asked = launch_request_of(defined_in(loop)).at(ir::LaunchOption::steps);

    int steps = asked ? static_cast<int>(asked->numbers[0]) : 0;
    std::string reason = lines.empty() || steps > 1 ? find_obstacle(loop, step, steps)
                         : asked                    ? "the schedule says so"
                                                    : "its 'launch' line has no 'steps'";
    if (!reason.empty() && steps > 1) {
      refuse(asked->location,
             fmt::format("the loop cannot take {} steps a pass: {}", steps, reason),
             "drop 'steps'");
    }
    context_.loop_notes[to_string(loop.location)] =
        reason.empty() ? fmt::format("one kernel does up to {}", count_of(steps, "step"))
                       : "one step at a time: " + reason;
    if (reason.empty()) return stream_loop_in_passes(loop, step, steps, lines);
    Values results = copy(loop);
    for (const ir::Directive* line : lines) {
      for (const Value* value : defined_in(loop)) {
        if (sets_steps(line)) taken[line].insert(mapped(value));
      }
    }
    return results;
  }

  /// Empty if the loop is to be streamed. Then it also sets `steps`, unless that is set.
  std::string find_obstacle(const Op& loop, const Step& step, int& steps) {
    if (std::string reason = misfit(step); !reason.empty()) return reason;
    for (const Values* arrays : {&loop.operands, &step.next}) {
      for (const Value* array : *arrays) {
        if (!placement_of(array).leaves_reads_open())
          return fmt::format("the schedule places '{}'", name_of(array));
      }
    }
    if (steps == 0 && !writes_most_points(step))
      return "a step writes only single elements or rows";
    const ir::Range range = mapped(step.index->range);
    const Stream trial =
        analyse_stream(*stream_loop(*build_stream(step, mapped(loop.operands), range, 1)[0]->op));
    if (!trial.obstacle.empty() || steps > 0) return trial.obstacle;
    constexpr ir::Wide kPlenty = 1024;
    steps = choose_steps(trial, static_cast<int>(std::min(longest(range), kPlenty)), estimates_,
                         context_);
    return steps > 0
               ? ""
               : "more would be no faster, for the shape of its arrays and the work in a step";
  }

  /// A stream goes through all points at every step.
  static bool writes_most_points(const Step& step) {
    return std::ranges::any_of(step.ops, [](const Op* op) {
      return is_parallel(*op) && has_arrays(*op) &&
             op->body->indices.size() == op->result()->shape.size();
    });
  }

  Values stream_loop_in_passes(const Op& loop, const Step& step, int steps,
                               const ir::Directives& lines) {
    const ir::Range whole = mapped(step.index->range);
    const Values initial = mapped(loop.operands);
    Value* most = build().integer(steps);
    Value* length = build().length_of(whole);
    Value* passes =
        build().add(build().div(build().sub(length, build().integer(1)), most), build().integer(1));
    ir::suggest_name(passes, "passes");
    build().open_loop();
    Value* pass = build().add_index(build().up_to(passes), "pass");
    Values before;
    for (const Value* array : initial) {
      before.push_back(build().add_argument(*array));
      before.back()->name = step.carried[before.size() - 1]->name;
    }
    for (const Op* op : loop.body->ops) {
      if (stays_on_host(op)) visit(*op);
    }
    check_for_empty_axes(step);
    Value* done = build().mul(pass, most);
    Value* first = build().add(whole.start, done);
    Value* count = build().min(build().sub(length, done), most);
    ir::suggest_name(first, step.index->name + "_first");
    Value* end = build().add(first, count);
    ir::suggest_name(end, step.index->name + "_end");
    const Values after = build_stream(step, before, {first, end}, steps);
    for (std::size_t at = 0; at < after.size(); ++at) {
      after[at]->name = step.carried[at]->name;
      after[at]->label = step.next[at]->label;
      after[at]->directives = lines;
      for (const ir::Directive* line : lines) taken[line].insert(after[at]);
    }
    return build().loop(build().close_block(after), initial);
  }

  /// The unscheduled statements over one shape from `first` on, with the scalars between them.
  static std::vector<const Op*> chain_from(const ir::Block& block, std::size_t first) {
    std::vector<const Op*> chain;
    const auto is_scheduled = [](const Value* value) { return !value->directives.empty(); };
    for (const Op* op : std::span(block.ops).subspan(first)) {
      // Stencils that can be recomputed in a scheduled statement are left to do that.
      if (op->kind == OpKind::generate && std::ranges::any_of(op->results, is_scheduled)) {
        if (count_stencils(chain) <= kShortestChain) chain.clear();
        break;
      }
      if (op->kind != OpKind::generate || op->results.empty() || chain.size() == kLongestChain ||
          op->result()->shape != block.ops[first]->result()->shape ||
          !misfit({.ops = {op}, .next = {op->result()}}).empty())
        break;
      chain.push_back(op);
    }
    return chain;
  }

  /// The most statements in a row that read around their point.
  static int count_stencils(const std::vector<const Op*>& chain) {
    std::map<const Value*, int> depths;
    int deepest = 0;
    for (const Op* op : chain) {
      int depth = 0;
      ir::walk(*op->body, [&](const Op& read) {
        if (read.kind != OpKind::read || read.operands[0]->shape != op->result()->shape) return;
        depth = std::max(
            depth, depths[read.operands[0]] + (read.subscripts() != op->body->indices ? 1 : 0));
      });
      for (const Value* result : op->results) depths[result] = depth;
      deepest = std::max(deepest, depth);
    }
    return deepest;
  }

  /// Gives the number of operations that it took.
  std::size_t fuse_chain(const ir::Block& block, std::size_t first, const LastUsers& users) {
    for (std::vector<const Op*> chain = chain_from(block, first);
         count_stencils(chain) >= kShortestChain; chain.resize(chain.size() * 3 / 4)) {
      Step step{chain, nullptr, {}, needed_later(chain, first + chain.size(), users)};
      if (step.next.empty()) return 0;
      step.carried.resize(step.next.size());
      const Location outer = std::exchange(build().location, chain.back()->location);
      const Values results = build_stream(step, step.carried, build().up_to(build().integer(1)), 1);
      build().location = outer;
      const Stream stream = analyse_stream(*stream_loop(*results[0]->op));
      if (!stream.obstacle.empty() || !beats_recomputing(stream) ||
          choose_steps(stream, 1, estimates_, context_) == 0)
        continue;
      for (const Op* op : chain) {
        for (const Value* array : op->results)
          context_.note_fate(
              array, std::ranges::count(step.next, array) > 0
                         ? "stored: it ends a chain of stencils"
                         : "never stored: it streams through the registers of a chain of stencils");
      }
      map(step.next, results);
      return chain.size();
    }
    return 0;
  }

  static Values needed_later(const std::vector<const Op*>& chain, std::size_t next,
                             const LastUsers& users) {
    const auto is_needed = [&](const Value* array) {
      return users.contains(array) && users.at(array) >= next;
    };
    Values needed;
    for (const Op* op : chain)
      std::ranges::copy_if(op->results, std::back_inserter(needed), is_needed);
    return needed;
  }

  Context& context_;
  Estimates estimates_;
};

}  // namespace

ir::Function fuse_steps(const ir::Function& function, Context& context) {
  StepFuser fuser(function, context);
  ir::Function fused = fuser.run("fusing steps");
  // A line that a loop took says nothing of the kernels that write its variable elsewhere.
  ir::walk(fused.body(), [&](const Op& op) {
    for (Value* value : op.results) {
      std::erase_if(value->directives, [&](const ir::Directive* line) {
        const auto found = fuser.taken.find(line);
        if (found != fuser.taken.end()) return !found->second.contains(value);
        if (!sets_steps(line)) return false;
        refuse(line->launch.at(ir::LaunchOption::steps).location,
               fmt::format("no statement directly in a 'for' loop writes '{}'", line->subject),
               "name an array that such a statement computes, or drop 'steps'");
      });
    }
  });
  return fused;
}

}  // namespace heddle::plan
