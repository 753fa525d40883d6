// Marks what the results and effects need, then sweeps the rest away in place.

#include <algorithm>
#include <map>

#include "ir/rewriter.hpp"

namespace heddle::ir {
namespace {

std::size_t position_of(const Values& values, const Value* value) {
  return std::ranges::find(values, value) - values.begin();
}

template <class T>
void keep_marked(std::vector<T>& items, const std::vector<bool>& marks) {
  std::vector<T> kept;
  for (std::size_t at = 0; at < items.size(); ++at) {
    if (marks[at]) kept.push_back(items[at]);
  }
  items = kept;
}

class Liveness {
 public:
  explicit Liveness(const Function& function) : is_live_(function.value_count()) {
    walk(function.body(), [&](const Op& op) {
      if (op.kind == OpKind::exit) jumps_[&enclosing(op, OpKind::loop)].push_back(&op);
      if (op.kind == OpKind::write) jumps_[&enclosing(op, OpKind::scatter)].push_back(&op);
    });
    walk(function.body(), [&](const Op& op) {
      const bool is_interface = op.kind == OpKind::size || op.kind == OpKind::parameter;
      if (is_interface) need(op.result());
      if (op.kind == OpKind::print || op.kind == OpKind::assertion) need(op);
    });
    need(function.body().yields);
    while (!pending_.empty()) {
      const Value* value = pending_.back();
      pending_.pop_back();
      trace(value);
    }
  }

  void sweep(Block& block) {
    std::erase_if(block.ops, [&](const Op* op) { return !live_ops_.contains(op); });
    for (Op* op : block.ops) {
      if (op->kind == OpKind::exit)
        keep_marked(op->operands, marks_.at(&enclosing(*op, OpKind::loop)));
      if (op->kind == OpKind::write) {
        const std::vector<bool>& marks = marks_.at(&enclosing(*op, OpKind::scatter));
        op->number = static_cast<int>(std::count(marks.begin(), marks.begin() + op->number, true));
      }
      if (op->body == nullptr) continue;
      if (op->kind != OpKind::filter) drop_dead_results(*op);
      for (Block* inner : op->blocks()) sweep(*inner);
    }
  }

 private:
  void need(const Value* value) {
    if (is_live_[value->id]) return;
    is_live_[value->id] = true;
    pending_.push_back(value);
  }

  void need(const Values& values) {
    for (const Value* value : values) need(value);
  }

  /// The operation must run, whichever of its results matter.
  void need(const Op& op) {
    if (!live_ops_.insert(&op).second) return;
    if (const Op* around = op.parent->parent) {
      need(*around);
      if (op.parent != around->body && op.parent != around->otherwise) need(around->results);
    }
    if (op.body == nullptr || op.kind == OpKind::branch) {
      if (op.kind != OpKind::exit) need(op.operands);
      if (op.guard != nullptr) need(op.guard);
      return;
    }
    for (const Range& range : ranges_of(*op.body)) need({range.start, range.end});
    if (op.scratch != nullptr) need(op.scratch);
    if (op.kind == OpKind::filter) need(op.body->yields);
    if (op.kind == OpKind::filter) need(op.results);
    if (op.kind != OpKind::loop) return;
    for (const Op* exit : jumps_[&op]) need(*exit);
  }

  void trace(const Value* value) {
    need(value->shape);
    if (value->op != nullptr) {
      need(*value->op);
      if (value->op->body != nullptr)
        trace_result(*value->op, position_of(value->op->results, value));
    } else if (value->block != nullptr && !value->is_index()) {
      const Op& owner = *value->block->parent;
      if (owner.kind == OpKind::loop)
        need(owner.results[position_of(owner.body->arguments, value)]);
    }
  }

  void trace_result(const Op& op, std::size_t at) {
    if (op.kind != OpKind::scatter) need(op.body->yields[at]);
    if (op.kind == OpKind::branch) {
      need(op.otherwise->yields[at]);
    } else if (!op.operands.empty()) {
      need(op.operands[at]);
    }
    for (const Op* jump : jumps_[&op]) {
      if (jump->kind == OpKind::exit) need(jump->operands[at]);
      if (jump->kind == OpKind::write && jump->number == static_cast<int>(at)) need(*jump);
    }
    std::size_t first = 0;
    for (const Combiner& combiner : op.combiners) {
      if (at < first + combiner.width) {
        need(part_of(op.results, first, combiner.width));
        if (combiner.body != nullptr) need(combiner.body->yields);
        break;
      }
      first += combiner.width;
    }
  }

  void drop_dead_results(Op& op) {
    std::vector<bool>& marks = marks_[&op];
    for (const Value* result : op.results) marks.push_back(is_live_[result->id]);
    std::size_t first = 0;
    std::vector<bool> live_combiners;
    for (const Combiner& combiner : op.combiners) {
      live_combiners.push_back(marks[first]);
      first += combiner.width;
    }
    keep_marked(op.combiners, live_combiners);
    keep_marked(op.results, marks);
    keep_marked(op.body->arguments, marks);
    keep_marked(op.body->yields, marks);
    keep_marked(op.kind == OpKind::branch ? op.otherwise->yields : op.operands, marks);
  }

  std::vector<bool> is_live_;
  OpSet live_ops_;
  std::vector<const Value*> pending_;
  /// The exits of each loop, and the writes of each scatter.
  std::map<const Op*, std::vector<const Op*>> jumps_;
  /// Which of each operation's original results survive.
  std::map<const Op*, std::vector<bool>> marks_;
};

}  // namespace

void remove_dead_code(Function& function) { Liveness(function).sweep(function.body()); }

}  // namespace heddle::ir
