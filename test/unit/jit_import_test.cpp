#include <gtest/gtest.h>

#include <filesystem>
#include <vector>

#include "heddle/jit.hpp"

namespace heddle {
namespace {

// The test's own folder has no importer, so the library must find the one beside itself.
TEST(JitImport, PassesFoldersAndDefinitionsToTheHeader) {
  if (!std::filesystem::exists(HEDDLE_IMPORTER_PATH)) GTEST_SKIP() << "needs heddle-import";
  const Function scale = jit("import \"gain.h\"; fn scale(x: f32[n]) = amplify(x);",
                             {.import_folders = {HEDDLE_HEADERS}, .definitions = {"GAIN=3"}});
  const std::vector<float> x = {1, 2, 4};
  std::vector<float> y(x.size());
  scale(x, y);
  EXPECT_EQ(y, (std::vector<float>{3, 6, 12}));
}

}  // namespace
}  // namespace heddle
