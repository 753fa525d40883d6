// A direct walk over the IR. Arrays are shared until something writes them, and dropped at their
// last use, so updates run in place and swaps copy nothing. It checks even the accesses that the
// compiler proved, since it is what the proofs are tested against.

#include "interpret/interpret.hpp"

#include <algorithm>
#include <array>
#include <cstdio>
#include <memory>
#include <unordered_map>
#include <utility>

#include "heddle/error.hpp"
#include "interpret/totals.hpp"
#include "interpret/writes.hpp"
#include "ir/evaluate.hpp"
#include "ir/last_uses.hpp"
#include "support/diagnostics.hpp"

namespace heddle {
namespace {

using ir::Block;
using ir::Combiner;
using ir::Op;
using ir::OpKind;
using ir::Value;
using ir::Values;

/// A scalar or an array.
struct Cell {
  Scalar scalar{};
  SharedArray array;
};
using Cells = std::vector<Cell>;

class Interpreter {
 public:
  Interpreter(const ir::Function& function, const std::vector<HostArray>& arguments,
              const Sizes& sizes)
      : function_(function),
        sizes_(sizes),
        last_uses_(function.body()),
        cells_(function.value_count()) {
    for (const HostArray& argument : arguments) {
      // The extra owner here keeps an argument from ever being written in place.
      arguments_.emplace_back(const_cast<HostArray*>(&argument), [](const HostArray*) {});
    }
  }

  std::vector<HostArray> run() {
    run_block(function_.body());
    Cells yields = finish_block(function_.body());
    std::vector<HostArray> results;
    std::size_t next = 0;
    for (const ir::Result& result : function_.results) {
      results.push_back(take_result(yields[next], function_.body().yields[next]->type));
      ++next;
      if (result.is_filtered) results.back().truncate(yields[next++].array->get(0).integer);
    }
    return results;
  }

 private:
  static HostArray take_result(const Cell& cell, DType type) {
    if (cell.array) return cell.array.use_count() == 1 ? std::move(*cell.array) : *cell.array;
    HostArray scalar(type, {});
    scalar.set(0, cell.scalar);
    return scalar;
  }

  Scalar scalar(const Value* value) const {
    return value->constant ? *value->constant : cells_[value->id].scalar;
  }
  std::int64_t integer(const Value* value) const { return scalar(value).integer; }
  HostArray& array(const Value* value) const { return *cells_[value->id].array; }
  void set(const Value* value, Scalar number) { cells_[value->id].scalar = number; }

  Cells share(const Values& values) const {
    Cells cells;
    for (const Value* value : values) cells.push_back({scalar(value), cells_[value->id].array});
    return cells;
  }

  void assign(const Values& values, Cells cells) {
    for (std::size_t at = 0; at < values.size(); ++at)
      cells_[values[at]->id] = std::move(cells[at]);
  }

  void release(const Values& arrays) {
    for (const Value* value : arrays) cells_[value->id].array.reset();
  }

  /// Gives the block's yields, and lets go of its own arrays.
  Cells finish_block(const Block& block) {
    Cells yields = share(block.yields);
    for (const Value* value : block.yields) {
      if (value->block == &block) cells_[value->id].array.reset();
    }
    return yields;
  }

  void allocate(const Value* value) {
    Shape shape;
    for (const Value* extent : value->shape) shape.push_back(integer(extent));
    cells_[value->id].array = std::make_shared<HostArray>(value->type, shape);
  }

  [[noreturn]] void fault(const Op& op, std::int64_t first, std::int64_t second) const {
    throw SourceError(function_.sites[op.site - 1].describe(first, second));
  }

  /// Of a read or a write.
  std::int64_t offset_of(const Op& op, const HostArray& array) const {
    std::int64_t offset = 0;
    for (std::size_t axis = 0; axis < array.shape().size(); ++axis) {
      const std::int64_t index = integer(op.operands[axis + 1]);
      if (index < 0 || index >= array.shape()[axis]) {
        internal_error(
            fmt::format("the access at {} was wrongly proved in range", to_string(op.location)));
      }
      offset = offset * array.shape()[axis] + index;
    }
    return offset;
  }

  /// Gives false if an exit cut it short.
  bool run_block(const Block& block) {
    for (const Op* op : block.ops) {
      if (!run_scalar(*op)) {
        if (!run_structured(*op)) return false;
        release(last_uses_.at(*op).on_exit);
      }
    }
    return true;
  }

