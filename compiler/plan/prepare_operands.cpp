// Gives the operands of contractions the form that their main loops want. For tensor cores, a
// factor that is computed, transposed or misaligned is stored first. For the others, a read whose
// subscripts bound no box becomes a stage of its own, over the terms and the rows or columns.

#include <algorithm>

#include "ir/rewriter.hpp"
#include "plan/access.hpp"
#include "plan/contraction.hpp"
#include "plan/mapping.hpp"
#include "plan/scans.hpp"

namespace heddle::plan {
namespace {

using ir::Op;
using ir::OpKind;
using ir::Value;
using ir::Values;

bool is_whole_extent(const Value* index) {
  return index->range.start->is(0) && index->range.end->is_size_expression;
}

class OperandPreparer : public ir::Rewriter {
 public:
  OperandPreparer(const ir::Function& function, const Context& context)
      : Rewriter(function), context_(context), estimates_(function, context.specialization) {}

 private:
  Values rewrite(const Op& op) override {
    if (const auto found = stand_ins_.find(&op); found != stand_ins_.end())
      return {build().read(found->second.array, mapped(found->second.indices))};
    if (build().is_per_element() || op.kind != OpKind::scatter || !can_prepare(op)) return copy(op);
    const std::optional<Factors> factors = find_factors(op, *reduction_);
    return factors && suits_tensor_cores(*factors) ? multiply_packed(*factors) : stage_reads();
  }

  bool can_prepare(const Op& op) {
    const std::optional<Contraction> contraction = find_contraction(op);
    const LaunchRequest request = launch_request_of(op.results);
    const bool is_ours =
        request.empty() || names_index(request, "row") || names_index(request, "column");
    if (!contraction || !is_ours || scan_axis(op) || contains(op, is_stage_definition))
      return false;
    kernel_ = &op;
    reduction_ = contraction->reduction;
    const Values& indices = op.body->indices;
    const auto is_placed = [](const Op& inner) {
      return inner.kind == OpKind::read && !placement_of(inner.operands[0]).leaves_reads_open();
    };
    return contraction->rows == Values{indices.end()[-2]} && contraction->columns.size() == 1 &&
           collectives_of(op, request) == std::vector{reduction_} &&
           std::ranges::all_of(indices, is_whole_extent) && is_whole_extent(term_index()) &&
           !contains(op, is_placed) && !may_fault(*reduction_);
  }

  Value* term_index() const { return reduction_->body->indices[0]; }
  Value* row_index() const { return kernel_->body->indices.end()[-2]; }
  Value* column_index() const { return kernel_->body->indices.back(); }

  /// The batch, if there is one, and then `index`.
  Values with_batch(Value* index) const {
    const Values& indices = kernel_->body->indices;
    return indices.size() == kGridDimensions ? Values{indices[0], index} : Values{index};
  }

  /// Computes one of the reduction's values where its indices have been mapped anew.
  Value* recompute(Value* value) {
    const ir::OpSet needed = ir::slice({value}, *kernel_->body);
    visit_only(*kernel_->body, needed);
    visit_only(*reduction_->body, needed);
    return mapped(value);
  }

  /// A thin product is bound by memory, and one with few tiles must split its terms.
  bool suits_tensor_cores(const Factors& factors) {
    constexpr double kLongSum = 4096;
    const double rows = estimates_.length(row_index()->range);
    const double columns = estimates_.length(column_index()->range);
    const double terms = estimates_.length(term_index()->range);
    const double points = estimates_.points(*kernel_->body);
    const bool has_few_tiles = points * 8 < 128.0 * 128 * context_.target.multiprocessors;
    const double packed_bytes =
        points / std::min(rows, columns) * terms * size_of(factors.of_row->type);
    return context_.target.capability >= 80 && launch_request_of(kernel_->results).empty() &&
           kernel_->mode == ir::WriteMode::update && std::min(rows, columns) > kThinAxis &&
           !(has_few_tiles && terms > kLongSum) &&
           packed_bytes <= static_cast<double>(context_.target.memory) / 8;
  }

  /// The factor's values, with each row padded with zeros to `length`.
  Value* pack(Value* factor, Value* index, Value* length) {
    const Values outer = with_batch(index);
    Values shape;
    for (const Value* one : outer) shape.push_back(mapped(one->range.end));
    shape.push_back(length);
    Value* target = build().undefined(factor->type, shape);
    build().open_block();
    Values point;
    for (const Value* one : outer)
      point.push_back(build().add_index(mapped(one->range), one->name));
    map(outer, point);
    point.push_back(build().add_index(build().up_to(length), term_index()->name));
    map(term_index(), point.back());
    Value* is_real = build().less(point.back(), mapped(term_index()->range.end));
    build().write(0, point,
                  build().guarded(is_real, factor->type, [&] { return recompute(factor); }));
    Value* packed = build().scatter(build().close_block({}), {target}, ir::WriteMode::update)[0];
    packed->name = index == row_index() ? "packed_rows" : "packed_columns";
    place(build().function(), packed, ir::Space::global, "tensor cores read aligned rows of terms");
    return packed;
  }

