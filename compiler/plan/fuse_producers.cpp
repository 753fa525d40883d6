// Decides, for each array that is defined element by element, whether it is stored, recomputed at
// each read, or computed tile by tile inside the kernels that read it.

#include <algorithm>
#include <unordered_map>

#include "ir/rewriter.hpp"
#include "plan/access.hpp"
#include "plan/passes.hpp"
#include "plan/requests.hpp"
#include "support/diagnostics.hpp"

namespace heddle::plan {
namespace {

using ir::Block;
using ir::Op;
using ir::OpKind;
using ir::Space;
using ir::Value;
using ir::Values;

// Costs count simple instructions.
constexpr double kReadCost = 4;
constexpr double kFunctionCost = 10;
constexpr double kExternalCost = 40;
/// A GPU does about this much in the time that it moves one byte of device memory.
constexpr double kCostOfAByte = 8;
/// Recomputing this is no dearer than reading it back, however often.
constexpr double kTrivialCost = 6;
constexpr double kLargestInlinedCost = 2000;
constexpr double kRowsInAColumn = 16;
/// Neighbouring elements of a stencil share most of their reads and index arithmetic.
constexpr double kShareNotReused = 0.3;
/// What a schedule may ask for: past it, the generated code would take minutes to compile.
constexpr double kLargestForcedSize = 20000;

enum class Fate : std::uint8_t { stored, aliased, inlined, staged };

struct Read {
  const Op* op;
  const Op* kernel;
};

class Decisions {
 public:
  Decisions(const ir::Function& function, Context& context)
      : context_(context), estimates_(function, context.specialization) {
    collect_uses(function.body(), nullptr);
    for (const Op* producer : producers_) {
      for (std::size_t at = 0; at < producer->results.size(); ++at) decide(*producer, at);
    }
  }

  Fate fate_of(const Value* array) const {
    const auto found = fates_.find(array);
    return found == fates_.end() ? Fate::stored : found->second;
  }

 private:
  struct Work {
    double cost = 0;
    double size = 0;  ///< Operations in the generated code.
    ir::ValueSet inputs;
  };

  void collect_uses(const Block& block, const Op* kernel) {
    for (const Op* op : block.ops) {
      position_[op] = static_cast<int>(position_.size());
      const bool is_kernel = kernel == nullptr && is_parallel(*op);
      if (is_kernel && op->kind == OpKind::generate) producers_.push_back(op);
      if (kernel != nullptr && op->kind == OpKind::read) {
        reads_[op->operands[0]].push_back({op, kernel});
      } else {
        needed_whole_.insert(op->operands.begin(), op->operands.end());
      }
      if (kernel == nullptr && op->body != nullptr) {
        for (const Value* operand : op->operands) overwritten_at_[operand].push_back(position_[op]);
      }
      for (const Block* inner : op->blocks()) collect_uses(*inner, is_kernel ? op : kernel);
    }
    needed_whole_.insert(block.yields.begin(), block.yields.end());
  }

  void add_work(const Op& op, double repeats, Work& work) {
    work.size += 1;
    if (op.body != nullptr) {
      const bool is_unbounded = op.kind == OpKind::loop && op.body->indices.empty();
      const double turns = is_unbounded ? kLargestInlinedCost : estimates_.points(*op.body);
      for (const Block* block : op.blocks()) {
        for (const Op* inner : block->ops) add_work(*inner, repeats * turns, work);
      }
      work.cost += repeats * turns;
    } else if (op.kind == OpKind::external) {
      work.cost += repeats * kExternalCost;
    } else if (op.kind != OpKind::read) {
      const bool is_function =
          op.kind == OpKind::primitive && (needs_floats(op.primitive) || op.is(ir::Primitive::div));
      work.cost += repeats * (is_function ? kFunctionCost : 1);
    } else if (fate_of(op.operands[0]) == Fate::inlined) {
      const Work& inner = work_.at(op.operands[0]);
      work.cost += repeats * inner.cost;
      work.size += inner.size;
      work.inputs.insert(inner.inputs.begin(), inner.inputs.end());
    } else {
      work.cost += repeats * kReadCost;
      work.inputs.insert(op.operands[0]);
    }
  }

  /// How often each element would be computed if no one stored it.
  double times_read(const Value* array) {
    double total = 0;
    for (const Read& read : reads_[array]) {
      double count = 1;
      for (const Block* block = read.op->parent; block != read.kernel->parent;
           block = block->parent->parent) {
        count *= estimates_.points(*block);
      }
      total += count;
    }
    return divide_among(total, estimates_.elements(array));
  }

