#include "plan/stream.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "plan/access.hpp"
#include "plan/plan.hpp"

namespace heddle::plan {
namespace {

using ir::Op;
using ir::OpKind;
using ir::Value;

constexpr int kFarthestNeighbour = 8;

std::optional<int> small_constant(const ir::Affine& form) {
  if (!form.is_constant() || std::max(form.constant, -form.constant) > kFarthestNeighbour)
    return std::nullopt;
  return static_cast<int>(form.constant);
}

class StreamAnalyser {
 public:
  explicit StreamAnalyser(const Op& loop)
      : body_(*loop.body), rank_(loop.operands[0]->shape.size()), stream_{&loop} {
    stream_.reach.resize(rank_);
    stream_.wraps.resize(rank_);
  }

  Stream run() {
    for (const Value* carried : body_.arguments)
      add_field(carried, 0, {std::vector<Margin>(rank_)});
    for (const Op* op : body_.ops) {
      if (op->kind == OpKind::generate) add_statement(*op);
    }
    check_other_uses();
    check_periods();
    for (const Value* next : body_.yields) {
      stream_.lag = std::max(stream_.lag, stream_.find(next)->lag);
      stream_.stencils = std::max(stream_.stencils, histories_[next].stencils);
      for (std::size_t axis = 0; axis < rank_; ++axis)
        stream_.reach[axis].include(histories_[next].reach[axis]);
    }
    for (std::size_t at = 0; at < body_.yields.size(); ++at) {
      Field& field = *stream_.find(body_.yields[at]);
      field.depth = std::max(field.depth, stream_.lag - field.lag + 1);
      field.is_read = field.is_read || is_taken_up(at);
    }
    return std::move(stream_);
  }

 private:
  /// What lies between the step's inputs and an array.
  struct History {
    std::vector<Margin> reach;
    int stencils = 0;
  };

  /// Whether what a step yields in this position goes on: to the next step, or into memory.
  bool is_taken_up(std::size_t position) const {
    const Value* result = stream_.loop->results[position];
    const auto uses_result = [&](const Op& op) {
      return std::ranges::count(op.operands, result) > 0;
    };
    return trip_count(body_) != 1 || contains(*stream_.loop->parent, uses_result);
  }

  void add_field(const Value* array, int lag, History history) {
    stream_.fields.push_back({.array = array, .lag = lag, .margins = std::vector<Margin>(rank_)});
    histories_[array] = std::move(history);
  }

  bool reads_field(const Op& op) const {
    return op.kind == OpKind::read && stream_.find(op.operands[0]) != nullptr;
  }

  bool crosses_rows(const std::vector<Neighbour>& at) const {
    return rank_ == kGridDimensions && at[1].reach.total() > 0;
  }

  Margin reach_in_planes(const std::vector<Neighbour>& at) const {
    return rank_ > 1 ? at[0].reach : Margin{};
  }

  void add_statement(const Op& statement) {
    std::vector<const Op*> reads;
    ir::walk(*statement.body, [&](const Op& op) {
      if (reads_field(op) && locate(op, statement)) reads.push_back(&op);
    });
    int lag = 0;
    History history{std::vector<Margin>(rank_)};
    for (const Op* read : reads) {
      const std::vector<Neighbour>& at = stream_.reads[read];
      // Rows come through shared memory, one plane later, so that all fields share one barrier.
      lag = std::max(lag, stream_.find(read->operands[0])->lag + reach_in_planes(at).after +
                              (crosses_rows(at) ? 1 : 0));
      const History& earlier = histories_[read->operands[0]];
      for (std::size_t axis = 0; axis < rank_; ++axis) {
        history.reach[axis].include({earlier.reach[axis].before + at[axis].reach.before,
                                     earlier.reach[axis].after + at[axis].reach.after});
        history.stencils =
            std::max(history.stencils, earlier.stencils + (at[axis].offset != 0 ? 1 : 0));
      }
    }
    for (const Op* read : reads)
      make_room(*stream_.find(read->operands[0]), stream_.reads[read], lag);
    for (const Value* result : statement.results) add_field(result, lag, history);
  }

  bool locate(const Op& read, const Op& statement) {
    std::vector<Neighbour> at;
    for (const Value* subscript : read.subscripts()) {
      const std::size_t axis = at.size();
      const std::optional<Neighbour> neighbour =
          find_neighbour(subscript, read.operands[0]->shape[axis], statement.body->indices[axis]);
      if (!neighbour) {
        stream_.obstacle =
            fmt::format("line {} reads '{}' at other places than each point's neighbours",
                        read.location.line(), name_of(read.operands[0]));
        return false;
      }
      at.push_back(*neighbour);
      if (at[axis].border == nullptr || at[axis].border->border != ir::Border::wrap) continue;
      stream_.wraps[axis] = true;
      at[axis].border = nullptr;
    }
    stream_.reads[&read] = std::move(at);
    return true;
  }

