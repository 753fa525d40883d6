// Chooses each kernel's mapping, and rewrites the reductions whose terms go into parts: across
// blocks, through a kernel of their own, or within a thread, to keep a long float sum accurate.

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <span>
#include <utility>

#include "ir/rewriter.hpp"
#include "plan/access.hpp"
#include "plan/contraction.hpp"
#include "plan/mapping.hpp"
#include "plan/scans.hpp"
#include "plan/stream_layout.hpp"

namespace heddle::plan {
namespace {

using ir::Block;
using ir::Op;
using ir::OpKind;
using ir::Value;
using ir::Values;

constexpr std::int64_t kTermsInAPart = 4096;

bool has_float_sum(const Op& op) {
  std::size_t first = 0;
  for (const ir::Combiner& combiner : op.combiners) {
    if (combiner.kind == ir::Combiner::Kind::sum && is_float(op.results[first]->type)) return true;
    first += combiner.width;
  }
  return false;
}

bool is_long_float_sum(const Op& op) {
  if (op.kind != OpKind::reduce) return false;
  double terms = 1;
  for (const Value* index : op.body->indices) terms *= static_cast<double>(longest(index->range));
  return has_float_sum(op) && terms > kLongestSingleTotal;
}

/// Threads share a float sum's terms, but each may still have too many for one total.
void keep_subtotals_if_long(const Op& sum, const Value* index, Spread& spread) {
  constexpr std::uint64_t kTermsOfAThread = 1024;
  const ir::Wide sharers = ir::Wide{spread.threads} * std::max<std::int64_t>(spread.grid, 1);
  if (has_float_sum(sum) && longest(index->range) / sharers > kTermsInAPart)
    spread.subtotal = static_cast<std::int64_t>(std::bit_ceil(kTermsOfAThread * spread.threads));
}

class KernelMapper : public ir::Rewriter {
 public:
  KernelMapper(const ir::Function& function, const Context& context)
      : Rewriter(function), context_(context), estimates_(function, context.specialization) {
    ir::walk(function.body(), [&](const Op& op) {
      const LaunchRequest request =
          op.kind == OpKind::scatter ? launch_request_of(op.results) : LaunchRequest{};
      if (!request.empty() && suits(request, op)) suited_.push_back(request);
    });
  }

  std::map<const Op*, Mapping> mappings;

 private:
  Values rewrite(const Op& op) override {
    if (!build().is_per_element())
      return op.kind == OpKind::scatter ? rewrite_kernel(op) : copy(op);
    const bool is_collective = std::ranges::count(collectives_, &op) > 0;
    const bool may_keep_one_total =
        is_collective && (mapping_.lanes.threads > 1 ||
                          mapping_.strategy == Strategy::contraction || op.uses_tensor_cores);
    const auto parts = partials_.find(&op);
    const Values results = parts != partials_.end() ? finish(op, parts->second)
                           : is_long_float_sum(op) && !may_keep_one_total ? sum_in_parts(op, 0)
                                                                          : copy(op);
    if (is_collective) new_collectives_.push_back(build().last_op());
    return results;
  }

  /// Records the mapping of the kernel that was just built.
  Mapping& record(const Block* body, Mapping::Step step) {
    Mapping& mapping = mappings[body->parent] = mapping_;
    mapping.step = step;
    mapping.collectives = std::exchange(new_collectives_, {});
    mapping.parts = std::exchange(mapping.lanes.grid, 0);
    if (step == Mapping::Step::join) mapping.lanes.subtotal = 0;
    return mapping;
  }

  Values rewrite_kernel(const Op& op) {
    // A variable's line is for those of its kernels that have the indices which it speaks of.
    LaunchRequest request = launch_request_of(op.results);
    if (!suits(request, op) && std::ranges::count(suited_, request) > 0) request.clear();
    kernel_ = &op;
    collectives_ = collectives_of(op, request);
    if (stream_loop(op) != nullptr) {
      mapping_ = map_stream(op, request, estimates_, context_);
    } else {
      mapping_ = choose_mapping(op, collectives_, estimates_, context_);
      apply_request(request, op, collectives_, mapping_);
    }
    if (fold_of(op) != nullptr) settle_fold();
    for (const Op* reduction : collectives_) {
      if (mapping_.lanes.threads > 1 && mapping_.strategy != Strategy::contraction)
        keep_subtotals_if_long(*reduction, reduction->body->indices[0], mapping_.lanes);
    }

    if (fold_of(op) != nullptr && mapping_.axes.back().grid > 1) return join_fold(fold_parts());
    if (mapping_.lanes.grid > 1) {
      check_can_split();
      for (const Op* reduction : collectives_) {
        if (!reduction->results.empty()) partials_[reduction] = reduce_parts(*reduction);
      }
    }

    if (scan_axis(op)) settle_scan(op, mapping_);
    Value* scratch = mapping_.looks_back ? clear_records() : nullptr;
    if (mapping_.strategy == Strategy::tensor_cores) scratch = room_for_tensor_maps();
    Block* body = copy_block(*op.body);
    const Values results = build().scatter(body, mapped(op.operands), op.mode);
    body->parent->scratch = scratch;
    record(body, mapping_.lanes.grid > 1 ? Mapping::Step::join : Mapping::Step::whole);
    return results;
  }