  /// A stencil's thread takes a column of points, and computes an element once for all of them
  /// that read it. So what matters is the halo of that column, not the count of reads.
  bool is_cheap_as_a_window(const Value* array) {
    const std::vector<Read>& reads = reads_[array];
    if (array->rank() < 2 || reads.empty()) return false;
    const Op& kernel = *reads[0].kernel;
    std::vector<const Op*> ops;
    for (const Read& read : reads) {
      if (read.kernel != &kernel || kernel.body->indices.size() != array->shape.size())
        return false;
      ops.push_back(read.op);
    }
    double times = 1;
    for (std::size_t axis = 0; axis < array->shape.size(); ++axis) {
      const std::optional<std::int64_t> halo = spread_of_reads(ops, axis, kernel);
      if (!halo ||
          without_borders(ops[0]->subscripts()[axis]).coefficient_of(kernel.body->indices[axis]) !=
              1)
        return false;
      times *=
          1 +
          static_cast<double>(*halo) /
              (axis == column_axis(array->shape.size(), array->shape.back()) ? kRowsInAColumn : 1);
    }
    const double cost = work_[array].cost;
    return cost * times_read(array) <= kLargestInlinedCost &&
           (times - 1) * cost * kShareNotReused <= kCostOfAByte * size_of(array->type) * 2;
  }

  /// Why the array's work cannot move into its readers at all; empty if it can.
  std::string obstacle(const Op& producer, const Value* array, const ir::OpSet& slice) {
    if (needed_whole_.contains(array))
      return "it is a result, or a loop, branch or update needs all of it";
    if (std::ranges::count(slice, OpKind::running, &Op::kind) > 0) return "it comes from a scan";
    if (has_effects(producer)) return "it prints or asserts";
    if (!launch_request_of(array).empty()) return "the schedule launches it";
    return placement_of(array).needs_storage() ? placement_of(array).reason() : "";
  }

  /// Why moving it would cost more than it saves; empty if it would not.
  std::string drawback(const Op& producer, const Value* array, const ir::OpSet& slice) {
    const Work& work = work_[array];
    bool is_read_in_a_loop = false;
    for (const Read& read : reads_[array]) {
      for (const Value* input : work.inputs) {
        const auto is_between = [&](int at) {
          return at > position_[&producer] && at <= position_[read.kernel];
        };
        if (std::ranges::any_of(overwritten_at_[input], is_between)) {
          return fmt::format("'{}' is updated before it is read", name_of(input));
        }
      }
      for (const Block* block = read.kernel->parent; block != producer.parent;
           block = block->parent->parent) {
        is_read_in_a_loop = is_read_in_a_loop || block->parent->kind == OpKind::loop;
      }
    }
    if (work.cost <= kTrivialCost) return "";
    if (is_read_in_a_loop) return "a loop reads it again and again";
    if (std::ranges::any_of(
            slice, [](const Op* op) { return op->kind == OpKind::reduce && is_long(*op); })) {
      return "its reduction wants a launch of its own";
    }
    if (is_cheap_as_a_window(array)) return "";
    const double times = times_read(array);
    const double saved = kCostOfAByte * size_of(array->type) * 2;
    const auto is_large = [&](const Value* input) {
      return 4 * estimates_.elements(input) >= estimates_.elements(array);
    };
    const double rereading =
        (std::ssize(reads_[array]) > 1 ? std::ranges::count_if(work.inputs, is_large) - 1 : 0) *
        saved / 2;
    if (work.cost > kLargestInlinedCost ||
        (times - 1) * (work.cost + std::max(rereading, 0.0)) > saved) {
      return fmt::format(
          "each element is read about {:.0f} times, and takes about {:.0f} operations", times,
          work.cost);
    }
    return "";
  }

  static bool is_plain_copy(const Op& producer, std::size_t at) {
    const Op* read = producer.body->yields[at]->op;
    return read != nullptr && read->kind == OpKind::read && read->guard == nullptr &&
           read->parent == producer.body && read->subscripts() == producer.body->indices &&
           read->operands[0]->shape == producer.results[at]->shape &&
           !is_defined_in(read->operands[0], *producer.body) && !has_effects(producer);
  }