  void make_room(Field& field, const std::vector<Neighbour>& at, int reader_lag) const {
    field.is_read = true;
    const Margin planes = reach_in_planes(at);
    const bool is_fixed = rank_ == 1 || at[0].border == nullptr;
    const int youngest =
        reader_lag - field.lag - (is_fixed && rank_ > 1 ? at[0].offset : planes.after);
    const int oldest = is_fixed ? youngest : youngest + planes.total();
    field.depth = std::max(field.depth, reader_lag - field.lag + planes.before + 1);
    for (std::size_t axis = 0; axis < rank_; ++axis) field.margins[axis].include(at[axis].reach);
    const bool crosses_columns = at.back().reach.total() > 0;
    if (crosses_columns) field.column_age = std::min(field.column_age.value_or(youngest), youngest);
    if (crosses_rows(at)) {
      field.row_age = std::min(field.row_age.value_or(youngest), youngest);
      field.last_row_age = std::max(field.last_row_age, oldest);
    }
    field.has_corners = field.has_corners || (crosses_columns && crosses_rows(at));
  }

  /// Cells in the halo hold stale values, from which nothing may follow but more such values.
  void check_other_uses() {
    ir::Values fields = body_.arguments;
    for (const Op* op : body_.ops) {
      if (op->kind == OpKind::generate) std::ranges::copy(op->results, std::back_inserter(fields));
    }
    const ir::ValueSet stale = ir::dependents(fields, body_);
    ir::walk(body_, [&](const Op& op) {
      const auto is_field = [&](const Value* value) { return stream_.find(value) != nullptr; };
      const auto is_stale = [&](const Value* value) { return stale.contains(value); };
      if (!stream_.obstacle.empty() || stream_.reads.contains(&op)) return;
      if (const auto used = std::ranges::find_if(op.operands, is_field);
          used != op.operands.end()) {
        stream_.obstacle = fmt::format("line {} needs '{}' other than point by point",
                                       op.location.line(), name_of(*used));
      } else if (op.site != 0 && std::ranges::any_of(op.operands, is_stale)) {
        stream_.obstacle = fmt::format("line {} checks a subscript that the arrays' values decide",
                                       op.location.line());
      } else if (op.kind == OpKind::branch && is_stale(op.operands[0]) && may_fault(op)) {
        stream_.obstacle = fmt::format(
            "line {} checks a subscript only if the arrays' values say so", op.location.line());
      }
    });
  }

  /// The cells past the end of an axis that wraps stand for the same position in every array.
  void check_periods() {
    const Value* first = stream_.fields[0].array;
    for (const Field& field : stream_.fields) {
      for (std::size_t axis = 0; axis < rank_; ++axis) {
        if (stream_.wraps[axis] && stagger_of(field.array->shape[axis], first->shape[axis]) != 0)
          stream_.obstacle = fmt::format("axis {} wraps, but its arrays differ in length", axis);
      }
    }
  }

  const ir::Block& body_;
  std::size_t rank_;
  Stream stream_;
  std::map<const Value*, History> histories_;
};

}  // namespace

void Margin::include(const Margin& other) {
  before = std::max(before, other.before);
  after = std::max(after, other.after);
}

const Field* Stream::find(const Value* array) const {
  const auto found = std::ranges::find(fields, array, &Field::array);
  return found == fields.end() ? nullptr : &*found;
}

Field* Stream::find(const Value* array) {
  const auto found = std::ranges::find(fields, array, &Field::array);
  return found == fields.end() ? nullptr : &*found;
}

const Op* stream_loop(const Op& kernel) {
  const auto found =
      std::ranges::find_if(kernel.body->ops, [](const Op* op) { return op->steps > 0; });
  return found == kernel.body->ops.end() ? nullptr : *found;
}

Stream analyse_stream(const Op& loop) { return StreamAnalyser(loop).run(); }

std::optional<int> stagger_of(const Value* extent, const Value* other) {
  return small_constant(extent->form - other->form);
}

std::optional<Neighbour> find_neighbour(const Value* subscript, const Value* extent,
                                        const Value* index) {
  if (index->range.end->interval.most <= 1 && extent->interval.most <= 1) return Neighbour{};
  Neighbour neighbour;
  const Op* op = subscript->op;
  if (op != nullptr && op->kind == OpKind::border && op->operands[1] == extent) {
    neighbour.border = op;
    subscript = op->operands[0];
  }
  // Arithmetic on an index that has one value has been folded.
  const bool is_folded = subscript->constant && index->interval.is_constant();
  const std::optional<int> offset = small_constant(
      is_folded ? subscript->form - index->interval.least : subscript->form - index->form);
  const std::optional<int> overhang = stagger_of(index->range.end, extent);
  if (!offset || !overhang) return std::nullopt;
  neighbour.offset = *offset;
  neighbour.reach = {std::max(-*offset, 0), std::max(*offset, 0)};
  if (neighbour.border == nullptr) return neighbour;

  // Folding at an edge can take a read to the other side of its point, but no farther away. A point
  // past the end of the array also has to get back to that end, and a fold doubles the way.
  const int past_end = std::max(*overhang, 0);
  if (neighbour.border->border >= ir::Border::mirror)
    neighbour.reach = {neighbour.reach.total() + 2 * past_end, neighbour.reach.total()};
  neighbour.reach.before = std::max(neighbour.reach.before, past_end);
  return neighbour;
}

}  // namespace heddle::plan