  /// A kernel that clears the records through which the tiles of a scan pass on their totals.
  Value* clear_records() {
    Values shape;
    std::vector<ir::Range> box;
    for (const Value* index : kernel_->body->indices) {
      Value* tile = build().integer(mapping_.axes[shape.size()].tile());
      Value* tiles = build().ceil_div(mapped(index->range.end), tile);
      shape.push_back(shape.size() == scan_axis(*kernel_) ? tiles : build().mul(tiles, tile));
    }
    shape.push_back(build().integer(record_words(*kernel_)));
    for (Value* extent : shape) box.push_back(build().up_to(extent));
    Value* target = build().undefined(DType::u64, shape);
    Block* body = build().block({build().up_to(point_count(box))}, {"word"}, [&](const Values& at) {
      build().write(0, point_at(box, at[0]), build().zero(DType::u64));
      return Values{};
    });
    Value* records = build().scatter(body, {target}, ir::WriteMode::update)[0];
    records->name = "tile_records";
    mappings[body->parent] = {.axes = {{.threads = 8 * kWarp}}};
    return records;
  }

  /// Each block describes both operands to the copy engine, in 128 bytes each.
  Value* room_for_tensor_maps() {
    constexpr std::int64_t kWordsOfABlock = 32;
    const std::int64_t blocks = std::int64_t{kMostProductBlocks} * context_.target.multiprocessors;
    Value* maps = build().undefined(DType::u64, {build().integer(blocks * kWordsOfABlock)});
    maps->name = "tensor_maps";
    return maps;
  }

  void settle_fold() {
    Spread& columns = mapping_.axes.back();
    if (mapping_.lanes.grid > 1) {
      refuse(*mapping_.scheduled_at,
             fmt::format("the sums inside the reduction over '{}' cannot be split over blocks",
                         kernel_->body->indices.back()->name),
             "drop their index from 'grid'");
    }
    // The planner's own split gives way to a launch that has no room for it.
    const bool is_asked_for = launch_request_of(kernel_->results).contains(ir::LaunchOption::grid);
    if (columns.grid > 1 && is_asked_for) check_can_split();
    if (columns.grid == 0 || !can_split(*kernel_, mapping_)) columns.grid = 1;
    keep_subtotals_if_long(*fold_of(*kernel_), kernel_->body->indices.back(), columns);
  }

  /// The kernel's rows, and then a part.
  Values row_and_part(Value* part) {
    const Values& indices = kernel_->body->indices;
    Values subscripts = mapped(ir::part_of(indices, 0, indices.size() - 1));
    subscripts.push_back(part);
    return subscripts;
  }

  /// A kernel with one more axis, which folds each part of the columns.
  Values fold_parts() {
    const Op& fold = *fold_of(*kernel_);
    const std::int64_t parts = std::exchange(mapping_.axes.back().grid, 1);
    Values shape;
    for (const Value* index : kernel_->body->indices) shape.push_back(mapped(index->range.end));
    shape.back() = build().integer(parts);
    Values targets;
    for (const Value* total : fold.results)
      targets.push_back(build().undefined(total->type, shape));
    Value* scratch = mapping_.strategy == Strategy::tensor_cores ? room_for_tensor_maps() : nullptr;

    build().open_block();
    Value* part = add_axes_with_part(shape.back());
    visit_only(*kernel_->body, ir::slice(fold.results, *kernel_->body));
    for (std::size_t at = 0; at < targets.size(); ++at)
      build().write(static_cast<int>(at), row_and_part(part), mapped(fold.results[at]));
    Block* body = build().close_block({});
    const Values partials = build().scatter(body, targets, ir::WriteMode::update);
    body->parent->scratch = scratch;
    name_partials(partials, fold);
    Mapping& mapping = record(body, Mapping::Step::parts);
    mapping.parts = parts;
    if (mapping.axes.size() < kGridDimensions) mapping.axes.insert(mapping.axes.begin(), Spread{});
    return partials;
  }

