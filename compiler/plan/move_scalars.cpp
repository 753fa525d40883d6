// The host computes only with parameters, sizes and loop counters: the arguments of launches.
// Every other host-level scalar is computed by a kernel, and stays on the device.

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "ir/rewriter.hpp"
#include "plan/access.hpp"
#include "plan/passes.hpp"
#include "plan/requests.hpp"

namespace heddle::plan {
namespace {

using ir::Block;
using ir::Op;
using ir::OpKind;
using ir::Value;
using ir::Values;

bool is_control(const Op& op) { return op.kind == OpKind::branch || op.kind == OpKind::loop; }

bool launches_kernels(const Op& op) {
  if (is_long(op) || std::ranges::any_of(op.results, &Value::is_array)) return true;
  return is_control(op) && std::ranges::any_of(op.blocks(), [](const Block* block) {
           return std::ranges::any_of(block->ops,
                                      [](const Op* inner) { return launches_kernels(*inner); });
         });
}

/// Whether the host must steer a branch or a loop, because it launches kernels or leaves a loop
/// that does.
bool is_steered_by_host(const Op& op) {
  const auto leaves_it = [&](const Op& inner) {
    return inner.kind == OpKind::exit && !is_within(enclosing(inner, OpKind::loop), op);
  };
  return is_control(op) && (launches_kernels(op) || contains(op, leaves_it));
}

/// Which host-level operations and scalars belong to the device.
class Residence {
 public:
  explicit Residence(const Block& root) {
    for (std::size_t known = SIZE_MAX; known != scalars_.size();) {
      known = scalars_.size();
      mark(root);
    }
  }

  bool on_device(const Value* value) const { return scalars_.contains(value); }
  bool on_device(const Op& op) const { return ops_.contains(&op); }

 private:
  void mark(const Block& block) {
    for (const Op* op : block.ops) {
      if (op->kind == OpKind::exit) {
        flow(op->operands, enclosing(*op, OpKind::loop).results);
      } else if (is_steered_by_host(*op)) {
        mark_steered(*op);
      } else if (std::ranges::none_of(op->results, &Value::is_array) && needs_device(*op)) {
        ops_.insert(op);
        scalars_.insert(op->results.begin(), op->results.end());
      }
    }
  }

  void mark_steered(const Op& op) {
    if (op.kind == OpKind::loop) {
      flow(op.operands, op.results);
      flow(op.results, op.body->arguments);
    }
    for (const Block* inner : op.blocks()) {
      mark(*inner);
      flow(inner->yields, op.results);
    }
  }

  bool needs_device(const Op& op) const {
    return uses_any(op, scalars_) || contains(op, [](const Op& inner) {
             return inner.kind == OpKind::read || inner.kind == OpKind::sample ||
                    inner.kind == OpKind::reduce || inner.kind == OpKind::loop ||
                    inner.kind == OpKind::print || inner.kind == OpKind::external;
           });
  }

  void flow(const Values& from, const Values& to) {
    for (std::size_t at = 0; at < from.size(); ++at) {
      if (on_device(from[at])) scalars_.insert(to[at]);
    }
  }

  ir::ValueSet scalars_;
  ir::OpSet ops_;
};

class ScalarMover : public ir::Rewriter {
 public:
  ScalarMover(const ir::Function& function, const Context& context)
      : Rewriter(function), context_(context), residence_(function.body()) {}

 private:
  Values rewrite_block(const Block& block) override {
    if (build().is_per_element()) return Rewriter::rewrite_block(block);
    std::vector<const Op*> pending;
    for (const Op* op : block.ops) {
      if (residence_.on_device(*op)) {
        pending.push_back(op);
        const bool is_full = is_long(*op) && std::ranges::count_if(pending, [](const Op* one) {
                                               return is_long(*one);
                                             }) == kMostReductions;
        // A value with a `launch` line must be the result of its kernel.
        if (is_full || !launch_request_of(op->results).empty()) launch(std::exchange(pending, {}));
        continue;
      }
      const bool is_host_scalar = op->kind != OpKind::exit && op->body == nullptr;
      if (!is_host_scalar) launch(std::exchange(pending, {}));
      visit(*op);
      for (const Value* result : op->results) {
        if (residence_.on_device(result)) stored_[result] = mapped(result);
      }
    }
    launch(pending);
    if (block.parent != nullptr) return pass_on(block.yields, block.parent->results);
    Values results;
    for (const Value* result : block.yields)
      results.push_back(result->is_array ? mapped(result) : as_array(result));
    return results;
  }

