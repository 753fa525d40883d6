// From a schedule's `launch` line to a mapping.

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "plan/access.hpp"
#include "plan/contraction.hpp"
#include "plan/mapping.hpp"
#include "plan/scans.hpp"
#include "support/diagnostics.hpp"

namespace heddle::plan {
namespace {

using ir::LaunchOption;
using ir::Op;

/// The spread that each of an option's numbers is for.
std::vector<Spread*> spreads_for(const ir::LaunchNumbers& option, const Op& kernel,
                                 const std::vector<const Op*>& collectives, Mapping& mapping) {
  std::vector<std::string> names;
  std::vector<Spread*> all;
  for (std::size_t axis = mapping.axes.size(); axis-- > 0;) {
    names.push_back(kernel.body->indices[axis]->name);
    all.push_back(&mapping.axes[axis]);
  }
  for (const Op* reduction : collectives) {
    const std::string& name = reduction->body->indices[0]->name;
    if (std::ranges::count(names, name) > 0) continue;
    names.push_back(name);
    all.push_back(&mapping.lanes);
  }

  const std::size_t positions =
      mapping.axes.empty() ? std::min<std::size_t>(all.size(), 1) : mapping.axes.size();
  std::vector<Spread*> chosen;
  for (std::size_t at = 0; at < option.numbers.size(); ++at) {
    if (option.indices.empty()) {
      if (at >= positions && option.numbers[at] != 1) {
        refuse(
            option.location,
            fmt::format("this gives {}, but the kernel has {}",
                        count_of(option.numbers.size(), "number"),
                        count_of(positions, "axis", "axes")),
            collectives.empty()
                ? "drop the last"
                : fmt::format("a reduction's index goes by name, as in '({}: 32)'", names.back()));
      }
      chosen.push_back(at < positions ? all[at] : nullptr);
      continue;
    }
    const auto found = std::ranges::find(names, option.indices[at]);
    if (found == names.end()) {
      refuse(option.location,
             fmt::format("the kernel cannot spread an index '{}' over threads", option.indices[at]),
             names.empty() ? "it has no index"
                           : fmt::format("it can spread {}", fmt::join(names, ", ")));
    }
    Spread* spread = all[found - names.begin()];
    const auto earlier = std::ranges::find(chosen, spread);
    if (earlier != chosen.end() && option.numbers[earlier - chosen.begin()] != option.numbers[at]) {
      refuse(option.location, "the reductions of one kernel share their threads",
             "give their indices the same number");
    }
    chosen.push_back(spread);
  }
  return chosen;
}

/// Whether a short reduction has so many terms in those inside it that it should not be unrolled.
bool is_deep(const Op& reduction) {
  constexpr std::int64_t kFewestSteps = 16;
  constexpr std::int64_t kMostUnrolled = 256;
  const std::int64_t steps = trip_count(*reduction.body).value_or(0);
  return steps >= kFewestSteps && reduction.body->indices.size() == 1 &&
         std::ranges::any_of(reduction.body->ops, [&](const Op* inner) {
           return inner->kind == ir::OpKind::reduce &&
                  trip_count(*inner->body).value_or(kMostUnrolled) > kMostUnrolled / steps;
         });
}

bool is_contracted(const Op& reduction) {
  const std::optional<Contraction> contraction = find_contraction(*reduction.parent->parent);
  return contraction && contraction->reduction == &reduction;
}

std::vector<Spread*> all_spreads(Mapping& mapping) {
  std::vector<Spread*> spreads = {&mapping.lanes};
  for (Spread& axis : mapping.axes) spreads.push_back(&axis);
  return spreads;
}

}  // namespace

bool is_collective(const Op& op, const LaunchRequest& request) {
  if (op.kind != ir::OpKind::reduce || op.body->indices.empty()) return false;
  const Op& kernel = *op.parent->parent;
  if (scan_axis(kernel)) return false;
  // Without results, it is there for its writes or its effects, which any thread may perform.
  if (op.results.empty()) {
    return is_long(op) || std::ranges::any_of(kernel.body->ops, [&](const Op* other) {
             return !other->results.empty() && is_collective(*other, request) &&
                    ranges_of(*other->body) == ranges_of(*op.body);
           });
  }
  if (is_long(op) || op.uses_tensor_cores) return true;
  // However short, a row that is also written is written best by neighbouring threads.
  const bool writes_rows = std::ranges::any_of(kernel.body->ops, [](const Op* other) {
    return other->kind == ir::OpKind::reduce && other->results.empty();
  });
  if (request.empty() ? is_streamed(op, writes_rows ? 2 : kFewestStreamedTerms) ||
                            is_contracted(op) || is_deep(op)
                      : kernel.body->indices.empty())
    return true;
  const auto is_named = [&](const ir::Value* index) {
    const bool is_an_axis =
        std::ranges::count(kernel.body->indices, index->name, &ir::Value::name) > 0;
    return !is_an_axis && names_index(request, index);
  };
  return std::ranges::any_of(op.body->indices, is_named);
}

std::vector<const Op*> collectives_of(const Op& kernel, const LaunchRequest& request) {
  std::vector<const Op*> collectives;
  std::ranges::copy_if(kernel.body->ops, std::back_inserter(collectives), [&](const Op* op) {
    return is_collective(*op, request) && op->body->indices.size() == 1;
  });
  return collectives;
}

bool suits(const LaunchRequest& request, const Op& kernel) {
  Mapping mapping{.axes = std::vector<Spread>(kernel.body->indices.size())};
  try {
    for (const auto& [option, numbers] : request) {
      if (option != LaunchOption::steps)
        spreads_for(numbers, kernel, collectives_of(kernel, request), mapping);
    }
  } catch (const Diagnostic&) {
    return false;
  }
  return true;
}

void apply_request(const LaunchRequest& request, const Op& kernel,
                   const std::vector<const Op*>& collectives, Mapping& mapping) {
  mapping.has_scheduled_items =
      request.contains(LaunchOption::items) || request.contains(LaunchOption::run);
  // Whether a block should take all tiles of a scan's line depends on what the line may change.
  if (const std::optional<std::size_t> axis = scan_axis(kernel); axis && !request.empty())
    mapping.axes[*axis].grid = 0;
  // An option speaks for the whole kernel: what it leaves out is 1.
  for (const auto& [option, numbers] : request) {
    mapping.scheduled_at = numbers.location;
    if (option == LaunchOption::steps) continue;
    const auto set = [option = option](Spread& spread, std::int64_t number) {
      if (option == LaunchOption::block) spread.threads = static_cast<int>(number);
      if (option == LaunchOption::items) spread.items = static_cast<int>(number);
      if (option == LaunchOption::run) spread.run = static_cast<int>(number);
      if (option == LaunchOption::grid) spread.grid = number;
    };
    const bool leaves_rest = option == LaunchOption::grid && !numbers.indices.empty();
    for (Spread* spread : all_spreads(mapping)) {
      const bool keeps_terms =
          spread == &mapping.lanes && option != LaunchOption::block && numbers.indices.empty();
      if (!leaves_rest && !keeps_terms) set(*spread, 1);
    }
    const std::vector<Spread*> spreads = spreads_for(numbers, kernel, collectives, mapping);
    for (std::size_t at = 0; at < spreads.size(); ++at) {
      if (spreads[at] != nullptr) set(*spreads[at], numbers.numbers[at]);
    }
  }

  for (Spread* spread : all_spreads(mapping)) {
    if (!request.contains(LaunchOption::run)) {
      const bool was_one_run = mapping.strategy == Strategy::stencil && spread != &mapping.lanes &&
                               mapping.axes.size() > 1 && spread != &mapping.axes.back();
      spread->run = was_one_run ? spread->items : std::gcd(spread->run, spread->items);
    } else if (!request.contains(LaunchOption::items)) {
      spread->items = spread->run * std::max(spread->items / spread->run, 1);
    } else if (spread->items % spread->run != 0) {
      refuse(request.at(LaunchOption::run).location,
             fmt::format("a run of {} does not divide the {} items of a thread", spread->run,
                         spread->items),
             "make 'items' a multiple of 'run'");
    }
  }
}

}  // namespace heddle::plan