  /// Gives false for any other operation.
  bool run_scalar(const Op& op) {
    const Values& operands = op.operands;
    switch (op.kind) {
      case OpKind::primitive: {
        std::array<Scalar, 3> numbers{};
        for (std::size_t at = 0; at < operands.size(); ++at) numbers[at] = scalar(operands[at]);
        set(op.result(),
            ir::evaluate(op.primitive, operand_type(op), op.result()->type, numbers.data()));
        return true;
      }
      case OpKind::read: {
        const bool is_inside = op.guard == nullptr || integer(op.guard) != 0;
        set(op.result(),
            is_inside ? array(operands[0]).get(offset_of(op, array(operands[0]))) : Scalar{});
        return true;
      }
      case OpKind::border:
        set(op.result(),
            {.integer = ir::resolve_border(op.border, integer(operands[0]), integer(operands[1]))});
        return true;
      case OpKind::inside: {
        const bool is_inside =
            integer(operands[0]) >= 0 && integer(operands[0]) < integer(operands[1]);
        if (!is_inside && op.site != 0) fault(op, integer(operands[0]), integer(operands[1]));
        set(op.result(), {.integer = is_inside ? 1 : 0});
        return true;
      }
      case OpKind::pick:
        set(op.result(),
            scalar(operands[1 + ir::resolve_border(ir::Border::clamp, integer(operands[0]),
                                                   std::ssize(operands) - 1)]));
        return true;
      case OpKind::sample: set(op.result(), scalar(operands[1])); return true;
      case OpKind::write: write(op); return true;
      default: return false;
    }
  }

  /// Gives false if an exit cut it short.
  bool run_structured(const Op& op) {
    const Values& operands = op.operands;
    switch (op.kind) {
      case OpKind::size: set(op.result(), {.integer = sizes_[op.number]}); break;
      case OpKind::parameter:
        cells_[op.result()->id] = op.result()->is_array ? Cell{{}, arguments_[op.number]}
                                                        : Cell{arguments_[op.number]->get(0)};
        break;
      case OpKind::undefined: allocate(op.result()); break;
      case OpKind::generate: generate(op); break;
      case OpKind::reduce: reduce(op); break;
      case OpKind::scan: scan(op); break;
      case OpKind::filter: filter(op); break;
      case OpKind::scatter: scatter(op); break;
      case OpKind::loop: loop(op); break;
      case OpKind::branch: {
        const Block& arm = integer(operands[0]) != 0 ? *op.body : *op.otherwise;
        if (!run_block(arm)) return false;
        assign(op.results, finish_block(arm));
        break;
      }
      case OpKind::exit: assign(enclosing(op, OpKind::loop).results, share(operands)); return false;
      case OpKind::assertion:
        if (integer(operands[0]) == 0)
          fault(op, operands.size() > 1 ? integer(operands[1]) : 0, integer(operands.back()));
        break;
      case OpKind::external: call_external(op); break;
      default: print(op);
    }
    return true;
  }

  void call_external(const Op& op) {
    std::vector<Scalar> operands;
    for (const Value* operand : op.operands) operands.push_back(scalar(operand));
    std::vector<Scalar> results(op.results.size());
    function_.externals[op.number].evaluate(operands.data(), results.data());
    for (std::size_t at = 0; at < results.size(); ++at) set(op.results[at], results[at]);
  }

  /// Sets the indices to each point in turn, from `axis` on, except that of axis `skipped`.
  template <class Visit>
  void for_each_point(const Values& indices, const Visit& visit, std::size_t axis = 0,
                      const Value* skipped = nullptr) {
    if (axis == indices.size()) return visit();
    const Value* index = indices[axis];
    if (index == skipped) return for_each_point(indices, visit, axis + 1, skipped);
    const std::int64_t end = integer(index->range.end);
    for (std::int64_t at = integer(index->range.start); at < end; ++at) {
      set(index, {.integer = at});
      for_each_point(indices, visit, axis + 1, skipped);
    }
  }

  template <class Visit>
  void run_at_each_point(const Block& body, const Visit& visit) {
    const auto is_empty = [&](const Value* index) {
      return integer(index->range.end) <= integer(index->range.start);
    };
    if (std::ranges::any_of(body.indices, is_empty)) return;
    for_each_point(body.indices, [&] {
      run_block(body);
      visit();
    });
  }

  void generate(const Op& op) {
    for (const Value* result : op.results) allocate(result);
    std::int64_t offset = 0;
    run_at_each_point(*op.body, [&] {
      for (std::size_t at = 0; at < op.results.size(); ++at)
        array(op.results[at]).set(offset, scalar(op.body->yields[at]));
      ++offset;
    });
  }

  Totals identities_of(const Op& op) const {
    Totals totals;
    for (const Value* identity : op.operands) totals.push_back({scalar(identity)});
    return totals;
  }

  /// Combines what the body has just yielded into the totals; before them, in a reversed scan.
  void accumulate(const Op& op, Totals& totals) {
    const Values& terms = op.body->yields;
    std::size_t first = 0;
    for (const Combiner& combiner : op.combiners) {
      const DType type = terms[first]->type;
      Total& total = totals[first];
      if (combiner.kind == Combiner::Kind::custom) {
        combine_custom(op, combiner, first, totals);
      } else if (combiner.width == 1) {
        total.combine(combiner.kind, type, scalar(terms[first]));
      } else {
        Scalar& index = totals[first + 1].value;
        const Contender winner = winner_of(combiner.kind, type, {total.value, index},
                                           {scalar(terms[first]), scalar(terms[first + 1])});
        total.value = winner.value;
        index = winner.index;
      }
      first += combiner.width;
    }
  }

