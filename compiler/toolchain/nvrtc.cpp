#include "toolchain/nvrtc.hpp"

#include <cuda.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <string>
#include <vector>

#include "heddle/error.hpp"
#include "toolchain/embedded_headers.hpp"
#include "toolchain/files.hpp"
#include "toolchain/kernel_cache.hpp"
#include "toolchain/nvrtc_library.hpp"

namespace heddle::toolchain {
namespace {

void check(nvrtcResult result, std::string_view call) {
  if (result == NVRTC_SUCCESS) return;
  throw Error(Error::Kind::device,
              fmt::format("{} failed: {}", call, nvrtc().error_string(result)));
}

std::vector<const char*> c_strings(const std::vector<std::string>& strings) {
  std::vector<const char*> pointers;
  pointers.reserve(strings.size());
  for (const std::string& string : strings) pointers.push_back(string.c_str());
  return pointers;
}

/// One source file with the embedded headers.
class NvrtcProgram {
 public:
  explicit NvrtcProgram(const std::string& source) {
    std::vector<std::string> names;
    std::vector<std::string> texts;
    for (const Header& header : embedded_headers()) {
      names.emplace_back(header.name);
      texts.emplace_back(header.text);
    }
    check(nvrtc().create_program(&program_, source.c_str(), "kernels.cu",
                                 static_cast<int>(names.size()), c_strings(texts).data(),
                                 c_strings(names).data()),
          "nvrtcCreateProgram");
  }

  ~NvrtcProgram() { nvrtc().destroy_program(&program_); }

  NvrtcProgram(const NvrtcProgram&) = delete;
  NvrtcProgram& operator=(const NvrtcProgram&) = delete;

  void compile(const std::vector<std::string>& options) {
    const nvrtcResult result =
        nvrtc().compile(program_, static_cast<int>(options.size()), c_strings(options).data());
    if (result == NVRTC_SUCCESS) return;
    throw Error(Error::Kind::device, fmt::format("NVRTC could not compile the kernels ({}):\n{}",
                                                 nvrtc().error_string(result), log()));
  }

  std::string log() const {
    return without_nulls(fetch(nvrtc().log_size, nvrtc().log, "nvrtcGetProgramLog"));
  }
  std::string ptx() const {
    return without_nulls(fetch(nvrtc().ptx_size, nvrtc().ptx, "nvrtcGetPTX"));
  }
  std::string cubin() const { return fetch(nvrtc().cubin_size, nvrtc().cubin, "nvrtcGetCUBIN"); }

 private:
  /// A text ends in a null byte, and a log may have one before the assembler's errors too.
  static std::string without_nulls(std::string text) {
    std::erase(text, '\0');
    return text;
  }

  std::string fetch(decltype(Nvrtc::log_size) get_size, decltype(Nvrtc::log) get,
                    std::string_view call) const {
    std::size_t size = 0;
    check(get_size(program_, &size), call);
    std::string bytes(size, '\0');
    check(get(program_, bytes.data()), call);
    return bytes;
  }

  nvrtcProgram program_ = nullptr;
};

/// The newest architecture that NVRTC knows and that a GPU of `capability` can run.
int nearest_architecture(int capability) {
  int count = 0;
  check(nvrtc().architecture_count(&count), "nvrtcGetNumSupportedArchs");
  std::vector<int> known(count);
  check(nvrtc().architectures(known.data()), "nvrtcGetSupportedArchs");

  std::ranges::sort(known);
  const auto first_newer = std::ranges::upper_bound(known, capability);
  if (first_newer == known.begin()) {
    throw Error(Error::Kind::device, fmt::format("sm_{} is too old: NVRTC compiles for sm_{}",
                                                 capability, fmt::join(known, ", sm_")));
  }
  return *std::prev(first_newer);
}

/// Every option but the architecture.
std::vector<std::string> common_options(std::string_view source) {
  std::vector<std::string> options;
  options.emplace_back("--std=c++20");
  // NVRTC's own cache would only repeat Heddle's, and it starts the driver.
  if constexpr (CUDA_VERSION >= 13000) options.emplace_back("--no-cache");
  // Kernels use neither texture functions nor the device runtime, which take long to declare.
  if constexpr (CUDA_VERSION >= 12040) options.emplace_back("--minimal");
  // Imported code may hold generic lambdas, which NVRTC would take for host functions.
  if (source.find("namespace heddle_import") != std::string_view::npos)
    options.emplace_back("--device-as-default-execution-space");
  return options;
}

/// A CUBIN for sm_90 runs on no other architecture anyway, so it may use what only that one has.
std::string cubin_architecture(int capability) {
  return fmt::format("sm_{}{}", capability, capability == 90 ? "a" : "");
}

Compiled run_nvrtc(std::string_view source, int capability, Output output, bool line_info) {
  const int architecture = nearest_architecture(capability);
  const bool as_cubin = output == Output::cubin && architecture == capability;
  std::vector<std::string> options = common_options(source);
  options.push_back("--gpu-architecture=" + (as_cubin ? cubin_architecture(architecture)
                                                      : fmt::format("compute_{}", architecture)));
  if (line_info) options.emplace_back("--generate-line-info");

  NvrtcProgram program{std::string(source)};
  program.compile(options);
  return {.image = as_cubin ? program.cubin() : program.ptx(), .log = program.log()};
}

Compiled run_assembler(std::string_view source, int capability) {
  std::vector<std::string> options = common_options(source);
  options.push_back("--gpu-architecture=" + cubin_architecture(nearest_architecture(capability)));
  options.emplace_back("--ptxas-options=-v");

  NvrtcProgram program{std::string(source)};
  program.compile(options);
  return {.image = program.cubin(), .log = program.log()};
}

std::string cache_key(std::string_view source, int capability, std::string_view product) {
  // The library's file stands for its version, so that a hit does not have to load it.
  static const std::string library = file_identity(nvrtc_path());
  return fmt::format("{}\n{}\n{} {}\n{}\n{}", library, common_options(source),
                     cubin_architecture(capability), product, embedded_headers_digest(), source);
}

}  // namespace

Compiled compile_for_gpu(std::string_view source, int capability, Output output, bool line_info) {
  const std::string product = fmt::format("{}{}", output == Output::cubin ? "cubin" : "ptx",
                                          line_info ? " with lines" : "");
  const std::string key = cache_key(source, capability, product);
  return KernelCache::from_environment().find_or_compile(
      key, [&] { return run_nvrtc(source, capability, output, line_info); });
}

std::string assembler_report(std::string_view source, int capability) {
  const std::string key = cache_key(source, capability, "report");
  const auto assemble = [&] { return run_assembler(source, capability); };
  return KernelCache::from_environment().find_or_compile(key, assemble).log;
}

}  // namespace heddle::toolchain