  /// A kernel over the rows alone, in which a warp combines a row's parts.
  Values join_fold(const Values& partials) {
    const Op& fold = *fold_of(*kernel_);
    const Values& indices = kernel_->body->indices;
    build().open_block();
    for (const Value* index : std::span(indices).first(indices.size() - 1))
      map(index, build().add_index(mapped(index->range), index->name));
    const auto read_parts = [&](const Values& at) {
      Values terms;
      for (Value* partial : partials) terms.push_back(build().read(partial, row_and_part(at[0])));
      return terms;
    };
    const Values totals =
        reduce_over(fold, build().up_to(partials[0]->shape.back()), read_parts, "part");
    map(fold.results, totals);
    new_collectives_ = {totals[0]->op};
    visit_only(*kernel_->body, work_after(fold));
    Block* body = build().close_block({});
    const Values results = build().scatter(body, mapped(kernel_->operands), kernel_->mode);

    mapping_ = {.strategy = Strategy::row_reduction,
                .axes = std::vector<Spread>(indices.size() - 1),
                .lanes = {.threads = kWarp},
                .lanes_first = true};
    mapping_.axes.back().threads = 4;
    record(body, Mapping::Step::join);
    return results;
  }

  /// The writes of a kernel that folds, and all that they need but the totals.
  ir::OpSet work_after(const Op& fold) const {
    ir::OpSet work;
    Values uses;
    for (const Op* op : kernel_->body->ops) {
      if (op->kind != OpKind::write) continue;
      work.insert(op);
      std::ranges::copy(op->operands, std::back_inserter(uses));
    }
    work.merge(
        ir::slice(uses, *kernel_->body, [&](const Value* value) { return value->op == &fold; }));
    return work;
  }

  void check_can_split() const {
    if (can_split(*kernel_, mapping_)) return;
    refuse(*mapping_.scheduled_at,
           "a reduction splits over blocks only if its kernel's ranges are made of sizes, and the "
           "first of 3 axes has a block for each value",
           "drop the reduction's index from 'grid'");
  }

  /// The parts lie next to each other if the threads that will join them do.
  Values partial_subscripts(Value* part) {
    Values subscripts;
    for (const Value* index : kernel_->body->indices)
      subscripts.push_back(build().sub(mapped(index), mapped(index->range.start)));
    subscripts.insert(mapping_.lanes_first ? subscripts.end() : subscripts.begin(), part);
    return subscripts;
  }

  /// Fewer than the plan allows, where a symbolic length turns out to be short.
  Value* count_parts(const Op& reduction) {
    Value* most = build().integer(mapping_.lanes.grid);
    const ir::Range& range = reduction.body->indices[0]->range;
    if (trip_count(range) || !range.start->is_size_expression || !range.end->is_size_expression)
      return most;
    Value* parts = build().min(
        build().ceil_div(build().length_of(mapped(range)), build().integer(mapping_.lanes.tile())),
        most);
    parts = build().max(parts, build().integer(1));
    ir::suggest_name(parts, "parts");
    return parts;
  }

  /// A kernel with one more axis, which reduces each part of the terms.
  Values reduce_parts(const Op& reduction) {
    Value* parts = count_parts(reduction);
    Values shape;
    for (const ir::Range& range : mapped_ranges(kernel_->body->indices))
      shape.push_back(build().length_of(range));
    shape.insert(mapping_.lanes_first ? shape.end() : shape.begin(), parts);
    Values targets;
    for (const Value* result : reduction.results)
      targets.push_back(build().undefined(result->type, shape));

    build().open_block();
    Value* part = add_axes_with_part(parts);
    visit_only(*kernel_->body, ir::slice(free_values(reduction), *kernel_->body));
    const ir::Range whole = mapped(reduction.body->indices[0]->range);
    const ir::Range own_terms = mapping_.strategy == Strategy::contraction
                                    ? even_share_of(whole, part, parts)
                                    : rounded_share_of(whole, part, parts);
    ir::suggest_name(own_terms.start, "part_start");
    ir::suggest_name(own_terms.end, "part_end");
    const Values totals = reduce_over(
        reduction, own_terms, [&](const Values& at) { return inline_block(*reduction.body, at); });
    for (std::size_t at = 0; at < totals.size(); ++at)
      build().write(static_cast<int>(at), partial_subscripts(part), totals[at]);
    Block* body = build().close_block({});

    const Values partials = build().scatter(body, targets, ir::WriteMode::update);
    name_partials(partials, reduction);
    new_collectives_.push_back(totals[0]->op);
    std::vector<Spread>& axes = record(body, Mapping::Step::parts).axes;
    if (axes.size() < kGridDimensions) axes.insert(axes.begin(), Spread{});
    return partials;
  }

