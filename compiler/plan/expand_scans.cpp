// A scan takes three steps: each thread totals a chunk, the totals are scanned in the same way,
// and each thread goes through its chunk again, starting from what came before it.

#include "ir/rewriter.hpp"
#include "plan/passes.hpp"
#include "plan/requests.hpp"

namespace heddle::plan {
namespace {

using ir::Op;
using ir::Value;
using ir::Values;

constexpr std::int64_t kChunk = 16;

/// A scan along `axis` of a box, from position 0 upwards.
struct Scan {
  Values shape;
  std::vector<std::string> names;
  std::size_t axis = 0;
  Values identities;
  std::function<Values(const Values& point)> terms;
  std::function<Values(const Values& earlier, const Values& later)> combine;
  Values targets;
  /// Receives the totals just before and just after a point.
  std::function<void(const Values& point, const Values& before, const Values& after)> write;
};

class ScanExpander : public ir::Rewriter {
 public:
  ScanExpander(const ir::Function& function, const Context& context)
      : Rewriter(function),
        context_(context),
        estimates_(build().function(), context.specialization) {}

 private:
  Values rewrite(const Op& op) override {
    if (op.kind == ir::OpKind::scan) return rewrite_scan(op);
    return op.kind == ir::OpKind::filter ? rewrite_filter(op) : copy(op);
  }

  Values rewrite_scan(const Op& op) {
    Scan scan{.shape = mapped(op.result()->shape),
              .axis = static_cast<std::size_t>(op.number),
              .identities = mapped(op.operands)};
    for (const Value* index : op.body->indices) scan.names.push_back(index->name);
    for (const Value* result : op.results)
      scan.targets.push_back(build().undefined(result->type, scan.shape));
    const auto element_at = [&](Values point) {
      Value*& position = point[scan.axis];
      if (op.reversed)
        position = build().sub(build().sub(scan.shape[scan.axis], build().integer(1)), position);
      return point;
    };
    scan.terms = [&](const Values& point) { return inline_block(*op.body, element_at(point)); };
    scan.combine = [&](const Values& a, const Values& b) {
      return op.reversed ? combine(op, b, a) : combine(op, a, b);
    };
    scan.write = [&](const Values& point, const Values&, const Values& after) {
      write_all(element_at(point), after);
    };
    return expand(scan);
  }

  /// A scan of which points are kept gives each its place.
  Values rewrite_filter(const Op& op) {
    const std::vector<ir::Range> box = mapped_ranges(op.body->indices);
    Value* count = point_count(box);
    const auto yield_at = [&](const Values& point, std::size_t which) {
      return inline_block(*op.body, point_at(box, point[0]))[which];
    };
    Value* kept =
        build().generate(build().block({build().up_to(count)}, {"i"}, [&](const Values& at) {
          return Values{yield_at(at, 0)};
        }))[0];
    kept->name = "is_kept";
    place(build().function(), kept, ir::Space::global,
          "both passes of the filter must agree on it");

    Scan scan{.shape = {count}, .names = {"i"}, .identities = {build().integer(0)}};
    scan.targets = {
        build().undefined(op.result()->type, mapped(op.result()->shape)),
        build().generate(build().block({}, {}, [&](const Values&) { return scan.identities; }))[0]};
    scan.targets[1]->name = "count";
    scan.terms = [&](const Values& point) {
      return Values{build().cast(build().read(kept, point), DType::i64)};
    };
    scan.combine = [&](const Values& a, const Values& b) {
      return Values{build().add(a[0], b[0])};
    };
    scan.write = [&](const Values& point, const Values& before, const Values& after) {
      when(build().read(kept, point), [&] { build().write(0, before, yield_at(point, 1)); });
      when(build().apply(ir::Primitive::equal, {build().add(point[0], build().integer(1)), count}),
           [&] { build().write(1, {}, after[0]); });
    };
    return expand(scan);
  }

