#include "plan/scans.hpp"

#include <algorithm>

#include "plan/resources.hpp"
#include "plan/sizes.hpp"

namespace heddle::plan {

std::vector<const ir::Op*> scans_of(const ir::Op& kernel) {
  std::vector<const ir::Op*> scans;
  std::ranges::copy_if(kernel.body->ops, std::back_inserter(scans),
                       [](const ir::Op* op) { return op->kind == ir::OpKind::running; });
  return scans;
}

std::optional<std::size_t> scan_axis(const ir::Op& kernel) {
  const std::vector<const ir::Op*> scans = scans_of(kernel);
  if (scans.empty()) return std::nullopt;
  const ir::Values& indices = kernel.body->indices;
  return std::ranges::find(indices, scans[0]->along) - indices.begin();
}

bool suits_a_scan(const LaunchRequest& request, const std::vector<std::string>& indices) {
  const auto is_known = [&](const std::string& name) {
    return std::ranges::count(indices, name) > 0;
  };
  return std::ranges::all_of(request, [&](const auto& entry) {
    const auto& [option, numbers] = entry;
    if (option == ir::LaunchOption::flat || indices.size() > kGridDimensions) return false;
    return std::ranges::all_of(numbers.indices, is_known) &&
           (option != ir::LaunchOption::grid || std::ranges::max(numbers.numbers) == 1);
  });
}

void settle_scan(const ir::Op& kernel, Mapping& mapping) {
  const std::size_t axis = *scan_axis(kernel);
  Spread& spread = mapping.axes[axis];
  const std::int64_t stride = mapping.thread_stride(axis);
  const std::int64_t span = stride * spread.threads;
  const bool can_shuffle = mapping.threads() % kWarp == 0 && kWarp % stride == 0 &&
                           (kWarp % span == 0 || span % kWarp == 0);
  spread.group = can_shuffle ? std::min(spread.threads, static_cast<int>(kWarp / stride)) : 1;
  mapping.looks_back =
      spread.grid == 0 && longest(kernel.body->indices[axis]->range) > spread.tile();
  // Even a line of one tile says so, since the tile may yet shrink to fit shared memory.
  if (!mapping.looks_back) spread.grid = 1;
}

std::int64_t record_words(const ir::Op& kernel) {
  std::int64_t words = 0;
  for (const ir::Op* scan : scans_of(kernel)) words += words_of(scan->results);
  return words;
}

int scan_words(const ir::Op& kernel) {
  const std::vector<const ir::Op*> scans = scans_of(kernel);
  if (scans.empty()) return 0;
  ir::Values terms;
  for (const ir::Op* scan : scans) std::ranges::copy(scan->body->yields, std::back_inserter(terms));
  const ir::OpSet before = ir::slice(terms, *kernel.body);
  ir::Values later;
  for (const ir::Op* op : kernel.body->ops) {
    if (op->kind != ir::OpKind::running && !before.contains(op))
      std::ranges::copy(free_values(*op), std::back_inserter(later));
  }
  // What was read for the terms and is needed again stays too.
  const auto is_total = [](const ir::Value* value) {
    return value->op->kind == ir::OpKind::running;
  };
  const auto is_kept = [&](const ir::Op* op) {
    return op->kind == ir::OpKind::read && before.contains(op);
  };
  return static_cast<int>(record_words(kernel) +
                          std::ranges::count_if(ir::slice(later, *kernel.body, is_total), is_kept));
}

std::int64_t scan_scratch_bytes(const ir::Op& kernel, const Mapping& mapping) {
  const std::optional<std::size_t> axis = scan_axis(kernel);
  if (!axis || mapping.axes[*axis].group == mapping.axes[*axis].threads) return 0;
  const Spread& spread = mapping.axes[*axis];
  const std::int64_t slots = mapping.threads() / spread.group + mapping.threads() / spread.threads;
  return exchange_bytes(scans_of(kernel), slots);
}

}  // namespace heddle::plan
