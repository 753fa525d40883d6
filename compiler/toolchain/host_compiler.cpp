#include "toolchain/host_compiler.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <filesystem>
#include <sstream>

#include "heddle/error.hpp"
#include "toolchain/embedded_headers.hpp"
#include "toolchain/files.hpp"
#include "toolchain/kernel_cache.hpp"
#include "toolchain/process.hpp"

namespace heddle::toolchain {

namespace fs = std::filesystem;

namespace {

fs::path find_compiler() {
  const std::string chosen = environment_variable("HEDDLE_SIM_CXX");
  if (!chosen.empty()) {
    if (const auto compiler = find_program(chosen)) return *compiler;
    throw Error(Error::Kind::device,
                fmt::format("HEDDLE_SIM_CXX names '{}', which is not a program", chosen));
  }
  for (const char* name : {HEDDLE_BUILD_CXX, "c++"}) {
    if (const auto compiler = find_program(name)) return *compiler;
  }
  throw Error(Error::Kind::device,
              "the simulator needs a C++ compiler; install one, or name it in HEDDLE_SIM_CXX");
}

/// The file alone would miss a new compiler behind a wrapper such as ccache.
std::string compiler_identity(const fs::path& compiler) {
  return file_identity(compiler) + "\n" + run_process({compiler, "--version"}).output;
}

std::vector<std::string> compiler_flags(std::string_view identity) {
  // Generated files hide their host launcher from NVRTC, and it is not wanted here either.
  std::vector<std::string> flags = {"-std=c++20",
                                    "-O1",
                                    "-shared",
                                    "-fPIC",
                                    "-pipe",
                                    "-ffp-contract=off",
                                    "-fno-strict-aliasing",
                                    "-Wno-unknown-pragmas",
                                    "-D__CUDACC_RTC__"};
  if (identity.find("Free Software Foundation") != std::string_view::npos) {
    // With this analysis, GCC 12 gets the windows of some streamed stencils wrong.
    flags.emplace_back("-fno-ipa-modref");
    // This pass may count an address from zero. GCC 12 then takes the access for one through a null
    // pointer, overlooks the stores after it, and drops the call of the kernel.
    flags.emplace_back("-fno-ivopts");
  }
#ifdef __SANITIZE_ADDRESS__
  flags.insert(flags.end(), {"-g", "-fsanitize=address,undefined", "-fno-sanitize-recover=all"});
#endif
  std::istringstream extra(environment_variable("HEDDLE_SIM_FLAGS"));
  for (std::string flag; extra >> flag;) flags.push_back(flag);
  return flags;
}

/// The source is a file of its own, so that messages give its own line numbers.
std::string translation_unit(const std::vector<std::string>& kernel_names) {
  std::string text = "#include \"heddle/sim/simt.hpp\"\n#include \"kernels.cu\"\n";
  for (const std::string& name : kernel_names) text += fmt::format("HEDDLE_SIM_KERNEL({})\n", name);
  return text;
}

Compiled run_compiler(const fs::path& compiler, const std::vector<std::string>& flags,
                      std::string_view unit, std::string_view source) {
  const TemporaryFolder temporary;
  const fs::path& folder = temporary.path();
  for (const Header& header : embedded_headers()) write_file(folder / header.name, header.text);
  write_file(folder / "kernels.cu", source);
  write_file(folder / "module.cpp", unit);

  std::vector<std::string> command = {compiler, folder / "module.cpp", "-I", folder,
                                      "-o",     folder / "module.so"};
  command.insert(command.end(), flags.begin(), flags.end());
  const ProcessResult result = run_process(command);
  const std::optional<std::string> image = read_file(folder / "module.so");
  if (!result.succeeded || !image) {
    throw Error(Error::Kind::device,
                fmt::format("'{}' could not compile the kernels for the simulator:\n{}",
                            compiler.string(), result.output));
  }
  return {.image = *image, .log = result.output};
}

}  // namespace

std::string compile_for_simulator(std::string_view source,
                                  const std::vector<std::string>& kernel_names) {
  const fs::path compiler = find_compiler();
  const std::string identity = compiler_identity(compiler);
  const std::vector<std::string> flags = compiler_flags(identity);
  const std::string unit = translation_unit(kernel_names);
  const std::string key =
      fmt::format("{}\n{}\n{}\n{}\n{}", identity, flags, embedded_headers_digest(), unit, source);
  const auto compile = [&] { return run_compiler(compiler, flags, unit, source); };
  return KernelCache::from_environment().find_or_compile(key, compile).image;
}

}  // namespace heddle::toolchain
