#include <algorithm>

#include "heddle/error.hpp"
#include "heddle/texture.hpp"
#include "ir/rewriter.hpp"
#include "plan/passes.hpp"
#include "plan/requests.hpp"
#include "support/diagnostics.hpp"

namespace heddle::plan {
namespace {

using ir::Op;
using ir::OpKind;
using ir::Space;
using ir::Value;
using ir::Values;

void check_combination(const Placement& placement) {
  const auto refuse_pair = [&](Space a, Space b) {
    if (!placement.has(a) || !placement.has(b)) return;
    refuse(placement.directive->location,
           fmt::format("'{}' cannot be both '{}' and '{}'", placement.directive->subject,
                       name_of(a), name_of(b)),
           "keep one of them");
  };
  refuse_pair(Space::shared, Space::registers);
  for (const Space space : placement.spaces) {
    if (space != Space::inlined) refuse_pair(Space::inlined, space);
  }
  for (const Space texture : {Space::texture, Space::filtered_texture}) {
    refuse_pair(Space::constant, texture);
    refuse_pair(Space::global, texture);
  }
  refuse_pair(Space::constant, Space::global);
  refuse_pair(Space::filtered_texture, Space::shared);
  refuse_pair(Space::filtered_texture, Space::registers);
}

/// With its fixed extents; the symbolic ones are checked when the texture is bound.
void check_texture_fits(const Value* array, const Placement& placement,
                        const DeviceLimits& target) {
  TextureRequest request{
      .type = array->type,
      .rank = array->rank(),
      .filter = placement.has(Space::filtered_texture) ? Filter::clamp : Filter::none};
  for (int axis = 0; axis < std::min(array->rank(), 3); ++axis) {
    request.pitch = request.extents[axis] =
        static_cast<std::int64_t>(std::max<ir::Wide>(array->shape[axis]->interval.least, 1));
  }
  try {
    check_texture(request, target.textures);
  } catch (const Error& reason) {
    refuse(placement.directive->location,
           fmt::format("'{}' cannot be a texture: {}", placement.directive->subject, reason.what()),
           "place it 'global'");
  }
}

class Specializer : public ir::Rewriter {
 public:
  Specializer(const ir::Function& function, const Context& context)
      : Rewriter(function), context_(context) {
    ir::walk(function.body(), [&](const Op& op) {
      if (op.kind == OpKind::sample) sampled_.insert(op.operands[0]);
    });
  }

 private:
  Values rewrite(const Op& op) override {
    if (op.kind == OpKind::size) {
      const ir::Interval& interval = context_.specialization.sizes[op.number].interval;
      if (interval.is_constant())
        return {build().integer(static_cast<std::int64_t>(interval.least))};
      return {build().size(op.number, interval)};
    }
    if (op.kind == OpKind::sample) return {rewrite_sample(op)};
    const Values results = copy(op);
    for (std::size_t at = 0; at < results.size(); ++at) check_schedule(op.results[at], results[at]);
    return results;
  }

  Values rewrite_block(const ir::Block& block) override {
    const Values yields = Rewriter::rewrite_block(block);
    // An array of one element's own is in registers already, and later passes must not stage it.
    for (const Op* op : block.ops) {
      for (const Value* result : op->results) {
        if (result->is_array && build().is_per_element()) mapped(result)->directives.clear();
      }
    }
    return yields;
  }

  Value* rewrite_sample(const Op& op) {
    const Values operands = mapped(op.operands);
    Value* array = operands[0];
    if (!placement_of(op.operands[0]).has(Space::filtered_texture)) return operands[1];
    Values positions;
    for (Value* position : Values(operands.begin() + 2, operands.end()))
      positions.push_back(build().cast(position, DType::f32));
    Value* has_elements = build().boolean(true);
    for (Value* extent : array->shape)
      has_elements = build().both(has_elements, build().less(build().integer(0), extent));

    const auto filtered = [&] {
      return Values{build().sample(array, build().zero(DType::f32), positions, op.label)};
    };
    return build().branch(has_elements, filtered,
                          [&] { return Values{on_empty_array(op, positions)}; })[0];
  }

  /// Only the `zero` border gives a value there.
  Value* on_empty_array(const Op& sample, const Values& positions) {
    if (sample.label != "zero") {
      const std::string message = fmt::format("'{}' is empty, so '.{}' has no element to give",
                                              name_of(sample.operands[0]), sample.label);
      build().assertion(build().boolean(false), build().add_site({sample.location, {message}}));
    }
    Value* zero_or_nan = build().zero(DType::f32);
    for (Value* position : positions) zero_or_nan = build().mul(zero_or_nan, position);
    return zero_or_nan;
  }

  void check_schedule(const Value* old, const Value* fresh) {
    const Placement placement = placement_of(old);
    const LaunchRequest launch = launch_request_of(old);
    const bool is_input = old->op->kind == OpKind::parameter;
    if (!launch.empty() && build().is_per_element()) {
      refuse(launch.begin()->second.location,
             fmt::format("no kernel of its own writes '{}'", name_of(old)),
             "name the array whose statement holds it, or reads it");
    }
    if (placement.directive == nullptr) return;

    const Location location = placement.directive->location;
    const std::string& name = placement.directive->subject;
    check_combination(placement);
    if (build().is_per_element() && placement.spaces != std::set{Space::registers}) {
      refuse(location,
             fmt::format("each element has its own '{}', so it can only be in registers", name),
             "define it outside, with one more axis");
    }
    if (placement.is_texture()) check_texture_fits(fresh, placement, context_.target);
    if (placement.has(Space::filtered_texture) && !sampled_.contains(old)) {
      refuse(
          location,
          fmt::format("no 'sample' reads the whole of '{}', so there is nothing to filter", name),
          "place it 'texture'");
    }
    if (placement.has(Space::inlined) && (old->op->kind != OpKind::generate || !launch.empty())) {
      refuse(location,
             fmt::format("'{}' cannot be recomputed at each use: {}", name,
                         !launch.empty() ? "it has a 'launch' line"
                         : is_input      ? "it is a parameter"
                                         : "it is not defined element by element"),
             "place it 'global'");
    }
  }

  const Context& context_;
  ir::ValueSet sampled_;
};

/// Only a parameter or a result has a copy on the host.
void check_pinned(const ir::Function& function) {
  std::map<const ir::Directive*, bool> has_host_copy;
  ir::walk(function.body(), [&](const Op& op) {
    for (const Value* value : op.results) {
      const Placement placement = placement_of(value);
      if (!placement.has(Space::pinned)) continue;
      has_host_copy[placement.directive] |=
          op.kind == OpKind::parameter || std::ranges::count(function.body().yields, value) > 0;
    }
  });
  for (const auto& line : function.directives) {
    const auto found = has_host_copy.find(line.get());
    if (found == has_host_copy.end() || found->second) continue;
    refuse(line->location,
           fmt::format("'{}' never leaves the GPU, so it has no host copy to pin", line->subject),
           "'pinned' is for parameters and results");
  }
}

}  // namespace

ir::Function specialize(const ir::Function& function, const Context& context) {
  check_pinned(function);
  return Specializer(function, context).run("specialization");
}

}  // namespace heddle::plan