  /// One kernel of one element for a run of scalar operations.
  void launch(const std::vector<const Op*>& ops) {
    if (ops.empty()) return;
    Values results;
    const Location outer = std::exchange(build().location, ops.back()->location);
    const Values arrays = build().generate(build().block({}, {}, [&](const Values&) {
      for (const Op* op : ops) {
        load_uses(*op, results);
        visit(*op);
        results.insert(results.end(), op->results.begin(), op->results.end());
      }
      return mapped(results);
    }));
    build().location = outer;
    map(results, arrays);
    for (std::size_t at = 0; at < results.size(); ++at) stored_[results[at]] = arrays[at];
  }

  /// Reads, in the open block, the device's scalars that `op` uses.
  void load_uses(const Op& op, const Values& computed_here = {}) {
    load(free_values(op), computed_here);
  }

  void load(const Values& values, const Values& computed_here = {}) {
    for (const Value* value : values) {
      if (!residence_.on_device(value) || std::ranges::count(computed_here, value) > 0) continue;
      map(value, build().read(stored_.at(value), {}));
    }
  }

  Value* as_array(const Value* scalar) {
    if (residence_.on_device(scalar)) return stored_.at(scalar);
    Value* array = build().generate(
        build().block({}, {}, [&](const Values&) { return Values{mapped(scalar)}; }))[0];
    array->name = scalar->name;
    array->directives = scalar->directives;
    return array;
  }

  /// The values that flow into the results of a branch or a loop, each where its result lives.
  Values pass_on(const Values& values, const Values& results) {
    Values passed;
    for (std::size_t at = 0; at < values.size(); ++at) {
      passed.push_back(residence_.on_device(results[at]) ? as_array(values[at])
                                                         : mapped(values[at]));
    }
    return passed;
  }

  Values rewrite(const Op& op) override {
    if (build().is_per_element()) return copy(op);
    if (op.kind == OpKind::exit) {
      build().exit(pass_on(op.operands, enclosing(op, OpKind::loop).results));
      return {};
    }
    if (op.kind == OpKind::loop) return rewrite_loop(op);
    if (is_parallel(op)) return rewrite_kernel(op);
    load(op.operands);
    return copy(op);
  }

  Values rewrite_loop(const Op& op) {
    const Values initial = pass_on(op.operands, op.results);
    for (const ir::Range& range : ranges_of(*op.body)) load({range.start, range.end});
    build().open_loop();
    add_indices(*op.body);
    for (std::size_t at = 0; at < initial.size(); ++at) {
      const Value* argument = op.body->arguments[at];
      map(argument, stored_[argument] = build().add_argument(*initial[at]));
    }
    return build().loop(build().close_block(rewrite_block(*op.body)), initial);
  }

  Values rewrite_kernel(const Op& op) {
    const auto has_device_bounds = [&](const Value* index) {
      return residence_.on_device(index->range.start) || residence_.on_device(index->range.end);
    };
    build().open_block();
    Values yields;
    if (std::ranges::any_of(op.body->indices, has_device_bounds)) {
      share_among_workers(op);
    } else {
      add_indices(*op.body);
      load_uses(op);
      yields = rewrite_block(*op.body);
    }
    Block* body = build().close_block(yields);
    return op.kind == OpKind::generate ? build().generate(body)
                                       : build().scatter(body, mapped(op.operands), op.mode);
  }

  /// The host cannot size this scatter's launch without waiting, so a fixed number of threads
  /// stride over its points.
  void share_among_workers(const Op& op) {
    Value* workers = build().integer(static_cast<std::int64_t>(context_.busy_threads()));
    Value* worker = build().add_index(build().up_to(workers), "worker");
    load_uses(op);
    const std::vector<ir::Range> box = mapped_ranges(op.body->indices);
    Value* turns = build().ceil_div(
        build().max(build().sub(point_count(box), worker), build().integer(0)), workers);
    build().open_loop();
    Value* turn = build().add_index(build().up_to(turns), "turn");
    inline_block(*op.body, point_at(box, build().add(build().mul(turn, workers), worker)));
    build().loop(build().close_block({}), {});
  }

  const Context& context_;
  Residence residence_;
  std::unordered_map<const Value*, Value*> stored_;
};

}  // namespace

ir::Function move_scalars_to_device(const ir::Function& function, const Context& context) {
  return ScalarMover(function, context).run("moving scalars to the device");
}

}  // namespace heddle::plan
