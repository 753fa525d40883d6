// The occupancy model against the driver, on the kernels that Heddle itself writes.

#include <gtest/gtest.h>

#include <filesystem>

#include "examples.hpp"
#include "explain/report.hpp"
#include "jit/program.hpp"
#include "scoped_variable.hpp"
#include "toolchain/files.hpp"
#include "toolchain/nvrtc.hpp"

namespace heddle::test {
namespace {

std::vector<std::string> example_names() {
  std::vector<std::string> names;
  for (const auto& [name, file] : example_files()) names.push_back(name);
  return names;
}

EmitOptions large_sizes(const Signature& signature, const DeviceLimits& target) {
  EmitOptions options{.target = target};
  for (const std::string& size : signature.sizes)
    options.sizes[size] = signature.sizes.size() == 1 ? 1 << 24 : 4096;
  return options;
}

/// A machine without LLVM builds no importer, and may name one that was copied there.
std::string importer_path() {
  const std::string chosen = toolchain::environment_variable("HEDDLE_IMPORTER");
  return chosen.empty() ? HEDDLE_IMPORTER_PATH : chosen;
}

using ExampleOccupancy = testing::TestWithParam<std::string>;

TEST_P(ExampleOccupancy, IsTheDriversOwn) {
  if (std::string why_none; list_gpus(&why_none).empty()) GTEST_SKIP() << why_none;
  const std::filesystem::path file = example_files().at(GetParam());
  if (imports_header(file) && !std::filesystem::exists(importer_path()))
    GTEST_SKIP() << "needs heddle-import";
  const ScopedVariable importer("HEDDLE_IMPORTER", importer_path().c_str());

  const std::unique_ptr<Device> gpu = open_gpu(0);
  const DeviceLimits& limits = gpu->limits();
  const Program program = Program::from_file(file, {});
  const EmitOptions options = large_sizes(program.signature(), limits);
  const std::unique_ptr<Module> module = gpu->load(
      toolchain::compile_for_gpu(program.emit(options), limits.capability, toolchain::Output::cubin)
          .image);

  const explain::Report report = program.explain(options);
  ASSERT_FALSE(report.kernels.empty());
  for (const explain::KernelReport& explained : report.kernels) {
    SCOPED_TRACE(explained.name);
    Kernel& kernel = module->kernel(explained.name);
    const KernelResources used = kernel.resources();
    const int resident = kernel.resident_blocks(explained.threads, explained.dynamic_shared_bytes);
    const plan::Occupancy modelled =
        plan::occupancy(limits, explained.threads, used.registers,
                        used.static_shared_bytes + explained.dynamic_shared_bytes);
    EXPECT_GT(resident, 0);
    EXPECT_EQ(modelled.blocks_per_multiprocessor, resident);
    EXPECT_EQ(explained.occupancy.blocks_per_multiprocessor, resident);
  }
}

INSTANTIATE_TEST_SUITE_P(Of, ExampleOccupancy, testing::ValuesIn(example_names()),
                         [](const auto& example) { return example.param; });

}  // namespace
}  // namespace heddle::test
