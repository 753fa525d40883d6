#include "import/importer.hpp"

#include <dlfcn.h>
#include <fmt/core.h>

#include <system_error>
#include <utility>
#include <vector>

#include "heddle/error.hpp"
#include "toolchain/embedded_headers.hpp"
#include "toolchain/process.hpp"

namespace heddle::imports {
namespace {

namespace fs = std::filesystem;

constexpr const char* kProgram = "heddle-import";

/// The folders that may be the installation's `bin`, seen from the executable or from the library.
std::vector<fs::path> own_folders() {
  std::error_code error;
  std::vector<fs::path> folders = {fs::read_symlink("/proc/self/exe", error).parent_path()};
  Dl_info library{};
  if (dladdr(kProgram, &library) != 0 &&
      std::string_view(library.dli_fname).find(".so") != std::string_view::npos) {
    const fs::path prefix = fs::canonical(library.dli_fname, error).parent_path().parent_path();
    // The second is for lib/x86_64-linux-gnu.
    if (!error) folders.insert(folders.end(), {prefix / "bin", prefix.parent_path() / "bin"});
  }
  return folders;
}

}  // namespace

std::optional<fs::path> find_importer() {
  const std::string chosen = toolchain::environment_variable("HEDDLE_IMPORTER");
  if (!chosen.empty()) return toolchain::find_program(chosen);
  for (const fs::path& folder : own_folders()) {
    if (auto program = toolchain::find_program(folder / kProgram)) return program;
  }
  return toolchain::find_program(kProgram);
}

std::optional<fs::path> find_cuda_include_folder() {
  std::vector<fs::path> folders;
  for (const char* variable : {"CUDA_HOME", "CUDA_PATH"}) {
    const fs::path root = toolchain::environment_variable(variable);
    if (!root.empty()) folders.push_back(root / "include");
  }
  folders.insert(folders.end(), {HEDDLE_BUILD_CUDA_INCLUDE, "/usr/local/cuda/include"});
  for (const fs::path& folder : folders) {
    std::error_code error;
    if (fs::exists(folder / "cuda_runtime.h", error)) return folder;
  }
  return std::nullopt;
}

Importer::Importer(fs::path program, Request request)
    : program_(std::move(program)), request_(std::move(request)) {
  request_.folder = fs::absolute(folder_.path());
  for (const toolchain::Header& header : toolchain::embedded_headers())
    toolchain::write_file(folder_.path() / header.name, header.text);
  index_ = ask<Index>();
}

Binding Importer::bind(const Call& call) {
  request_.call = call;
  return ask<Binding>();
}

template <class Answer>
Answer Importer::ask() {
  const fs::path request = folder_.path() / "request";
  const fs::path reply = folder_.path() / "answer";
  toolchain::write_file(request, encode(request_));
  const toolchain::ProcessResult run = toolchain::run_process({program_, request, reply});
  std::optional<Answer> answer = decode<Answer>(toolchain::read_file(reply).value_or(""));
  if (run.succeeded && answer) return *std::move(answer);
  throw Error(Error::Kind::device, fmt::format("'{}' failed on '{}':\n{}", program_.string(),
                                               request_.headers.front(), run.output));
}

}  // namespace heddle::imports
