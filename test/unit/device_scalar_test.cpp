// heddle/device/scalar.cuh and border.cuh.

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>

#include "kernel_fixture.hpp"

namespace heddle::test {
namespace {

// The host fills in each case's operands, and a block fills in its results.
const std::string kCases = R"(
template <class T>
struct IntegerCase {
  T a, b, add, sub, mul, neg, abs, div, mod, shl, shr, min, max, popcount, clz, ceil_div;
};
template <class T>
struct FloatCase { T a, b, mod, min, max, is_nan, is_inf, rsqrt, infinity, quiet_nan; };
template <class T>
struct BorderCase { T index, extent, inside, clamp, wrap, mirror, reflect; };
)";

template <class T>
struct IntegerCase {
  T a, b, add, sub, mul, neg, abs, div, mod, shl, shr, min, max, popcount, clz, ceil_div;
};
template <class T>
struct FloatCase {
  T a, b, mod, min, max, is_nan, is_inf, rsqrt, infinity, quiet_nan;
};
template <class T>
struct BorderCase {
  T index, extent, inside, clamp, wrap, mirror, reflect;
};

const KernelSource kSource = {
    kCases + R"(
#include "heddle/device/border.cuh"
using namespace heddle::types;

template <class T>
__device__ void work(IntegerCase<T>& c) {
  const T a = c.a, b = c.b;
  c = {a, b, heddle::add(a, b), heddle::sub(a, b), heddle::mul(a, b), heddle::neg(a),
       heddle::abs(a), heddle::div(a, b), heddle::mod(a, b), heddle::shl(a, b), heddle::shr(a, b),
       heddle::min(a, b), heddle::max(a, b), T(heddle::popcount(a)), T(heddle::clz(a)),
       a > 0 && b > 0 ? heddle::ceil_div(a, b) : 0};
}

template <class T>
__device__ void work(FloatCase<T>& c) {
  constexpr T kInfinity = heddle::infinity<T>(), kNan = heddle::quiet_nan<T>();
  const T a = c.a, b = c.b;
  c = {a, b, heddle::mod(a, b), heddle::min(a, b), heddle::max(a, b), T(heddle::is_nan(a)),
       T(heddle::is_inf(a)), heddle::rsqrt(a), kInfinity, kNan};
}

template <class T>
__device__ void work(BorderCase<T>& c) {
  const T i = c.index, n = c.extent;
  c = {i, n, heddle::inside(i, n), heddle::clamp_index(i, n), heddle::wrap_index(i, n),
       heddle::mirror_index(i, n), heddle::reflect_index(i, n)};
}

#define KERNEL(name, Case) \
  extern "C" __global__ void name(Case* cases) { work(cases[blockIdx.x]); }
KERNEL(on_i32, IntegerCase<i32>)
KERNEL(on_u32, IntegerCase<u32>)
KERNEL(on_i64, IntegerCase<i64>)
KERNEL(on_u64, IntegerCase<u64>)
KERNEL(on_f32, FloatCase<float>)
KERNEL(on_f64, FloatCase<double>)
KERNEL(border32, BorderCase<i32>)
KERNEL(border64, BorderCase<i64>)
)",
    {"on_i32", "on_u32", "on_i64", "on_u64", "on_f32", "on_f64", "border32", "border64"}};

__extension__ using Wide = __int128;

Wide floor_mod(Wide a, Wide b) { return b == 0 ? 0 : (a % b + b) % b; }

template <class T>
std::vector<T> edge_values() {
  constexpr T kLeast = std::numeric_limits<T>::min();
  constexpr T kMost = std::numeric_limits<T>::max();
  std::vector<T> values = {kLeast, kLeast + 1, kMost, kMost - 1, kMost / 2, kMost / 2 + 2, 33, 64};
  for (int small = -13; small <= 13; ++small) values.push_back(static_cast<T>(small));
  return values;
}