  Values multiply_packed(const Factors& factors) {
    Value* step = build().integer(kWidestAccess / size_of(factors.of_row->type));
    Value* terms = mapped(term_index()->range.end);
    Value* length = terms->interval.multiple % *step->as_integer() == 0
                        ? terms
                        : build().mul(build().ceil_div(terms, step), step);
    const std::array sides = {std::pair(factors.of_row, row_index()),
                              std::pair(factors.of_column, column_index())};
    std::array<Value*, 2> packed{};
    for (std::size_t side = 0; side < sides.size(); ++side) {
      const auto& [factor, index] = sides[side];
      if (packed_array(factor, index, *reduction_, context_.specialization.is_aligned) == nullptr)
        packed[side] = pack(factor, index, length);
    }

    const auto product = [&](const Values& at) {
      map(term_index(), at[0]);
      Values widened;
      for (std::size_t side = 0; side < sides.size(); ++side) {
        Values point = mapped(with_batch(sides[side].second));
        point.push_back(at[0]);
        Value* factor = packed[side] != nullptr ? build().read(packed[side], point)
                                                : recompute(sides[side].first);
        widened.push_back(build().cast(factor, DType::f32));
      }
      build().math.is_tf32 = true;
      return Values{build().mul(widened[0], widened[1])};
    };
    build().open_block();
    add_indices(*kernel_->body);
    ir::Block* body = build().block({build().up_to(length)}, {term_index()->name}, product);
    map(reduction_->results,
        build().reduce(body, reduction_->combiners, mapped(reduction_->operands)));
    body->parent->uses_tensor_cores = true;
    for (const Op* op : kernel_->body->ops) {
      if (op != reduction_) visit(*op);
    }
    return close_kernel();
  }

  Values close_kernel() {
    return build().scatter(build().close_block({}), mapped(kernel_->operands), kernel_->mode);
  }

  Values stage_reads() {
    KernelAccesses accesses(*kernel_);
    build().open_block();
    const Values point = add_indices(*kernel_->body);
    std::map<const Op*, StandIn> stages;
    for (const Access& access : accesses.all()) {
      const bool is_of_row = accesses.varies(access, row_index());
      const bool is_one_sided = is_of_row != accesses.varies(access, column_index());
      if (access.op->parent != reduction_->body || access.is_write() || !is_one_sided ||
          !accesses.varies(access, term_index()) || is_affine(*access.op))
        continue;
      // Neighbouring threads fill neighbouring slots, so those should be neighbours in memory.
      Values indices = with_batch(is_of_row ? row_index() : column_index());
      indices.insert(indices.end() - (accesses.is_contiguous(access, term_index()) ? 0 : 1),
                     term_index());
      const ir::ValueSet& other = accesses.dependents_of(is_of_row ? column_index() : row_index());
      if (!other.contains(access.op->result()))
        stages[access.op] = {define_stage(*access.op, indices), indices};
    }
    map(kernel_->body->indices, point);
    stand_ins_ = std::move(stages);
    rewrite_block(*kernel_->body);
    return close_kernel();
  }

  bool is_affine(const Op& read) const {
    const auto is_plain = [&](const ir::Affine::Term& term) {
      return term.atom->is_index() || !is_defined_in(term.atom, *kernel_->body);
    };
    return std::ranges::all_of(read.subscripts(), [&](const Value* subscript) {
      return std::ranges::all_of(without_borders(subscript).terms, is_plain);
    });
  }

  Value* define_stage(const Op& read, const Values& indices) {
    build().open_block();
    for (const Value* index : indices)
      map(index, build().add_index(mapped(index->range), index->name));
    Value* stage = build().generate(build().close_block({recompute(read.result())}))[0];
    stage->name = read.operands[0]->name;
    place(build().function(), stage, ir::Space::shared, "many results use each element");
    return stage;
  }

  /// An array that a read now goes to, at these indices.
  struct StandIn {
    Value* array;
    Values indices;
  };

  const Context& context_;
  Estimates estimates_;
  const Op* kernel_ = nullptr;
  const Op* reduction_ = nullptr;
  std::map<const Op*, StandIn> stand_ins_;
};

}  // namespace

ir::Function prepare_operands(const ir::Function& function, const Context& context) {
  return OperandPreparer(function, context).run("preparing operands");
}

}  // namespace heddle::plan