  void combine_custom(const Op& op, const Combiner& combiner, std::size_t first, Totals& totals) {
    const Block& body = *combiner.body;
    const std::size_t width = combiner.width;
    for (std::size_t at = 0; at < width; ++at) {
      set(body.arguments[op.reversed ? width + at : at], totals[first + at].value);
      set(body.arguments[op.reversed ? at : width + at], scalar(op.body->yields[first + at]));
    }
    run_block(body);
    for (std::size_t at = 0; at < width; ++at) totals[first + at].value = scalar(body.yields[at]);
  }

  void reduce(const Op& op) {
    Totals totals = identities_of(op);
    run_at_each_point(*op.body, [&] { accumulate(op, totals); });
    for (std::size_t at = 0; at < totals.size(); ++at)
      set(op.results[at], totals[at].rounded(op.results[at]->type));
  }

  void scan(const Op& op) {
    for (const Value* result : op.results) allocate(result);
    if (array(op.result()).count() == 0) return;
    const Value* along = op.body->indices[op.number];
    const std::int64_t length = integer(along->range.end);
    const auto scan_line = [&] {
      Totals totals = identities_of(op);
      for (std::int64_t step = 0; step < length; ++step) {
        set(along, {.integer = op.reversed ? length - 1 - step : step});
        run_block(*op.body);
        accumulate(op, totals);
        std::int64_t offset = 0;
        for (const Value* index : op.body->indices)
          offset = offset * integer(index->range.end) + integer(index);
        for (std::size_t at = 0; at < totals.size(); ++at) {
          array(op.results[at]).set(offset, totals[at].rounded(op.results[at]->type));
        }
      }
    };
    for_each_point(op.body->indices, scan_line, 0, along);
  }

  void filter(const Op& op) {
    for (const Value* result : op.results) allocate(result);
    std::int64_t count = 0;
    run_at_each_point(*op.body, [&] {
      if (integer(op.body->yields[0]) != 0)
        array(op.result()).set(count++, scalar(op.body->yields[1]));
    });
    array(op.results[1]).set(0, {.integer = count});
  }

  void scatter(const Op& op) {
    const auto [known, is_new] = reads_its_target_.try_emplace(&op);
    if (is_new) {
      const ir::ValueSet used = used_inside(op);
      known->second =
          std::ranges::any_of(op.operands, [&](const Value* v) { return used.contains(v); });
    }
    std::vector<SharedArray> targets;
    for (const Value* target : op.operands) targets.push_back(cells_[target->id].array);
    Writes writes(op.mode, std::move(targets), known->second);
    release(last_uses_.at(op).on_entry);

    Writes* outer = std::exchange(writes_, &writes);
    run_at_each_point(*op.body, [] {});
    writes_ = outer;
    release(last_uses_.at(op).on_exit);
    targets = writes.finish();
    for (std::size_t at = 0; at < targets.size(); ++at)
      cells_[op.results[at]->id].array = std::move(targets[at]);
  }

  void write(const Op& op) {
    writes_->add({op.number, offset_of(op, writes_->target(op.number)), scalar(op.operands[0])});
  }

  void loop(const Op& op) {
    const Block& body = *op.body;
    Cells carried = share(op.operands);
    release(last_uses_.at(op).on_entry);
    const Value* index = body.indices.empty() ? nullptr : body.indices[0];
    for (std::int64_t at = index != nullptr ? integer(index->range.start) : 0;
         index == nullptr || at < integer(index->range.end); ++at) {
      if (index != nullptr) set(index, {.integer = at});
      assign(body.arguments, std::move(carried));
      if (!run_block(body)) return release_all(body);
      carried = finish_block(body);
    }
    assign(op.results, std::move(carried));
  }

  /// An exit skips the releases that were still to come.
  void release_all(const Block& block) {
    release(block.arguments);
    ir::walk(block, [&](const Op& op) { release(op.results); });
  }

  void print(const Op& op) const {
    std::string line = op.label;
    for (std::size_t at = 1; at < op.operands.size(); ++at) {
      line += fmt::format("{}{}", at == 1 ? "[" : ", ", integer(op.operands[at]));
    }
    const Value* shown = op.operands[0];
    const std::string text = is_float(shown->type) ? fmt::format("{:.{}g}", scalar(shown).real,
                                                                 shown->type == DType::f64 ? 17 : 9)
                                                   : ir::to_string(shown->type, scalar(shown));
    fmt::print("{}{} = {}\n", line, op.operands.size() > 1 ? "]" : "", text);
  }

  const ir::Function& function_;
  const Sizes& sizes_;
  std::vector<SharedArray> arguments_;
  ir::LastUses last_uses_;
  Cells cells_;
  Writes* writes_ = nullptr;
  std::unordered_map<const Op*, bool> reads_its_target_;
};

}  // namespace

std::vector<HostArray> interpret(const ir::Function& function,
                                 const std::vector<HostArray>& arguments, const Sizes& sizes) {
  return Interpreter(function, arguments, sizes).run();
}

}  // namespace heddle