  void decide(const Op& producer, std::size_t at) {
    const Value* array = producer.results[at];
    const Placement placement = placement_of(array);
    const ir::OpSet slice = ir::slice({producer.body->yields[at]}, *producer.body);
    Work& work = work_[array];
    for (const Op* op : producer.body->ops) {
      if (slice.contains(op)) add_work(*op, 1, work);
    }
    if (array->directives.empty() && is_plain_copy(producer, at) &&
        fate_of(producer.body->yields[at]->op->operands[0]) == Fate::stored &&
        placement_of(producer.body->yields[at]->op->operands[0]).leaves_reads_open()) {
      fates_[array] = Fate::aliased;
      return;
    }

    std::string reason = obstacle(producer, array, slice);
    if (placement.has(Space::inlined)) {
      if (work.size * std::ssize(reads_[array]) > kLargestForcedSize)
        reason = "its code would be too large";
      if (!reason.empty()) {
        refuse(placement.directive->location,
               fmt::format("'{}' cannot be recomputed at each use: {}",
                           placement.directive->subject, reason),
               "place it 'global'");
      }
    } else if (reason.empty() && placement.is_staged()) {
      fates_[array] = Fate::staged;
      context_.note_fate(array,
                         "never stored: each kernel that reads it computes the part that it needs, "
                         "as the schedule says");
      return;
    } else if (reason.empty()) {
      reason = drawback(producer, array, slice);
    }
    if (!reason.empty()) return context_.note_fate(array, "stored: " + reason);
    fates_[array] = Fate::inlined;
    context_.note_fate(array, placement.has(Space::inlined)
                                  ? "never stored: recomputed at each use, as the schedule says"
                                  : "never stored: computing it where it is read is cheaper");
  }

  Context& context_;
  Estimates estimates_;
  std::vector<const Op*> producers_;
  std::unordered_map<const Op*, int> position_;
  std::unordered_map<const Value*, std::vector<Read>> reads_;
  std::unordered_map<const Value*, std::vector<int>> overwritten_at_;
  ir::ValueSet needed_whole_;
  std::unordered_map<const Value*, Work> work_;
  std::unordered_map<const Value*, Fate> fates_;
};

std::size_t position_among_results(const Value* array) {
  return std::ranges::find(array->op->results, array) - array->op->results.begin();
}

class ProducerFuser : public ir::Rewriter {
 public:
  ProducerFuser(const ir::Function& function, Context& context)
      : Rewriter(function), decisions_(function, context) {}

 private:
  Values rewrite(const Op& op) override {
    if (op.kind == OpKind::read && decisions_.fate_of(op.operands[0]) == Fate::inlined)
      return {recompute(op)};
    if (build().is_per_element() || !is_parallel(op)) return copy(op);

    const auto is_stored = [&](const Value* array) {
      return decisions_.fate_of(array) == Fate::stored;
    };
    Values results(op.results.size());
    if (op.results.empty() || std::ranges::any_of(op.results, is_stored))
      results = rewrite_kernel(op);
    for (std::size_t at = 0; at < results.size(); ++at) {
      if (decisions_.fate_of(op.results[at]) != Fate::aliased) continue;
      results[at] = mapped(op.body->yields[at]->op->operands[0]);
    }
    return results;
  }

  Values rewrite_kernel(const Op& op) {
    build().open_block();
    add_indices(*op.body);
    ir::ValueSet seen;
    define_stages(op, seen);
    Block* body = build().close_block(rewrite_block(*op.body));
    return op.kind == OpKind::generate ? build().generate(body)
                                       : build().scatter(body, mapped(op.operands), op.mode);
  }

  /// Defines at the top of the open kernel the staged arrays that `user` needs, inputs first.
  void define_stages(const Op& user, ir::ValueSet& seen) {
    for (const Value* array : free_values(user)) {
      const Fate fate = decisions_.fate_of(array);
      if ((fate != Fate::staged && fate != Fate::inlined) || !seen.insert(array).second) continue;
      define_stages(*array->op, seen);
      if (fate != Fate::staged) continue;
      build().open_block();
      Value* element = element_of(array, add_indices(*array->op->body));
      map(array, build().generate(build().close_block({element}))[0]);
    }
  }

  Value* element_of(const Value* array, const Values& point) {
    const Block& body = *array->op->body;
    Value* yield = body.yields[position_among_results(array)];
    map(body.indices, point);
    visit_only(body, ir::slice({yield}, body));
    return mapped(yield);
  }

  Value* recompute(const Op& read) {
    const Value* array = read.operands[0];
    const Values point = mapped(read.subscripts());
    return build().guarded(read.guard != nullptr ? mapped(read.guard) : nullptr, array->type, [&] {
      Value* element = element_of(array, point);
      if (!element->is_size_expression) ir::suggest_name(element, array->name);
      return element;
    });
  }

  Decisions decisions_;
};

}  // namespace

ir::Function fuse_producers(const ir::Function& function, Context& context) {
  return ProducerFuser(function, context).run("fusing producers");
}

}  // namespace heddle::plan
