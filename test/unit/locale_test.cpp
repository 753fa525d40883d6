// A host program may have chosen a locale that writes 1234.5 as "1.234,5".

#include <gtest/gtest.h>

#include <clocale>
#include <locale>
#include <numbers>
#include <string>

#include "jit/program.hpp"
#include "scoped_variable.hpp"
#include "toolchain/files.hpp"
#include "toolchain/process.hpp"

namespace heddle {
namespace {

constexpr const char* kSource = R"(
fn f(n: size) -> (wide: f64[n], tiny: f32[n]) {
  wide[i] = f64(i) * pi;
  tiny[i] = f32(i) * 1.5e-20;
})";

struct CommaDecimals : std::numpunct<char> {
  char do_decimal_point() const override { return ','; }
  char do_thousands_sep() const override { return '.'; }
  std::string do_grouping() const override { return "\3"; }
};

/// Few machines have such a locale installed, so this makes one, for C and for C++.
class CommaLocale : public testing::Test {
 protected:
  void SetUp() override {
    const auto localedef = toolchain::find_program("localedef");
    if (!localedef) GTEST_SKIP() << "there is no localedef";
    toolchain::write_file(
        folder_.path() / "numbers",
        "LC_NUMERIC\ndecimal_point \",\"\nthousands_sep \".\"\ngrouping 3\nEND LC_NUMERIC\n");
    toolchain::run_process(
        {*localedef, "-c", "-i", folder_.path() / "numbers", folder_.path() / "comma"});
    if (std::setlocale(LC_NUMERIC, "comma") == nullptr) GTEST_SKIP() << "localedef failed";
    std::locale::global(std::locale(std::locale::classic(), new CommaDecimals));
    ASSERT_EQ(std::to_string(0.5), "0,500000");
  }

  void TearDown() override { std::locale::global(std::locale::classic()); }

 private:
  toolchain::TemporaryFolder folder_;
  ScopedVariable locales_{"LOCPATH", folder_.path().c_str()};
  ScopedVariable empty_cache_{"HEDDLE_CACHE_DIR", folder_.path().c_str()};
};

TEST_F(CommaLocale, LiteralsKeepTheirBitsInTheInterpreter) {
  HostArray count(DType::i64, {});
  count.set(0, {.integer = 2});
  const auto results = Program::from_text("f.hd", kSource, {}).interpret({count}, {2});
  EXPECT_EQ(results[0].get(1).real, std::numbers::pi);
  EXPECT_EQ(results[1].get(1).real, 1.5e-20F);
}

TEST_F(CommaLocale, LiteralsKeepTheirBitsInAKernel) {
  const std::string ptx = Program::from_text("f.hd", kSource, {})
                              .emit({.stage = Stage::ptx,
                                     .target = limits_of_architecture("sm_80"),
                                     .sizes = {{"n", 1'234'567}}});
  EXPECT_NE(ptx.find("0d400921FB54442D18"), std::string::npos) << ptx;
  EXPECT_NE(ptx.find("0f1E8DABC6"), std::string::npos) << ptx;
}

}  // namespace
}  // namespace heddle
