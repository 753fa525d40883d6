// Writes scans and filters as ordinary kernels with `running` totals inside, so that the maps
// before and after them fuse in like any others.

#include <algorithm>

#include "ir/rewriter.hpp"
#include "plan/access.hpp"
#include "plan/passes.hpp"
#include "plan/requests.hpp"
#include "plan/scans.hpp"

namespace heddle::plan {
namespace {

using ir::Op;
using ir::Value;
using ir::Values;

class ScanExpander : public ir::Rewriter {
 public:
  using Rewriter::Rewriter;

 private:
  Values rewrite(const Op& op) override {
    if (op.kind == ir::OpKind::scan) return rewrite_scan(op);
    return op.kind == ir::OpKind::filter ? rewrite_filter(op) : copy(op);
  }

  /// What `op`'s body yields at a point. A long reduction there gets a kernel of its own, since a
  /// scan has other work for the threads.
  ir::Builder::Body terms_of(const Op& op) {
    if (!contains(*op.body, is_long) || !std::ranges::all_of(op.body->indices, starts_at_zero))
      return [this, &op](const Values& point) { return inline_block(*op.body, point); };
    const Values arrays = build().generate(copy_block(*op.body));
    for (Value* array : arrays) array->name = "terms";
    return [this, arrays](const Values& point) {
      Values elements;
      for (Value* array : arrays) elements.push_back(build().read(array, point));
      return elements;
    };
  }

  static bool starts_at_zero(const Value* index) { return index->range.start->is(0); }

  Values rewrite_scan(const Op& op) {
    const ir::Builder::Body terms = terms_of(op);
    build().open_block();
    const Values point = add_indices(*op.body);
    const Values own = terms(point);
    const Values totals = build().running(point[op.number], own, copy_combiners(op),
                                          mapped(op.operands), op.reversed);
    return build().generate(build().close_block(totals));
  }

  /// A count of the points that are kept gives each its place.
  Values rewrite_filter(const Op& op) {
    const ir::Builder::Body terms = terms_of(op);
    const std::vector<ir::Range> box = mapped_ranges(op.body->indices);
    Value* length = point_count(box);
    const ir::Builder::Body counted = [&](const Values& at) {
      Values found = terms(point_at(box, at[0]));
      found.push_back(build().running(at[0], {build().cast(found[0], DType::i64)},
                                      {{ir::Combiner::Kind::sum}}, {build().integer(0)}, false)[0]);
      ir::suggest_name(found.back(), "kept_so_far");
      return found;
    };

    const LaunchRequest request = launch_request_of(op.results);
    std::string name = op.body->indices.back()->name;
    if (suits_a_scan(request, {name})) return write_kept(op, length, name, counted);

    // The launch is for a kernel that only moves the elements. Its index has two names.
    const Values arrays = build().generate(build().block({build().up_to(length)}, {name}, counted));
    if (names_index(request, "chunk")) name = "chunk";
    return write_kept(op, length, name, [&](const Values& at) {
      Values found;
      for (Value* array : arrays) found.push_back(build().read(array, at));
      return found;
    });
  }

  /// `counted` gives whether a point is kept, its value, and how many are kept up to it.
  Values write_kept(const Op& op, Value* length, const std::string& name,
                    const ir::Builder::Body& counted) {
    const auto none = [&](const Values&) { return Values{build().integer(0)}; };
    Value* count = length->interval.least > 0 ? build().undefined(DType::i64, {})
                                              : build().generate(build().block({}, {}, none))[0];
    count->name = "count";
    Value* kept = build().undefined(op.result()->type, mapped(op.result()->shape));
    Value* one = build().integer(1);
    ir::Block* body = build().block({build().up_to(length)}, {name}, [&](const Values& at) {
      const Values found = counted(at);
      when(found[0], [&] { build().write(0, {build().sub(found[2], one)}, found[1]); });
      // As a bounds check, the test for the last point vanishes from interior tiles.
      Value* has_next = build().inside(at[0], build().sub(length, one));
      when(build().apply(ir::Primitive::bit_not, {has_next}),
           [&] { build().write(1, {}, found[2]); });
      return Values{};
    });
    Values results = build().scatter(body, {kept, count}, ir::WriteMode::update);
    results[1]->name = "count";
    return results;
  }

  void when(Value* condition, const std::function<void()>& action) {
    const auto arm = [&] {
      action();
      return Values{};
    };
    build().branch(condition, arm, [] { return Values{}; });
  }
};

}  // namespace

ir::Function expand_scans(const ir::Function& function) {
  return ScanExpander(function).run("expanding scans");
}

}  // namespace heddle::plan
