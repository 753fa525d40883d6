// Any size may be 0, and the planner divides by sizes.

#include <gtest/gtest.h>

#include <cfenv>
#include <cstdint>
#include <string>
#include <vector>

#include "jit/program.hpp"
#include "plan/plan.hpp"

namespace heddle {
namespace {

/// Plans with every set of the sizes at 0, and the others large.
void expect_no_nan_in_planning(const std::string& source) {
  const Program program = Program::from_text("test.hd", source, {});
  const ir::Function& function = program.function();
  const std::size_t count = function.sizes.size();
  for (unsigned empty = 1; empty < 1U << count; ++empty) {
    std::vector<std::int64_t> sizes(count);
    for (std::size_t at = 0; at < count; ++at) sizes[at] = (empty >> at & 1) != 0 ? 0 : 4096;
    std::feclearexcept(FE_INVALID);
    plan::make_plan(function, plan::sizes_like(function, sizes), limits_of_architecture("sm_90"));
    EXPECT_EQ(std::fetestexcept(FE_INVALID), 0) << testing::PrintToString(sizes);
  }
}

TEST(EmptyPlan, ProductWhoseTermsALaunchNames) {
  expect_no_nan_in_planning(R"(
    fn f(a: u8[m, k], b: f32[k, n]) -> (c: f32[m, n]) {
      c[i, j] = sum(a[i, p] * b[p, j] for p < k);
    }
    schedule f { launch c block(32, 32) items(j: 8, i: 8, p: 4); })");
}

TEST(EmptyPlan, ProductOfHalves) {
  expect_no_nan_in_planning(R"(
    fn f(a: bf16[m, k], b: bf16[n, k]) -> (c: f32[m, n]) {
      c[i, j] = sum(a[i, p] * b[j, p] for p < k);
    })");
}

TEST(EmptyPlan, RowsWhoseTermsALaunchNames) {
  expect_no_nan_in_planning(R"(
    fn f(x: f32[m, n]) -> (y: f32[m]) { y[i] = sum(x[i, j] for j < n); }
    schedule f { launch y items(j: 2); })");
}

TEST(EmptyPlan, RowScan) {
  expect_no_nan_in_planning(
      "fn f(x: f32[m, n]) -> (y: f32[m, n]) { y[i, j] = sum(x[i, p] for p <= j); }");
}

TEST(EmptyPlan, ColumnScan) {
  expect_no_nan_in_planning(
      "fn f(x: f32[m, n]) -> (y: f32[m, n]) { y[i, j] = sum(x[p, j] for p <= i); }");
}

}  // namespace
}  // namespace heddle