template <class T>
void check_integers(const IntegerCase<T>& c) {
  SCOPED_TRACE(testing::Message() << "a = " << c.a << ", b = " << c.b);
  using Unsigned = std::make_unsigned_t<T>;
  const Wide a = c.a;
  const Wide b = c.b;
  const Wide power = Wide{1} << static_cast<int>(floor_mod(b, 8 * sizeof(T)));
  EXPECT_EQ(c.add, T(a + b));
  EXPECT_EQ(c.sub, T(a - b));
  EXPECT_EQ(c.mul, T(Unsigned(a) * Unsigned(b)));
  EXPECT_EQ(c.neg, T(-a));
  EXPECT_EQ(c.abs, T(a < 0 ? -a : a));
  EXPECT_EQ(c.div, T(b == 0 ? 0 : (a - floor_mod(a, b)) / b));
  EXPECT_EQ(c.mod, T(floor_mod(a, b)));
  EXPECT_EQ(c.shl, T(a * power));
  EXPECT_EQ(c.shr, T((a - floor_mod(a, power)) / power));
  EXPECT_EQ(c.min, std::min(c.a, c.b));
  EXPECT_EQ(c.max, std::max(c.a, c.b));
  EXPECT_EQ(c.popcount, T(std::popcount(Unsigned(a))));
  EXPECT_EQ(c.clz, T(std::countl_zero(Unsigned(a))));
  EXPECT_EQ(c.ceil_div, T(a > 0 && b > 0 ? (a + b - 1) / b : 0));
}

template <class T>
void check_borders(const BorderCase<T>& c) {
  SCOPED_TRACE(testing::Message() << "index " << c.index << ", extent " << c.extent);
  const Wide i = c.index;
  const Wide n = c.extent;
  const Wide mirrored = floor_mod(i, 2 * n);
  const Wide reflected = floor_mod(i, 2 * n - 2);
  EXPECT_EQ(c.inside, i >= 0 && i < n);
  EXPECT_EQ(c.clamp, T(n == 0 ? 0 : std::clamp<Wide>(i, 0, n - 1)));
  EXPECT_EQ(c.wrap, T(floor_mod(i, n)));
  EXPECT_EQ(c.mirror, T(n == 0 ? 0 : mirrored < n ? mirrored : 2 * n - 1 - mirrored));
  EXPECT_EQ(c.reflect, T(n == 0 ? 0 : reflected < n ? reflected : 2 * n - 2 - reflected));
}

/// Tells 0 from -0, and takes all NaNs for equal.
bool identical(double a, double b) {
  return std::isnan(a) ? std::isnan(b) : a == b && std::signbit(a) == std::signbit(b);
}

class Scalars : public KernelTest<kSource> {
 protected:
  template <class Case>
  std::vector<Case> work(const std::string& kernel, std::vector<Case> cases) {
    run(kernel, shape(cases.size(), 1), cases);
    return cases;
  }

  template <class T>
  void test_integers(const std::string& kernel) {
    std::vector<IntegerCase<T>> cases;
    for (const T a : edge_values<T>()) {
      for (const T b : edge_values<T>()) cases.push_back({a, b});
    }
    for (const auto& c : work(kernel, cases)) check_integers(c);
  }

  template <class T>
  void test_borders(const std::string& kernel) {
    std::vector<BorderCase<T>> cases;
    for (const T index : edge_values<T>()) {
      for (const T extent : edge_values<T>()) {
        if (extent >= 0) cases.push_back({index, extent});
      }
    }
    for (const auto& c : work(kernel, cases)) check_borders(c);
  }

