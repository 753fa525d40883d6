// An offline build cannot see its calls, so it plans for a few classes of them. The classes come
// from the shapes and types of the function's arrays, and from the kinds of its kernels.

#include "offline/variants.hpp"

#include <algorithm>
#include <optional>
#include <utility>

#include "heddle/error.hpp"
#include "ir/walk.hpp"

namespace heddle::offline {
namespace {

using plan::SizeClass;
using plan::Specialization;

/// Leaves room in an `int` for a tile or a halo beyond the end.
constexpr std::int64_t kLongestNarrowAxis = std::int64_t{1} << 30;
constexpr double kMostNarrowElements = 2147483647;
constexpr std::int64_t kLongestShortRow = 256;
constexpr std::int64_t kTypicalShortRow = 64;
constexpr std::int64_t kLongestMediumRow = 4096;
constexpr std::int64_t kLongestShortAxis = std::int64_t{1} << 19;
constexpr std::int64_t kTypicalShortAxis = kLongestShortAxis / 4;
constexpr int kVectorBytes = 16;

struct Candidate {
  std::string name;
  Specialization specialization;
};

/// What the classes need to know about the function's arrays.
class Shapes {
 public:
  Shapes(const ir::Function& function, Specialization general)
      : general_(std::move(general)), row_multiples_(general_.sizes.size()) {
    ir::walk(function.body(), [&](const ir::Op& op) {
      for (const ir::Value* value : op.results) {
        const bool is_port =
            op.kind == ir::OpKind::parameter || std::ranges::count(function.body().yields, value);
        if (value->is_array) add(*value, is_port, function.body());
      }
    });
  }

  bool has_symbolic_rows() const { return std::ranges::any_of(row_multiples_, std::identity{}); }

  /// Indices are `int`s, though offsets may not be.
  Specialization narrow_axes() const {
    Specialization narrow = general_;
    for (SizeClass& size : narrow.sizes) {
      if (!size.interval.is_constant()) limit(size, kLongestNarrowAxis);
    }
    return narrow;
  }

  /// Offsets are `int`s too, and rows are no longer than `longest_row`.
  Specialization narrow_offsets(std::int64_t longest_row) const {
    Specialization narrow = narrow_axes();
    for (std::size_t at = 0; at < narrow.sizes.size(); ++at) {
      if (is_row(at)) limit(narrow.sizes[at], longest_row);
    }
    for (const Array& array : arrays_) shrink_to_fit(array, narrow);
    return narrow;
  }

  Specialization short_rows() const {
    Specialization rows = narrow_offsets(kLongestShortRow);
    for (std::size_t at = 0; at < rows.sizes.size(); ++at) {
      SizeClass& size = rows.sizes[at];
      // Short rows come in large numbers.
      size.typical = is_row(at) ? std::min(size.typical, kTypicalShortRow)
                                : std::max(size.typical, most_of(size) / 16);
    }
    return rows;
  }

  /// Every row starts on 16 bytes.
  Specialization aligned(std::int64_t longest_row) const {
    Specialization rows = narrow_offsets(longest_row);
    rows.is_aligned = true;
    for (std::size_t at = 0; at < rows.sizes.size(); ++at) {
      if (is_row(at))
        rows.sizes[at].interval.multiple = std::min(row_multiples_[at], most_of(rows.sizes[at]));
    }
    return rows;
  }

  Specialization short_axes() const {
    Specialization axes = aligned(kLongestNarrowAxis);
    for (SizeClass& size : axes.sizes) {
      if (size.interval.is_constant()) continue;
      limit(size, kLongestShortAxis);
      size.typical = std::min(size.typical, kTypicalShortAxis);
    }
    return axes;
  }

 private:
  /// It has about `factor` times the product of these sizes as elements.
  struct Array {
    double factor = 1;
    std::vector<int> sizes;
  };

  static std::int64_t most_of(const SizeClass& size) {
    return static_cast<std::int64_t>(size.interval.most);
  }

  static void limit(SizeClass& size, std::int64_t most) {
    size.interval.most = std::min(most_of(size), most);
    size.typical = std::min(size.typical, most);
  }

  bool is_row(std::size_t size) const { return row_multiples_[size] > 0; }

  void add(const ir::Value& value, bool is_port, const ir::Block& body) {
    Array& array = arrays_.emplace_back();
    for (int axis = 0; axis < value.rank(); ++axis) {
      ir::Value* extent = value.shape[axis];
      array.factor *= static_cast<double>(extent->as_integer().value_or(1));
      const std::optional<int> size = main_size_in(extent, body);
      if (!size) continue;
      if (general_.sizes[*size].interval.is_constant()) {
        array.factor *= static_cast<double>(most_of(general_.sizes[*size]));
        continue;
      }
      array.sizes.push_back(*size);
      if (axis == 0 || axis + 1 < value.rank()) continue;
      const bool is_bare = extent->op != nullptr && extent->op->kind == ir::OpKind::size;
      const std::int64_t multiple = is_port && is_bare ? kVectorBytes / size_of(value.type) : 1;
      row_multiples_[*size] = std::max(row_multiples_[*size], multiple);
    }
  }

