#include "parse.hpp"

#include <clang/Frontend/CompilerInstance.h>
#include <clang/Frontend/FrontendActions.h>
#include <clang/Tooling/Tooling.h>
#include <llvm/Support/VirtualFileSystem.h>

#include <filesystem>
#include <fstream>

#include "declarations.hpp"

namespace heddle::imports {
namespace {

namespace fs = std::filesystem;

/// The stand-ins come first, where no macro of the headers can harm them.
constexpr const char* kPrelude =
    "#pragma clang system_header\n#include \"heddle/device/imported_half.cuh\"\n";
constexpr int kFirstHeaderLine = 2;

fs::path precompiled_path(const Request& request) {
  return fs::path(request.folder) / (request.headers.empty() ? "bare.pch" : "all.pch");
}

/// Clang's own headers: those installed with this program, else those that it was built with.
fs::path resource_folder() {
  const fs::path prefix = fs::read_symlink("/proc/self/exe").parent_path().parent_path();
  const fs::path installed = prefix / "share/heddle/clang";
  return fs::exists(installed) ? installed : HEDDLE_CLANG_RESOURCES;
}

/// The toolkit is given piece by piece, since Clang recognises only NVIDIA's own layout.
std::vector<std::string> command_for(const Request& request) {
  const fs::path resources = resource_folder();
  std::vector<std::string> command = {"/usr/bin/clang++",
                                      "-fsyntax-only",
                                      "-xcuda",
                                      "-std=c++20",
                                      "-w",
                                      "-ferror-limit=5",
                                      "-fno-caret-diagnostics",
                                      "-fpch-instantiate-templates",
                                      "-DNDEBUG",
                                      "--cuda-device-only",
                                      "--cuda-gpu-arch=sm_75",
                                      "--cuda-feature=+ptx88",
                                      "-nocudainc",
                                      "-nocudalib",
                                      "-Xclang=-target-sdk-version=12.9",
                                      "-Xclang=-detailed-preprocessing-record",
                                      "-resource-dir=" + resources.string(),
                                      "-isystem" + (resources / "include/cuda_wrappers").string(),
                                      "-isystem" + request.cuda_include_folder,
                                      "-isystem" + request.cuda_include_folder + "/cccl",
                                      "-idirafter" + request.folder,
                                      "--include=__clang_cuda_runtime_wrapper.h"};
  for (const std::string& folder : request.include_folders) command.push_back("-I" + folder);
  for (const std::string& definition : request.definitions) command.push_back("-D" + definition);
  return command;
}

class ErrorCollector : public clang::DiagnosticConsumer {
 public:
  ErrorCollector(const Request& request, Outcome& outcome) : request_(request), outcome_(outcome) {}

  void HandleDiagnostic(clang::DiagnosticsEngine::Level level,
                        const clang::Diagnostic& diagnostic) override {
    DiagnosticConsumer::HandleDiagnostic(level, diagnostic);
    const bool is_error = level >= clang::DiagnosticsEngine::Error;
    if (!is_error && outcome_.errors.empty()) return;
    llvm::SmallString<128> message;
    diagnostic.FormatDiagnostic(message);
    Remark remark{.message = message.str().str(), .is_error = is_error};
    if (diagnostic.hasSourceManager() && diagnostic.getLocation().isValid()) {
      const clang::SourceManager& sources = diagnostic.getSourceManager();
      remark.place = place_of(sources, diagnostic.getLocation());
      if (outcome_.errors.empty()) blame(sources, diagnostic.getLocation());
    }
    // What Heddle wrote for Clang means nothing to the user.
    if (remark.place.file.starts_with(request_.folder)) remark.place = {};
    outcome_.errors.push_back(std::move(remark));
  }

 private:
  void blame(const clang::SourceManager& sources, clang::SourceLocation location) {
    const auto line = static_cast<int>(sources.getSpellingLineNumber(root_of(sources, location)));
    const int header = line - kFirstHeaderLine;
    if (header >= 0 && header < std::ssize(request_.headers)) outcome_.failed_header = header;
  }

  const Request& request_;
  Outcome& outcome_;
};

/// Notes each path that is looked for.
class WatchedFileSystem : public llvm::vfs::ProxyFileSystem {
 public:
  explicit WatchedFileSystem(Outcome& outcome)
      : ProxyFileSystem(llvm::vfs::getRealFileSystem()), outcome_(outcome) {}

