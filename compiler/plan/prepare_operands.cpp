// Gives the operands of contractions the form that their main loops want. For tensor cores, a
// factor that is computed, transposed or misaligned is stored first. For the others that happens
// only where it costs little. Else a read whose subscripts bound no box becomes a stage of its own.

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
    return factors && suits_tensor_cores(*factors) ? multiply_packed(*factors) : rearrange_reads();
  }

  bool can_prepare(const Op& op) {
    const std::optional<Contraction> contraction = find_contraction(op);
    const LaunchRequest request = launch_request_of(op.results);
    if (!contraction || scan_axis(op) || contains(op, is_stage_definition)) return false;
    // A stage must fit in shared memory, which a launch that was written without one need not
    // allow.
    may_define_stages_ =
        request.empty() || names_index(request, "row") || names_index(request, "column");
    kernel_ = &op;
    reduction_ = contraction->reduction;
    const Values& indices = op.body->indices;
    const auto is_placed = [](const Op& inner) {
      return inner.kind == OpKind::read && !placement_of(inner.operands[0]).leaves_reads_open();
    };
    return contraction->rows == Values{indices.end()[-2]} && contraction->columns.size() == 1 &&
           collectives_of(op, request) == std::vector{reduction_} &&
           std::ranges::all_of(indices, is_whole_extent) && is_whole_extent(term_index()) &&
           !contains(op, is_placed) && can_check_early();
  }

  /// An operand is stored with its bounds checks, which must not run unless the product would.
  bool can_check_early() const {
    const auto has_points = [](const Value* index) { return index->range.end->interval.least > 0; };
    return !may_fault(*reduction_) ||
           (!has_effects(*reduction_) && std::ranges::all_of(kernel_->body->indices, has_points));
  }

  Value* term_index() const { return reduction_->body->indices[0]; }
  Value* row_index() const { return kernel_->body->indices.end()[-2]; }
  Value* column_index() const { return kernel_->body->indices.back(); }

  /// The batch, if there is one, and then `index`.
  Values with_batch(Value* index) const {
    const Values& indices = kernel_->body->indices;
    return indices.size() == kGridDimensions ? Values{indices[0], index} : Values{index};
  }

  bool is_under_condition(const Op* op) const {
    return op != nullptr && op->parent->parent != nullptr &&
           op->parent->parent->kind == OpKind::branch &&
           op->parent->parent->parent == reduction_->body;
  }

  /// Whether a read may run for all terms, and not only for those that pass a condition.
  bool can_run_for_all(const Op& read) const {
    const auto is_inside = [](const Value* subscript, const Value* extent) {
      ir::Facts facts;
      return subscript->is_index() && facts.proves_nonnegative(subscript->form) &&
             facts.proves_nonnegative(extent->form - subscript->form - 1);
    };
    return read.parent == reduction_->body ||
           (is_under_condition(&read) && read.guard == nullptr &&
            std::ranges::equal(read.subscripts(), read.operands[0]->shape, is_inside));
  }

  /// Computes one of the reduction's values where its indices have been mapped anew.
  Value* recompute(Value* value) {
    const ir::OpSet needed = ir::slice({value}, *kernel_->body);
    visit_only(*kernel_->body, needed);
    visit_only(*reduction_->body, needed);
    if (is_under_condition(value->op)) visit(*value->op);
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
        divide_among(points, std::min(rows, columns)) * terms * size_of(factors.of_row->type);
    return context_.target.capability >= 80 && launch_request_of(kernel_->results).empty() &&
           kernel_->mode == ir::WriteMode::update && std::min(rows, columns) > kThinAxis &&
           !(has_few_tiles && terms > kLongSum) && context_.can_spare(packed_bytes);
  }

  /// The length of a row of so many elements, padded to 16 bytes.
  Value* padded(Value* length, DType type) {
    Value* step = build().integer(kWidestAccess / size_of(type));
    if (length->interval.multiple % *step->as_integer() == 0) return length;
    Value* result = build().mul(build().ceil_div(length, step), step);
    ir::suggest_name(result, "padded_" + name_of(length));
    return result;
  }

  /// A kernel that stores one of the reduction's values over these indices. Zeros pad each row.
  Value* pack(Value* value, const Values& indices, std::string name) {
    Values shape;
    for (const Value* index : indices) shape.push_back(mapped(index->range.end));
    Value* length = std::exchange(shape.back(), padded(shape.back(), value->type));
    Value* target = build().undefined(value->type, shape);
    build().open_block();
    Values point;
    for (const Value* index : indices)
      point.push_back(build().add_index(build().up_to(shape[point.size()]), index->name));
    map(indices, point);
    Value* is_real = build().less(point.back(), length);
    build().write(0, point,
                  build().guarded(is_real, value->type, [&] { return recompute(value); }));
    Value* packed = build().scatter(build().close_block({}), {target}, ir::WriteMode::update)[0];
    packed->name = std::move(name);
    place(build().function(), packed, ir::Space::global,
          "a contraction reads it faster in this layout");
    return packed;
  }

  Values multiply_packed(const Factors& factors) {
    Value* length = padded(mapped(term_index()->range.end), factors.of_row->type);
    const std::array sides = {std::pair(factors.of_row, row_index()),
                              std::pair(factors.of_column, column_index())};
    std::array<Value*, 2> packed{};
    for (std::size_t side = 0; side < sides.size(); ++side) {
      const auto& [factor, index] = sides[side];
      if (packed_array(factor, index, *reduction_, context_.specialization.is_aligned) != nullptr)
        continue;
      Values indices = with_batch(index);
      indices.push_back(term_index());
      packed[side] = pack(factor, indices, side == 0 ? "packed_rows" : "packed_columns");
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

  /// The index, of the rows or the columns, of a read that follows the terms and just one of them.
  Value* side_of(const Access& access, KernelAccesses& accesses) const {
    if (access.is_write() || !can_run_for_all(*access.op) || !accesses.varies(access, term_index()))
      return nullptr;
    const bool is_of_row = accesses.dependents_of(row_index()).contains(access.op->result());
    if (is_of_row == accesses.dependents_of(column_index()).contains(access.op->result()))
      return nullptr;
    return is_of_row ? row_index() : column_index();
  }

  /// The main loop is fastest on aligned rows that each hold one term for many results. Storing an
  /// operand so costs little if the other side is long.
  bool is_worth_storing(const Access& access, Value* side, KernelAccesses& accesses) {
    constexpr double kLongSide = 1024;
    const Value* other = side == row_index() ? column_index() : row_index();
    const int run = kWidestAccess / size_of(access.array->type);
    const bool is_ideal = is_affine(*access.op) && accesses.is_contiguous(access, side) &&
                          access.array->shape.back()->interval.multiple % run == 0;
    const double elements =
        divide_among(estimates_.points(*kernel_->body), estimates_.length(other->range)) *
        estimates_.length(term_index()->range);
    return !is_ideal && context_.specialization.is_aligned &&
           estimates_.length(other->range) >= kLongSide &&
           estimates_.length(side->range) >= kLongSide / 8 &&
           context_.can_spare(elements * size_of(access.array->type));
  }

  Values rearrange_reads() {
    KernelAccesses accesses(*kernel_);
    std::map<const Op*, StandIn> stand_ins;
    for (const Access& access : accesses.all()) {
      Value* side = side_of(access, accesses);
      if (side == nullptr || !is_worth_storing(access, side, accesses)) continue;
      Values indices = with_batch(term_index());
      indices.push_back(side);
      stand_ins[access.op] = {pack(access.op->result(), indices, access.array->name + "_packed"),
                              indices};
    }
    build().open_block();
    const Values point = add_indices(*kernel_->body);
    for (const Access& access : accesses.all()) {
      Value* side = side_of(access, accesses);
      if (side == nullptr || stand_ins.contains(access.op) || is_affine(*access.op) ||
          !may_define_stages_)
        continue;
      // Neighbouring threads fill neighbouring slots, so those should be neighbours in memory.
      Values indices = with_batch(side);
      indices.insert(indices.end() - (accesses.is_contiguous(access, term_index()) ? 0 : 1),
                     term_index());
      stand_ins[access.op] = {define_stage(*access.op, indices), indices};
    }
    map(kernel_->body->indices, point);
    stand_ins_ = std::move(stand_ins);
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
  bool may_define_stages_ = false;
  std::map<const Op*, StandIn> stand_ins_;
};

}  // namespace

ir::Function prepare_operands(const ir::Function& function, const Context& context) {
  return OperandPreparer(function, context).run("preparing operands");
}

}  // namespace heddle::plan