  /// An extent such as `n - k + 1` counts as its first size. A wrong guess costs only speed.
  static std::optional<int> main_size_in(ir::Value* extent, const ir::Block& body) {
    std::optional<int> first;
    for (const ir::Op* op : ir::slice({extent}, body)) {
      if (op->kind == ir::OpKind::size) first = std::min(op->number, first.value_or(op->number));
    }
    return first;
  }

  /// Halves the limit of the array's longest axis, until it has fewer than 2^31 elements.
  static void shrink_to_fit(const Array& array, Specialization& specialization) {
    const auto most = [&](int size) { return most_of(specialization.sizes[size]); };
    while (!array.sizes.empty()) {
      double elements = array.factor;
      for (const int size : array.sizes) elements *= static_cast<double>(most(size));
      const int longest = *std::ranges::max_element(array.sizes, {}, most);
      if (elements <= kMostNarrowElements || most(longest) == 1) return;
      limit(specialization.sizes[longest], most(longest) / 2);
    }
  }

  Specialization general_;
  std::vector<Array> arrays_;
  /// For each size: 0 unless it is symbolic and the length of some array's rows.
  std::vector<std::int64_t> row_multiples_;
};

/// Such a kernel has much work even with too few results to fill the GPU.
bool has_contraction(const plan::Plan& plan) {
  return std::ranges::any_of(plan.kernels, [](const plan::Kernel& kernel) {
    return kernel.mapping.strategy == plan::Strategy::contraction;
  });
}

/// All but the general one, in the order in which a call tries them.
std::vector<Candidate> candidates_for(const ir::Function& function, const plan::Plan& fallback) {
  const Specialization& general = fallback.specialization;
  Sizes fixed;
  for (const SizeClass& size : general.sizes) {
    if (size.interval.is_constant()) fixed.push_back(size.typical);
  }
  // With every size known, the best plan is the one that the JIT would make.
  if (fixed.size() == general.sizes.size()) return {{"aligned", plan::sizes_like(function, fixed)}};

  const Shapes shapes(function, general);
  std::vector<Candidate> candidates;
  if (shapes.has_symbolic_rows()) {
    candidates.push_back({"short_rows", shapes.short_rows()});
    candidates.push_back({"medium_rows", shapes.aligned(kLongestMediumRow)});
  } else if (has_contraction(fallback)) {
    candidates.push_back({"short_axes", shapes.short_axes()});
  }
  candidates.push_back({"aligned", shapes.aligned(kLongestNarrowAxis)});
  candidates.push_back({"narrow", shapes.narrow_axes()});
  return candidates;
}

std::vector<std::string> choices_of(const plan::Plan& plan) {
  std::vector<std::string> choices;
  choices.reserve(plan.kernels.size());
  for (const plan::Kernel& kernel : plan.kernels)
    choices.push_back(describe_strategy(kernel.mapping) + describe_launch(kernel));
  return choices;
}

/// Whether the later plan takes all the calls of the earlier one, and runs them in the same way.
bool makes_redundant(const plan::Plan& later, const plan::Plan& earlier) {
  const auto covers = [](const SizeClass& wide, const SizeClass& narrow) {
    return wide.interval.most >= narrow.interval.most &&
           wide.interval.multiple == narrow.interval.multiple;
  };
  return later.specialization.is_aligned && earlier.specialization.is_aligned &&
         std::ranges::equal(later.specialization.sizes, earlier.specialization.sizes, covers) &&
         choices_of(later) == choices_of(earlier);
}

}  // namespace

std::vector<Variant> plan_variants(const ir::Function& function, const FixedSizes& fixed,
                                   const DeviceLimits& target) {
  EmitOptions options;
  options.sizes = fixed;
  Variant fallback{"general",
                   CompiledProgram(function, specialization_for(function, options), target)};

  std::vector<Variant> variants;
  for (const auto& [name, specialization] : candidates_for(function, fallback.compiled.plan())) {
    try {
      Variant next{name, CompiledProgram(function, specialization, target)};
      if (!variants.empty() &&
          makes_redundant(next.compiled.plan(), variants.back().compiled.plan()))
        variants.pop_back();
      variants.push_back(std::move(next));
    } catch (const SourceError&) {
      continue;  // The schedule does not suit this class, so its calls go to a later variant.
    }
  }
  variants.push_back(std::move(fallback));
  return variants;
}

}  // namespace heddle::offline