  template <class T>
  void test_floats(const std::string& kernel) {
    constexpr T kInf = std::numeric_limits<T>::infinity();
    constexpr T kNan = std::numeric_limits<T>::quiet_NaN();
    // a, b, mod, min, max, is_nan, is_inf
    const std::vector<FloatCase<T>> wanted = {{4, 2.5, 1.5, 2.5, 4, 0, 0},
                                              {-9, 4, 3, -9, 4, 0, 0},
                                              {9, -4, -3, -4, 9, 0, 0},
                                              {-8, 4, 0, -8, 4, 0, 0},
                                              {8, -4, -0.0, -4, 8, 0, 0},
                                              {1, 0, kNan, 0, 1, 0, 0},
                                              {kNan, 2, kNan, kNan, kNan, 1, 0},
                                              {2, kNan, kNan, kNan, kNan, 0, 0},
                                              {-kInf, 2, kNan, -kInf, 2, 0, 1},
                                              {-1, kInf, kInf, -1, kInf, 0, 0},
                                              {0, -0.0, kNan, -0.0, 0, 0, 0},
                                              {-0.0, 0, kNan, -0.0, 0, 0, 0},
                                              {kInf, kInf, kNan, kInf, kInf, 0, 1}};
    std::vector<FloatCase<T>> cases;
    for (const auto& want : wanted) cases.push_back({want.a, want.b});
    cases = work(kernel, cases);
    for (std::size_t i = 0; i < cases.size(); ++i) {
      SCOPED_TRACE(testing::Message() << "a = " << cases[i].a << ", b = " << cases[i].b);
      EXPECT_PRED2(identical, cases[i].mod, wanted[i].mod);
      EXPECT_PRED2(identical, cases[i].min, wanted[i].min);
      EXPECT_PRED2(identical, cases[i].max, wanted[i].max);
      EXPECT_EQ(cases[i].is_nan, wanted[i].is_nan);
      EXPECT_EQ(cases[i].is_inf, wanted[i].is_inf);
    }
    EXPECT_NEAR(cases[0].rsqrt, 0.5, 2 * std::numeric_limits<T>::epsilon());
    EXPECT_EQ(cases[0].infinity, kInf);
    EXPECT_TRUE(std::isnan(cases[0].quiet_nan));
  }
};

TEST_P(Scalars, DivisionRoundsDown) {
  constexpr int kLeast = std::numeric_limits<int>::min();
  const auto cases = work<IntegerCase<int>>("on_i32", {{-9, 4}, {9, -4}, {9, 0}, {kLeast, -1}});
  const int quotients[] = {-3, -3, 0, kLeast};
  const int remainders[] = {3, -3, 0, 0};
  for (std::size_t i = 0; i < cases.size(); ++i) {
    EXPECT_EQ(cases[i].div, quotients[i]);
    EXPECT_EQ(cases[i].mod, remainders[i]);
  }
}

TEST_P(Scalars, IntegersAgreeWithWiderArithmetic) {
  test_integers<std::int32_t>("on_i32");
  test_integers<std::uint32_t>("on_u32");
  test_integers<std::int64_t>("on_i64");
  test_integers<std::uint64_t>("on_u64");
}

TEST_P(Scalars, FloatsKeepNanAndSigns) {
  test_floats<float>("on_f32");
  test_floats<double>("on_f64");
}

TEST_P(Scalars, BordersNearAnArrayOfThree) {
  // index, extent, inside, clamp, wrap, mirror, reflect
  const BorderCase<int> wanted[] = {
      {-2, 3, 0, 0, 1, 1, 2}, {-1, 3, 0, 0, 2, 0, 1}, {3, 3, 0, 2, 0, 2, 1}, {4, 3, 0, 2, 1, 1, 0}};
  for (const BorderCase<int>& want : wanted) {
    const auto got = work<BorderCase<int>>("border32", {{want.index, want.extent}})[0];
    EXPECT_EQ(std::tie(got.inside, got.clamp, got.wrap, got.mirror, got.reflect),
              std::tie(want.inside, want.clamp, want.wrap, want.mirror, want.reflect));
  }
}

TEST_P(Scalars, BordersHoldHoweverFarOut) {
  test_borders<std::int32_t>("border32");
  test_borders<std::int64_t>("border64");
}

INSTANTIATE_TEST_SUITE_P(On, Scalars, testing::Values("forward", "gpu"), target_name);

TEST(ScalarHeaders, CompileCleanly) { expect_no_nvrtc_warning(kSource); }

}  // namespace
}  // namespace heddle::test