  void when(Value* condition, const std::function<void()>& action) {
    const auto arm = [&] {
      action();
      return Values{};
    };
    build().branch(condition, arm, [] { return Values{}; });
  }

  void write_all(const Values& point, const Values& values) {
    for (std::size_t at = 0; at < values.size(); ++at)
      build().write(static_cast<int>(at), point, values[at]);
  }

  bool suits_one_thread_a_line(const Scan& scan) {
    const ir::Range line = build().up_to(scan.shape[scan.axis]);
    if (estimates_.length(line) <= 4 * kChunk &&
        (scan.names[scan.axis] == "chunk" || longest(line) <= kLongestSingleTotal))
      return true;
    double lines = 1;
    for (std::size_t axis = 0; axis < scan.shape.size(); ++axis) {
      if (axis != scan.axis) lines *= estimates_.length(build().up_to(scan.shape[axis]));
    }
    return scan.axis + 1 < scan.shape.size() && lines >= context_.busy_threads() &&
           longest(line) <= kLongestSingleTotal;
  }

  Values expand(const Scan& scan) {
    Value* length = scan.shape[scan.axis];
    const bool is_one_chunk = suits_one_thread_a_line(scan);
    Value* chunk = is_one_chunk ? length : build().integer(kChunk);
    Scan of_totals{scan.shape, scan.names, scan.axis, scan.identities, nullptr, scan.combine};
    of_totals.shape[scan.axis] =
        is_one_chunk ? build().integer(1) : build().ceil_div(length, chunk);
    of_totals.names[scan.axis] = "chunk";
    std::vector<ir::Range> chunks;
    for (Value* extent : of_totals.shape) chunks.push_back(build().up_to(extent));

    Values prefixes;
    if (!is_one_chunk) {
      const Values totals =
          build().generate(build().block(chunks, of_totals.names, [&](const Values& at) {
            return go_through_chunk(scan, at, chunk, scan.identities, false);
          }));
      for (Value* total : totals) {
        total->name = "chunk_totals";
        place(build().function(), total, ir::Space::global, "the scan reads it twice");
        of_totals.targets.push_back(build().undefined(total->type, total->shape));
      }
      of_totals.terms = [&](const Values& point) { return read_all(totals, point); };
      of_totals.write = [&](const Values& point, const Values& before, const Values&) {
        write_all(point, before);
      };
      prefixes = expand(of_totals);
      for (Value* prefix : prefixes) prefix->name = "chunk_prefixes";
    }
    ir::Block* body = build().block(chunks, of_totals.names, [&](const Values& at) {
      go_through_chunk(scan, at, chunk, is_one_chunk ? scan.identities : read_all(prefixes, at),
                       true);
      return Values{};
    });
    return build().scatter(body, scan.targets, ir::WriteMode::update);
  }

  Values read_all(const Values& arrays, const Values& point) {
    Values elements;
    for (Value* array : arrays) elements.push_back(build().read(array, point));
    return elements;
  }

  Values go_through_chunk(const Scan& scan, Values point, Value* chunk, const Values& initial,
                          bool writes) {
    Value*& position = point[scan.axis];
    Value* first =
        longest(position->range) <= 1 ? build().integer(0) : build().mul(position, chunk);
    build().open_loop();
    position = build().add(first, build().add_index(build().up_to(chunk), "step"));
    Values before;
    for (const Value* value : initial) {
      before.push_back(build().add_argument(*value));
      before.back()->name = "running";
    }
    const auto step = [&] {
      const Values after = scan.combine(before, scan.terms(point));
      if (writes) scan.write(point, before, after);
      return after;
    };
    const Values after =
        build().branch(build().less(position, scan.shape[scan.axis]), step, [&] { return before; });
    return build().loop(build().close_block(after), initial);
  }

  const Context& context_;
  Estimates estimates_;
};

}  // namespace

ir::Function expand_scans(const ir::Function& function, const Context& context) {
  return ScanExpander(function, context).run("expanding scans");
}

}  // namespace heddle::plan