  /// Parts of one length, so the last ones may be short or empty. Where memory sets the pace, idle
  /// blocks cost nothing, and this is slightly faster than even shares.
  ir::Range rounded_share_of(const ir::Range& whole, Value* part, Value* parts) {
    Value* step = build().integer(mapping_.lanes.tile());
    Value* length =
        build().mul(build().ceil_div(build().length_of(whole), build().mul(parts, step)), step);
    ir::suggest_name(length, "part_length");
    return slice_of(whole, part, length);
  }

  /// Parts that differ by one step at most. Where arithmetic sets the pace, idle blocks cost time.
  ir::Range even_share_of(const ir::Range& whole, Value* part, Value* parts) {
    Value* step = build().integer(mapping_.lanes.tile());
    Value* steps = build().ceil_div(build().length_of(whole), step);
    Value* steps_each = build().div(steps, parts);
    Value* longer_parts = build().mod(steps, parts);
    ir::suggest_name(steps_each, "steps_each");
    ir::suggest_name(longer_parts, "longer_parts");
    const auto start_of = [&](Value* number) {
      Value* steps_before =
          build().add(build().mul(number, steps_each), build().min(number, longer_parts));
      return build().add(whole.start, build().mul(steps_before, step));
    };
    Value* start = start_of(part);
    return {start, build().min(start_of(build().add(part, build().integer(1))), whole.end)};
  }

  void name_partials(const Values& partials, const Op& reduction) const {
    for (std::size_t at = 0; at < partials.size(); ++at) {
      const Value* total = reduction.results[at];
      const bool is_nameless = total->name.empty() && !kernel_->results.empty();
      partials[at]->name = name_of(is_nameless ? kernel_->result() : total) + "_parts";
    }
  }

  /// Gives the part's number. With three axes, it shares the first.
  Value* add_axes_with_part(Value* parts) {
    const Values& indices = kernel_->body->indices;
    if (indices.size() < kGridDimensions) {
      Value* part = build().add_index(build().up_to(parts), "part");
      add_indices(*kernel_->body);
      return part;
    }
    const std::vector<ir::Range> box = {build().up_to(parts), mapped(indices[0]->range)};
    Value* both = build().add_index(build().up_to(point_count(box)), "part_" + indices[0]->name);
    for (const Value* index : std::span(indices).subspan(1))
      map(index, build().add_index(mapped(index->range), index->name));
    const Values point = point_at(box, both);
    map(indices[0], point[1]);
    return point[0];
  }

  ir::Range slice_of(const ir::Range& whole, Value* number, Value* length) {
    Value* start = build().add(whole.start, build().mul(number, length));
    return {start, build().min(build().add(start, length), whole.end)};
  }

  Values reduce_over(const Op& reduction, const ir::Range& range, const ir::Builder::Body& terms,
                     const std::string& name = "") {
    Block* body =
        build().block({range}, {name.empty() ? reduction.body->indices.back()->name : name}, terms);
    return build().reduce(body, copy_combiners(reduction), mapped(reduction.operands));
  }

  Values finish(const Op& reduction, const Values& partials) {
    return reduce_over(
        reduction,
        build().up_to(partials[0]->shape[mapping_.lanes_first ? partials[0]->rank() - 1 : 0]),
        [&](const Values& at) {
          Values terms;
          for (Value* partial : partials)
            terms.push_back(build().read(partial, partial_subscripts(at[0])));
          return terms;
        });
  }

  /// One total for each index from `axis` on, and for each stretch of a long one.
  Values sum_in_parts(const Op& reduction, std::size_t axis) {
    if (axis == reduction.body->indices.size()) return rewrite_block(*reduction.body);
    const Value* index = reduction.body->indices[axis];
    const auto terms = [&](const Values& at) {
      map(index, at[0]);
      return sum_in_parts(reduction, axis + 1);
    };
    const ir::Range whole = mapped(index->range);
    if (longest(whole) <= kLongestSingleTotal)
      return reduce_over(reduction, whole, terms, index->name);
    Value* length = build().integer(kTermsInAPart);
    const auto stretch = [&](const Values& at) {
      return reduce_over(reduction, slice_of(whole, at[0], length), terms, index->name);
    };
    return reduce_over(reduction, build().up_to(build().ceil_div(build().length_of(whole), length)),
                       stretch, "stretch");
  }

  const Context& context_;
  Estimates estimates_;
  const Op* kernel_ = nullptr;
  std::vector<const Op*> collectives_;
  std::vector<const Op*> new_collectives_;
  std::vector<LaunchRequest> suited_;
  Mapping mapping_;
  std::map<const Op*, Values> partials_;
};

}  // namespace

MappedKernels map_kernels(const ir::Function& function, const Context& context) {
  KernelMapper mapper(function, context);
  ir::Function mapped = mapper.run("mapping kernels");
  return {std::move(mapped), std::move(mapper.mappings)};
}

}  // namespace heddle::plan
