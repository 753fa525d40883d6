// A reduction across a contraction's columns. A block goes through all the tiles of its rows, and
// each thread adds its patch to a total for each row. At the end, a row's threads combine theirs.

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
    code_.scoped([&] {
      go_through_tiles(mapping_.axes.size() - 1, [&] {
        write_tile();
        after_tile(all_axes_.back().origin);
      });
    });
  });
  axes_ = rows;
  per_item_ = fold_totals_;

  combine_threads(*fold_, fold_totals_, columns.threads, mapping_.column_stride());
  finish_items(equal(thread_along(columns), number(0)));
}

void KernelWriter::fold_tile() {
  for_each_item({axes_, ops_for(fold_->body->yields, {}), [&] {
                   Exprs totals;
                   for (const PerItem& total : fold_totals_) totals.push_back(current_item(total));
                   element_.accumulate(*fold_, totals, code_[fold_->body->yields]);
                 }});
}

}  // namespace heddle::lower
