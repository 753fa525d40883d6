// A reduction across a contraction's columns. A block goes through all the tiles of its rows, and
// each thread adds its patch to a total for each row. At the end, a row's threads combine theirs.
// With few rows, the kernel's first index also counts parts, which each take a stretch of the
// tiles.

#include "lower/kernel_writer.hpp"

namespace heddle::lower {

bool KernelWriter::is_folded(std::size_t axis) const {
  return fold_ != nullptr && axis + 1 == mapping_.axes.size();
}

void KernelWriter::write_fold() {
  for (std::size_t at = 0; at < fold_->results.size(); ++at)
    fold_totals_.push_back(declare_per_item(fold_->results[at], code_[fold_->operands[at]], axes_));
  const std::vector<Axis> rows = axes_;
  const plan::Spread& columns = mapping_.axes.back();
  with_subtotals(*fold_, columns, fold_totals_, [&](const AfterStep& after_tile) {
    const auto take_tile = [&](const Expr& origin) {
      enter_tile(mapping_.axes.size() - 1, origin);
      write_tile();
      after_tile(origin);
    };
    code_.scoped([&] {
      plan_.product ? for_each_product_column(take_tile) : for_each_folded_tile(take_tile);
    });
  });
  axes_ = rows;
  per_item_ = fold_totals_;

  combine_threads(*fold_, fold_totals_, columns.threads, mapping_.column_stride());
  finish_items(equal(thread_along(columns), number(0)));
}

void KernelWriter::for_each_folded_tile(const AfterStep& take_tile) {
  const ir::Value* index = op_.body->indices.back();
  const std::int64_t width = mapping_.axes.back().tile();
  const std::string name = hint_for(index);
  const Expr tile = code_.name_constant(constant_name("Tile", index), width);
  const ir::Interval& length = index->range.end->interval;
  if (mapping_.parts == 0 && length.least > 0 && length.most <= width) return take_tile(number(0));

  Expr start = number(0);
  Expr end = code_[index->range.end];
  if (mapping_.parts > 0) {
    const ir::Value* first = op_.body->indices[0];
    const Expr parts = number(mapping_.parts);
    const Expr part =
        within(div(code_[first], div(code_[first->range.end], parts)), {0, mapping_.parts - 1});
    const Expr round = number(mapping_.parts * width);
    const Expr stretch =
        code_.name("part_length", mul(div(add(end, sub(round, number(1))), round), tile));
    start = code_.name(name + "_start", mul(part, stretch));
    end = code_.name(name + "_end", smaller(add(start, stretch), end));
  }
  takes_many_tiles_ = true;
  code_.count(name + (width > 1 ? "_tile" : ""), start, end, tile, 0, take_tile);
}

void KernelWriter::fold_tile() {
  for_each_item({axes_, ops_for(fold_->body->yields, {}), [&] {
                   element_.accumulate(*fold_, current_items(fold_totals_),
                                       code_[fold_->body->yields]);
                 }});
}

}  // namespace heddle::lower
