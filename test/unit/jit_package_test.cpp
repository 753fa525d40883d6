#include <gtest/gtest.h>

#include "toolchain/process.hpp"

namespace heddle {
namespace {

TEST(Package, BuildsAndRunsTheExamplesAfterBeingMoved) {
  const toolchain::ProcessResult result =
      toolchain::run_process({HEDDLE_CMAKE, "-P", HEDDLE_PACKAGE_SCRIPT});
  EXPECT_TRUE(result.succeeded) << result.output;
}

}  // namespace
}  // namespace heddle