  llvm::ErrorOr<llvm::vfs::Status> status(const llvm::Twine& path) override {
    llvm::ErrorOr<llvm::vfs::Status> found = ProxyFileSystem::status(path);
    return found && found->isDirectory() ? found : watch(path, found);
  }
  llvm::ErrorOr<std::unique_ptr<llvm::vfs::File>> openFileForRead(
      const llvm::Twine& path) override {
    return watch(path, ProxyFileSystem::openFileForRead(path));
  }

 private:
  template <class Found>
  Found watch(const llvm::Twine& path, Found found) {
    if (found) outcome_.found_files.insert(path.str());
    if (found.getError() == std::errc::no_such_file_or_directory)
      outcome_.absent_files.insert(path.str());
    return found;
  }

  Outcome& outcome_;
};

template <class Base>
class ConsumingAction : public Base {
 public:
  ConsumingAction(Consumer consume, std::string output, Outcome& outcome)
      : consume_(std::move(consume)), output_(std::move(output)), outcome_(outcome) {}

 private:
  bool BeginInvocation(clang::CompilerInstance& compiler) override {
    // Until now, Clang has only been looking round the system.
    outcome_ = {};
    compiler.getFrontendOpts().OutputFile = output_;
    return Base::BeginInvocation(compiler);
  }

  void EndSourceFileAction() override {
    clang::CompilerInstance& compiler = this->getCompilerInstance();
    if (compiler.getDiagnostics().hasErrorOccurred()) return;
    consume_({compiler.getASTContext(), compiler.getPreprocessor()});
  }

  Consumer consume_;
  std::string output_;
  Outcome& outcome_;
};

template <class Action>
Outcome run_clang(const Request& request, std::vector<std::string> command, const Consumer& consume,
                  const std::string& output = "") {
  Outcome outcome;
  auto action = std::make_unique<ConsumingAction<Action>>(consume, output, outcome);
  ErrorCollector collector(request, outcome);
  const auto files = llvm::makeIntrusiveRefCnt<clang::FileManager>(
      clang::FileSystemOptions(), llvm::makeIntrusiveRefCnt<WatchedFileSystem>(outcome));
  clang::tooling::ToolInvocation invocation(std::move(command), std::move(action), files.get());
  invocation.setDiagnosticConsumer(&collector);
  if (!invocation.run() && outcome.errors.empty())
    outcome.errors.push_back({.message = "Clang failed without a message", .is_error = true});
  return outcome;
}

std::string write_source(const Request& request, const char* name, const std::string& text) {
  const fs::path path = fs::path(request.folder) / name;
  // A precompiled header is refused once a file in it has been written again.
  const bool is_fixed = path.extension() == ".h";
  if (!is_fixed || !fs::exists(path)) std::ofstream(path) << text;
  return path;
}

}  // namespace

Outcome parse_headers(const Request& request, const Consumer& consume) {
  // Clang includes this part of cuRAND unasked, and a minimal toolkit lacks it.
  write_source(request, "curand_mtgp32_kernel.h", "");
  write_source(request, "prelude.h", kPrelude);
  std::string text = "#include \"prelude.h\"\n";
  for (const std::string& header : request.headers) text += "#include \"" + header + "\"\n";
  std::vector<std::string> command = command_for(request);
  command.push_back(
      write_source(request, request.headers.empty() ? "bare.cu" : "headers.cu", text));
  return run_clang<clang::GeneratePCHAction>(request, command, consume, precompiled_path(request));
}

Outcome parse_after_headers(const Request& request, const std::string& text,
                            const Consumer& consume) {
  std::vector<std::string> command = command_for(request);
  command.insert(command.end(),
                 {"-include-pch", precompiled_path(request),
                  write_source(request, request.headers.empty() ? "copy.cu" : "call.cu", text)});
  return run_clang<clang::SyntaxOnlyAction>(request, command, consume);
}

Outcome parse_without_headers(const Request& request, const std::string& text,
                              const Consumer& consume) {
  const Request bare{.folder = request.folder, .cuda_include_folder = request.cuda_include_folder};
  if (!fs::exists(precompiled_path(bare))) {
    Outcome outcome = parse_headers(bare, [](const Parsed&) {});
    if (!outcome.errors.empty()) return outcome;
  }
  return parse_after_headers(bare, text, consume);
}

}  // namespace heddle::imports
