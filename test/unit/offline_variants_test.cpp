#include <gtest/gtest.h>

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "examples.hpp"
#include "jit/execute.hpp"
#include "offline/variants.hpp"
#include "values/arguments.hpp"
#include "values/compare.hpp"

namespace heddle {
namespace {

using offline::plan_variants;
using offline::Variant;

Program example(const std::string& name) {
  return Program::from_file(example_files().at(name), {});
}

bool serves(const Variant& variant, const Sizes& sizes) {
  const auto holds = [](const plan::SizeClass& served, std::int64_t size) {
    return served.interval.least <= size && size <= served.interval.most &&
           size % served.interval.multiple == 0;
  };
  return std::ranges::equal(variant.compiled.plan().specialization.sizes, sizes, holds);
}

/// The variant that a call on aligned arrays takes.
std::string chosen(const Program& program, const Sizes& sizes) {
  for (const Variant& variant :
       plan_variants(program.function(), {}, limits_of_architecture("sm_90"))) {
    if (serves(variant, sizes)) return variant.name;
  }
  return "none";
}

/// For a program that cannot fault, with only arrays as parameters and one result.
HostArray simulate(Variant variant, Device& device, const Arguments& given, HostArray result) {
  std::vector<void*> memory;
  DeviceArguments arguments{.sizes = given.sizes};
  for (const HostArray& value : given.values) {
    memory.push_back(device.allocate(value.byte_count(), nullptr));
    device.upload(memory.back(), value.data(), value.byte_count(), nullptr);
    arguments.parameters.push_back({.array = memory.back()});
  }
  arguments.results = {memory.emplace_back(device.allocate(result.byte_count(), nullptr))};
  execute(Executable(std::move(variant.compiled), device), arguments);
  device.download(result.data(), memory.back(), result.byte_count(), nullptr);
  for (void* allocation : memory) device.release(allocation, nullptr);
  return result;
}

/// The sizes must pass every guard.
void expect_every_variant_right(const std::string& name, const ArgumentTexts& texts) {
  const std::unique_ptr<Device> device = open_simulator();
  const Program program = example(name);
  const Arguments given = bind_arguments(program.signature(), texts);
  const HostArray expected = program.interpret(given.values, given.sizes).front();
  for (Variant& variant : plan_variants(program.function(), {}, device->limits())) {
    SCOPED_TRACE(name + ", " + variant.name);
    ASSERT_TRUE(serves(variant, given.sizes));
    const HostArray found =
        simulate(std::move(variant), *device, given, HostArray(expected.type(), expected.shape()));
    const Comparison comparison = compare(name, found, expected);
    EXPECT_TRUE(comparison.agrees) << comparison.report;
  }
}

TEST(OfflineVariants, AgreeWithTheInterpreter) {
  expect_every_variant_right("prefix_sum", {{"x=random"}, {"n=5001"}});
  expect_every_variant_right("softmax", {{"x=random"}, {"rows=19", "cols=204"}});
  expect_every_variant_right("blur", {{"img=random", "taps=random"}, {"h=75", "w=252"}});
  expect_every_variant_right("matmul", {{"a=random", "b=random"}, {"m=35", "k=20", "n=132"}});
}

TEST(OfflineVariants, FollowTheShapeOfTheCall) {
  const Program rows = example("layernorm");
  EXPECT_EQ(chosen(rows, {1 << 20, 255}), "short_rows");
  EXPECT_EQ(chosen(rows, {65536, 4096}), "medium_rows");
  EXPECT_EQ(chosen(rows, {8192, 8192}), "aligned");
  EXPECT_EQ(chosen(rows, {8192, 8196}), "narrow");  // Eight bf16 make 16 bytes.
  EXPECT_EQ(chosen(rows, {65536, 32768}), "narrow");
  EXPECT_EQ(chosen(rows, {std::int64_t{1} << 31, 8}), "general");

  const Program vector = example("vector_add");
  EXPECT_EQ(chosen(vector, {(1 << 28) + 1}), "aligned");
  EXPECT_EQ(chosen(vector, {(std::int64_t{1} << 31) + 7}), "general");
}

TEST(OfflineVariants, SplitTheTermsOfFewPairs) {
  const Program pairs = example("nbody");
  EXPECT_EQ(chosen(pairs, {1 << 19}), "short_axes");
  EXPECT_EQ(chosen(pairs, {(1 << 19) + 1}), "aligned");
  const std::vector<Variant> variants =
      plan_variants(pairs.function(), {}, limits_of_architecture("sm_90"));
  EXPECT_GT(variants.front().compiled.plan().kernels.front().mapping.parts, 1);
  EXPECT_EQ(chosen(example("dot"), {1 << 16}), "aligned");
}

TEST(OfflineVariants, SplitPairsIntoWholeWaves) {
  const Program pairs = example("nbody");
  const std::vector<Variant> variants =
      plan_variants(pairs.function(), {{"n", 65536}}, limits_of_architecture("sm_90"));
  // 32 tiles in 33 parts are 8 blocks for each of the 132 multiprocessors.
  EXPECT_EQ(variants.front().compiled.plan().kernels.front().mapping.parts, 33);
}

TEST(OfflineVariants, CountConstantExtentsTowardsTheLimit) {
  const Program program = Program::from_text("a.hd", "fn f(x: u8[h, w, 64]) = x / 2;", {});
  EXPECT_EQ(chosen(program, {4096, 4096}), "aligned");
  EXPECT_EQ(chosen(program, {8192, 4096}), "narrow");
}

TEST(OfflineVariants, WithEverySizeFixedHaveTheKernelsOfTheJit) {
  const Program program = example("softmax");
  const DeviceLimits target = limits_of_architecture("sm_90");
  const std::vector<Variant> variants =
      plan_variants(program.function(), {{"rows", 32768}, {"cols", 4096}}, target);
  const CompiledProgram jit(program.function(), plan::sizes_like(program.function(), {32768, 4096}),
                            target);
  ASSERT_EQ(variants.size(), 2U);
  EXPECT_EQ(variants.front().compiled.cuda().text, jit.cuda().text);
  EXPECT_FALSE(variants.back().compiled.plan().specialization.is_aligned);
}

}  // namespace
}  // namespace heddle
