// nvcc passes its arguments on through a shell. So it works in a temporary folder, and never sees a
// path that the user chose.

#include "offline/nvcc.hpp"

#include <fmt/format.h>

#include <optional>
#include <sstream>
#include <string_view>
#include <system_error>

#include "heddle/error.hpp"
#include "toolchain/files.hpp"
#include "toolchain/process.hpp"

// The static library heddle_executable, from cmake/EmbedFile.cmake.
extern "C" const char kHeddleRuntimeArchiveStart[];
extern "C" const char kHeddleRuntimeArchiveEnd[];

namespace heddle::offline {
namespace {

namespace fs = std::filesystem;
using toolchain::find_program;

fs::path find_nvcc(const fs::path& chosen) {
  if (!chosen.empty()) {
    if (const std::optional<fs::path> nvcc = find_program(chosen)) return *nvcc;
    throw Error(Error::Kind::usage,
                fmt::format("--nvcc names '{}', which is not a program", chosen.string()));
  }
  std::vector<std::string> candidates;
  for (const char* variable : {"CUDA_HOME", "CUDA_PATH"}) {
    const std::string root = toolchain::environment_variable(variable);
    if (!root.empty()) candidates.push_back(root + "/bin/nvcc");
  }
  candidates.insert(candidates.end(),
                    {"nvcc", HEDDLE_BUILD_CUDA_ROOT "/bin/nvcc", "/usr/local/cuda/bin/nvcc"});
  for (const std::string& candidate : candidates) {
    if (const std::optional<fs::path> nvcc = find_program(candidate)) return *nvcc;
  }
  throw Error(Error::Kind::device,
              "nvcc was not found; install the CUDA toolkit, set CUDA_HOME, or pass --nvcc");
}

/// The libraries that Heddle was built with, or the linker's own if Heddle has since been moved.
void link_runtime_libraries(std::vector<std::string>& command) {
  command.emplace_back("-Xlinker=--as-needed");
  std::istringstream libraries(HEDDLE_RUNTIME_LIBRARIES);
  for (std::string library; std::getline(libraries, library, ':');) {
    const fs::path path = library;
    const std::string file = path.filename();
    if (std::error_code ignored; fs::exists(path, ignored)) {
      const std::string folder = path.parent_path();
      command.insert(command.end(), {"-L" + folder, "-l:" + file, "-Xlinker=-rpath=" + folder});
    } else {
      command.push_back("-l" + file.substr(3, file.find('.') - 3));
    }
  }
#ifdef __SANITIZE_ADDRESS__
  command.emplace_back("-Xcompiler=-fsanitize=address,-fsanitize=undefined");
#endif
}

}  // namespace

std::vector<std::string> architecture_flags(const std::vector<int>& capabilities) {
  std::vector<std::string> flags;
  for (const int capability : capabilities) {
    // Plans for sm_90 may use instructions that only it has, so they leave no PTX for newer GPUs.
    const char* form = capability == 90 ? "-gencode=arch=compute_{0}a,code=sm_{0}a"
                                        : "-gencode=arch=compute_{0},code=[sm_{0},compute_{0}]";
    flags.push_back(fmt::format(fmt::runtime(form), capability));
  }
  return flags;
}

toolchain::Compiled run_nvcc(const NvccJob& job, const std::string& source) {
  const toolchain::TemporaryFolder folder;
  const fs::path input = folder.path() / (job.name + ".cu");
  const fs::path output = folder.path() / "product";
  toolchain::write_file(input, source);

  std::vector<std::string> command = {find_nvcc(job.nvcc),
                                      "-std=c++20",
                                      "-O1",
                                      "--threads=0",
                                      "-Xcompiler=-fPIC,-ffp-contract=off",
                                      input,
                                      "-o",
                                      output};
  for (const std::string& flag : architecture_flags(job.capabilities)) command.push_back(flag);
  if (job.has_line_info) command.emplace_back("-lineinfo");
  if (job.product == Product::static_library) {
    command.emplace_back("-lib");
  } else {
    const fs::path archive = folder.path() / "libheddle_executable.a";
    toolchain::write_file(archive, {kHeddleRuntimeArchiveStart, kHeddleRuntimeArchiveEnd});
    // It has no relocatable device code, so the step that links such code would be wasted.
    command.insert(command.end(), {"--no-device-link", archive});
    link_runtime_libraries(command);
  }

  const toolchain::ProcessResult result =
      toolchain::run_process(command, {"TMPDIR=" + folder.path().string()});
  const std::optional<std::string> bytes = toolchain::read_file(output);
  if (!result.succeeded || !bytes)
    throw Error(Error::Kind::device, "nvcc could not build the program:\n" + result.output);
  return {.image = *bytes, .log = result.output};
}

}  // namespace heddle::offline
