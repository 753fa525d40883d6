#include <gtest/gtest.h>

#include <array>

#include "heddle/device_limits.hpp"
#include "scoped_variable.hpp"
#include "throws_error.hpp"
#include "toolchain/embedded_headers.hpp"
#include "toolchain/files.hpp"
#include "toolchain/host_compiler.hpp"
#include "toolchain/nvrtc.hpp"
#include "toolchain/process.hpp"

namespace heddle::toolchain {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kElfMagic = "\177ELF";
constexpr std::string_view kScale =
    R"(extern "C" __global__ void scale(float* x) { x[0] = x[0] * x[1] + x[2] / x[3]; })";

bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

TEST(Architectures, GiveTheDocumentedSharedMemory) {
  EXPECT_EQ(limits_of_architecture("sm_75").shared_per_block, 64 * 1024);
  EXPECT_EQ(limits_of_architecture("sm_87").shared_per_block, 163 * 1024);
  EXPECT_EQ(limits_of_architecture("sm_90").shared_per_block, 227 * 1024);
  EXPECT_EQ(limits_of_architecture("sm_120").shared_per_block, 99 * 1024);
  EXPECT_EQ(limits_of_architecture("sm_121").capability, 121);
}

TEST(Architectures, AnUnknownOneListsTheKnown) {
  EXPECT_TRUE(throws_error([] { limits_of_architecture("sm_70"); }, Error::Kind::usage,
                           {"'sm_70'", "sm_75, sm_80", "sm_121"}));
}

TEST(PasteHeaders, PastesRecursivelyAndOnce) {
  constexpr std::array headers = {
      Header{"heddle/a.cuh", "#pragma once\n#include \"heddle/b.cuh\"\nint a;\n"},
      Header{"heddle/b.cuh", "#pragma once\n#include \"heddle/a.cuh\"\n#pragma unroll\nint b;"}};
  const std::string source = R"(#include <cstdio>
#include "mine.h"
// #include "heddle/b.cuh"
  #  include "heddle/a.cuh"  // why
#include "heddle/b.cuh"
int c;)";
  EXPECT_EQ(paste_headers(source, headers), R"(#include <cstdio>
#include "mine.h"
// #include "heddle/b.cuh"
#pragma unroll
int b;
int a;
int c;)");
}

TEST(PasteHeaders, PastesAgainAfterABranchThatMayBeSkipped) {
  constexpr std::array headers = {Header{"heddle/a.cuh", "int a;\n"}};
  const std::string include = "#include \"heddle/a.cuh\"\n";
  const std::string copy = "#ifndef HAS_heddle_a_cuh\n#define HAS_heddle_a_cuh\nint a;\n#endif\n";
  const auto in_each_branch = [](const std::string& text) {
    return "#ifdef X\n" + text + "#else\n" + text + "#endif\n" + text;
  };
  EXPECT_EQ(paste_headers(in_each_branch(include + include), headers), in_each_branch(copy));
  EXPECT_EQ(paste_headers(include + in_each_branch(include), headers),
            "int a;\n" + in_each_branch(""));
}

TEST(PasteHeaders, NamesAMissingHeader) {
  EXPECT_TRUE(throws_error([] { paste_headers("#include \"heddle/nope.cuh\"\n"); },
                           Error::Kind::device, {"heddle/nope.cuh"}));
}

TEST(EmbeddedHeaders, IncludeOnlyEachOther) {
  EXPECT_TRUE(contains(paste_headers("#include \"heddle/error.hpp\""), "class Error"));
  for (const Header& header : embedded_headers()) {
    EXPECT_NO_THROW(paste_headers(header.text)) << header.name;
  }
}

TEST(Process, PassesWordsUnchangedAndReportsFailure) {
  const ProcessResult echoed = run_process({find_program("echo").value_or(""), "$HOME; a  b", "*"});
  EXPECT_TRUE(echoed.succeeded);
  EXPECT_EQ(echoed.output, "$HOME; a  b *\n");
  EXPECT_FALSE(run_process({find_program("false").value_or("")}).succeeded);
  EXPECT_TRUE(throws_error([] { run_process({"/no/such/program"}); }, Error::Kind::device,
                           {"/no/such/program", "No such file"}));
}

class WithColdCache : public testing::Test {
 protected:
  auto entry_count() const { return std::distance(fs::directory_iterator(cache.path()), {}); }

  TemporaryFolder cache;
  ScopedVariable cache_variable{"HEDDLE_CACHE_DIR", cache.path().c_str()};
};

using Nvrtc = WithColdCache;

TEST_F(Nvrtc, MakesACubinAndLogsNothing) {
  const Compiled compiled = compile_for_gpu(kScale, 90, Output::cubin);
  EXPECT_TRUE(compiled.image.starts_with(kElfMagic));
  EXPECT_EQ(compiled.log, "");
}

