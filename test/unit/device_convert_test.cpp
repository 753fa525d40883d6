// heddle/device/convert.cuh, against the casts' rules worked in long double.

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>
#include <random>

#include "heddle/dtype.hpp"
#include "kernel_fixture.hpp"

namespace heddle::test {
namespace {

// Values travel as their bits, and the types are in the order of DType.
const KernelSource kSource = {R"(
#include "heddle/device/scalar.cuh"
using namespace heddle::types;

template <class To, class From>
__device__ u64 cast_bits(u64 bits) {
  From from;
  memcpy(&from, &bits, sizeof(From));
  const To to = heddle::convert<To>(from);
  u64 result = 0;
  memcpy(&result, &to, sizeof(To));
  return result;
}

template <class... Types>
struct Casts {
  template <class From>
  static __device__ void from_one(int to, u64& bits) {
    ((bits = to-- == 0 ? cast_bits<Types, From>(bits) : bits), ...);
  }
  static __device__ void apply(int from, int to, u64& bits) {
    ((from-- == 0 ? from_one<Types>(to, bits) : void()), ...);
  }
};

extern "C" __global__ void cast(int from, int to, u64* bits) {
  using All = Casts<bool, i8, u8, i16, u16, i32, u32, i64, u64, f16, bf16, float, double>;
  All::apply(from, to, bits[blockIdx.x]);
}
)",
                              {"cast"}};

using Bits = std::uint64_t;
using Exact = long double;
static_assert(std::numeric_limits<Exact>::digits >= 64);

constexpr int kTypeCount = static_cast<int>(DType::f64) + 1;
constexpr double kInf = std::numeric_limits<double>::infinity();
constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

int width(DType type) { return 8 * size_of(type); }
Bits low_bits(Bits bits, int count) { return bits & (~Bits{0} >> (64 - count)); }

struct FloatFormat {
  int fraction_bits;
  int bias;
};

FloatFormat format_of(DType type) {
  if (type == DType::f16) return {10, 15};
  if (type == DType::bf16) return {7, 127};
  return type == DType::f32 ? FloatFormat{23, 127} : FloatFormat{52, 1023};
}

Exact decode(DType type, Bits bits) {
  const bool top_bit = (bits >> (width(type) - 1) & 1) != 0;
  if (!is_float(type)) {
    const bool negative = is_signed_integer(type) && top_bit;
    return Exact(low_bits(bits, width(type))) - (negative ? std::ldexp(1.0L, width(type)) : 0);
  }
  const auto [fraction_bits, bias] = format_of(type);
  const int exponent = static_cast<int>(low_bits(bits, width(type) - 1) >> fraction_bits);
  const Exact fraction = std::ldexp(Exact(low_bits(bits, fraction_bits)), -fraction_bits);
  Exact magnitude = std::ldexp(1 + fraction, exponent - bias);
  if (exponent == 0) magnitude = std::ldexp(fraction, 1 - bias);
  if (exponent == 2 * bias + 1) magnitude = fraction == 0 ? kInf : kNan;
  return top_bit ? -magnitude : magnitude;
}

Exact expected_cast(DType from, DType to, Exact value) {
  if (to == DType::boolean) return value != 0 ? 1 : 0;
  if (is_float(to)) {
    if (value == 0 || !std::isfinite(value)) return value;
    const auto [fraction_bits, bias] = format_of(to);
    const Exact unit = std::ldexp(1.0L, std::max(std::ilogb(value), 1 - bias) - fraction_bits);
    const Exact rounded = std::nearbyint(value / unit) * unit;
    return std::abs(rounded) >= std::ldexp(1.0L, bias + 1) ? rounded * kInf : rounded;
  }
  if (!is_float(from)) return decode(to, value < 0 ? -Bits(-value) : Bits(value));
  const Exact range = std::ldexp(1.0L, width(to));
  const Exact least = is_signed_integer(to) ? -range / 2 : 0;
  return std::isnan(value) ? 0 : std::clamp(std::trunc(value), least, least + range - 1) + 0;
}

/// Random leading bits and then zeros, and their neighbours: the ends of ranges, ties, near-ties.
std::vector<Bits> telling_inputs(DType type) {
  if (type == DType::boolean) return {0, 1};
  std::mt19937_64 random(1);
  std::vector<Bits> inputs = {0, ~Bits{0}};
  for (int i = 0; i < 1000; ++i) {
    const int digits = static_cast<int>(random() % 13);
    const Bits leading = (random() >> 1 >> (63 - digits)) << 1 << (63 - digits);
    Bits bits = (leading | Bits{1} << 63) >> (63 - random() % width(type));
    if (is_float(type)) {
      const auto [fraction_bits, bias] = format_of(type);
      const Bits near_one = bias - 30 + random() % 100;
      const Bits exponents[] = {near_one, near_one, near_one, 0, ~Bits{0}};
      bits = exponents[i % 5] << fraction_bits | leading >> (64 - fraction_bits);
      bits ^= random() << (width(type) - 1);
    }
    inputs.insert(inputs.end(), {bits, bits + 1, bits - 1, -bits, -bits - 1, random()});
  }
  return inputs;
}

class Convert : public KernelTest<kSource> {
 protected:
  std::vector<Bits> cast(DType from, DType to, std::vector<Bits> bits) {
    run("cast", shape(bits.size(), 1), static_cast<int>(from), static_cast<int>(to), bits);
    return bits;
  }
  Bits from_f32(DType to, float x) {
    return cast(DType::f32, to, {std::bit_cast<std::uint32_t>(x)})[0];
  }
  Bits from_f64(DType to, double x) { return cast(DType::f64, to, {std::bit_cast<Bits>(x)})[0]; }
};

TEST_P(Convert, FloatToIntegerSaturatesAndTakesNanToZero) {
  EXPECT_EQ(from_f32(DType::u8, -3), 0U);
  EXPECT_EQ(from_f32(DType::u8, 300), 255U);
  EXPECT_EQ(from_f32(DType::u8, kNan), 0U);
  EXPECT_EQ(from_f32(DType::i8, -1.9F), 0xffU);
  EXPECT_EQ(from_f32(DType::i32, 0x1p31F), 0x7fff'ffffU);
  EXPECT_EQ(from_f32(DType::i64, kNan), 0U);
  EXPECT_EQ(from_f64(DType::i32, kNan), 0U);
  EXPECT_EQ(from_f64(DType::u64, kInf), ~Bits{0});
}

TEST_P(Convert, RoundsOnceToNearestEven) {
  EXPECT_EQ(from_f32(DType::f16, 2049), 0x6800U);
  EXPECT_EQ(from_f32(DType::f16, 2051), 0x6802U);
  EXPECT_EQ(from_f32(DType::f16, 65519), 0x7bffU);
  EXPECT_EQ(from_f32(DType::f16, 65520), 0x7c00U);
  EXPECT_EQ(from_f32(DType::f16, 0x1p-25F), 0U);
  EXPECT_EQ(from_f32(DType::bf16, 257), 0x4380U);
  // Each of these is just past a tie, and would become that tie as a float.
  EXPECT_EQ(from_f64(DType::f16, 2049 + 0x1p-30), 0x6801U);
  EXPECT_EQ(from_f64(DType::bf16, 257 + 0x1p-30), 0x4381U);
  EXPECT_EQ(cast(DType::i32, DType::bf16, {0x4040'0001})[0], 0x4e81U);
  EXPECT_EQ(cast(DType::u64, DType::bf16, {0x8080'0000'0000'0001})[0], 0x5f01U);
}

TEST_P(Convert, EveryPairOfTypesFollowsTheRules) {
  for (int from_index = 0; from_index < kTypeCount; ++from_index) {
    const auto from = static_cast<DType>(from_index);
    const std::vector<Bits> inputs = telling_inputs(from);
    for (int to_index = 0; to_index < kTypeCount; ++to_index) {
      const auto to = static_cast<DType>(to_index);
      const std::vector<Bits> outputs = cast(from, to, inputs);
      for (std::size_t i = 0; i < inputs.size(); ++i) {
        const Exact want = expected_cast(from, to, decode(from, inputs[i]));
        const Exact got = decode(to, outputs[i]);
        if (std::isnan(want) && std::isnan(got)) continue;
        if (got == want && std::signbit(got) == std::signbit(want)) continue;
        FAIL() << name_of(to) << " of the " << name_of(from) << " with bits " << std::hex
               << inputs[i] << " is " << got << ", not " << want;
      }
    }
  }
}

INSTANTIATE_TEST_SUITE_P(On, Convert, testing::Values("forward", "gpu"), target_name);

TEST(ConvertHeader, CompilesCleanly) { expect_no_nvrtc_warning(kSource); }

}  // namespace
}  // namespace heddle::test