TEST_F(Nvrtc, MakesPtxWithFusedButOtherwiseExactArithmetic) {
  const std::string ptx = compile_for_gpu(kScale, 75, Output::ptx).image;
  EXPECT_TRUE(contains(ptx, ".target sm_75"));
  EXPECT_TRUE(contains(ptx, "fma.rn.f32"));
  EXPECT_TRUE(contains(ptx, "div.rn.f32"));
  EXPECT_EQ(ptx.find('\0'), std::string::npos);
}

TEST_F(Nvrtc, GivesAnUnknownCapabilityPtxForTheNewestOlderOne) {
  EXPECT_TRUE(contains(compile_for_gpu(kScale, 99, Output::cubin).image, ".target sm_90\n"));
  EXPECT_TRUE(throws_error([] { compile_for_gpu(kScale, 30, Output::cubin); }, Error::Kind::device,
                           {"sm_30 is too old", "sm_75"}));
}

TEST_F(Nvrtc, CompilesEveryDeviceHeaderCleanly) {
  std::string source;
  for (const Header& header : embedded_headers()) {
    if (!header.name.starts_with("heddle/device/")) continue;
    source.append("#include \"").append(header.name).append("\"\n");
  }
  ASSERT_FALSE(source.empty());
  EXPECT_EQ(compile_for_gpu(source.append(kScale), 75, Output::cubin).log, "");
}

TEST_F(Nvrtc, KeepsWarningsThroughTheCache) {
  const std::string source = R"(extern "C" __global__ void idle() { int unused; })";
  EXPECT_TRUE(contains(compile_for_gpu(source, 80, Output::ptx).log, "\"unused\""));
  EXPECT_TRUE(contains(compile_for_gpu(source, 80, Output::ptx).log, "\"unused\""));
  EXPECT_EQ(entry_count(), 1);
}

TEST_F(Nvrtc, GivesOnlyACubinTheInstructionsOfSm90a) {
  const std::string source =
      R"(extern "C" __global__ void fence() { asm volatile("wgmma.fence.sync.aligned;"); })";
  EXPECT_TRUE(compile_for_gpu(source, 90, Output::cubin).image.starts_with(kElfMagic));
  EXPECT_TRUE(contains(compile_for_gpu(kScale, 90, Output::ptx).image, ".target sm_90\n"));
}

TEST_F(Nvrtc, RecordsLinesOnlyOnRequest) {
  const std::string source = std::string("#line 7 \"scale.hd\"\n").append(kScale);
  EXPECT_FALSE(contains(compile_for_gpu(source, 80, Output::cubin).image, "scale.hd"));
  EXPECT_TRUE(contains(compile_for_gpu(source, 80, Output::cubin, true).image, "scale.hd"));
}

TEST_F(Nvrtc, KeysOnSourceArchitectureAndOutput) {
  compile_for_gpu(kScale, 80, Output::ptx);
  compile_for_gpu(kScale, 80, Output::cubin);
  compile_for_gpu(kScale, 86, Output::ptx);
  compile_for_gpu(std::string(kScale) + "\n", 80, Output::ptx);
  EXPECT_EQ(entry_count(), 4);
}

TEST_F(Nvrtc, AFailureHoldsTheLogAndIsNotCached) {
  EXPECT_TRUE(throws_error([] { compile_for_gpu("\nint x = mistake;", 80, Output::cubin); },
                           Error::Kind::device, {"kernels.cu(2)", "mistake"}));
  EXPECT_EQ(entry_count(), 0);
}

using HostCompiler = WithColdCache;

TEST_F(HostCompiler, RunsOnceForEachSourceAndSetOfFlags) {
  const std::string source =
      R"(extern "C" __global__ void answer(const char** text) { *text = GREETING; })";
  const ScopedVariable hello("HEDDLE_SIM_FLAGS", " -O0\t-DGREETING=\"hello\" ");
  const std::string image = compile_for_simulator(source, {"answer"});
  EXPECT_TRUE(image.starts_with(kElfMagic));
  EXPECT_TRUE(contains(image, "hello"));
  {
    const ScopedVariable nowhere_to_compile("TMPDIR", "/no/such/folder");
    EXPECT_EQ(compile_for_simulator(source, {"answer"}), image);
  }
  const ScopedVariable goodbye("HEDDLE_SIM_FLAGS", "-O0 -DGREETING=\"goodbye\"");
  EXPECT_TRUE(contains(compile_for_simulator(source, {"answer"}), "goodbye"));
}

TEST_F(HostCompiler, AFailureHoldsTheLogAndLeavesNothingBehind) {
  const ScopedVariable scratch("TMPDIR", cache.path().c_str());
  EXPECT_TRUE(throws_error([] { compile_for_simulator("\nint x = mistake;", {}); },
                           Error::Kind::device, {"kernels.cu:2", "mistake"}));
  EXPECT_EQ(entry_count(), 0);
}

TEST_F(HostCompiler, NamesAMissingCompiler) {
  const ScopedVariable compiler("HEDDLE_SIM_CXX", "no-such-compiler");
  EXPECT_TRUE(throws_error([] { compile_for_simulator(kScale, {"scale"}); }, Error::Kind::device,
                           {"HEDDLE_SIM_CXX", "no-such-compiler"}));
}

}  // namespace
}  // namespace heddle::toolchain
