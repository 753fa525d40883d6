#include "toolchain/nvrtc_library.hpp"

#include <cuda.h>
#include <dlfcn.h>
#include <fmt/format.h>
#include <link.h>

#include <optional>
#include <string>
#include <system_error>
#include <vector>

#include "heddle/error.hpp"
#include "toolchain/files.hpp"

namespace heddle::toolchain {

namespace fs = std::filesystem;

namespace {

constexpr int kCudaMajor = CUDA_VERSION / 1000;

/// LD_LIBRARY_PATH, the program's run path, and the system's folders.
std::vector<fs::path> loader_folders() {
  void* program = dlopen(nullptr, RTLD_LAZY);
  Dl_serinfo sizes{};
  if (dlinfo(program, RTLD_DI_SERINFOSIZE, &sizes) != 0) return {};
  // The list and its strings run on past the end of the first element.
  std::vector<Dl_serinfo> buffer(sizes.dls_size / sizeof(Dl_serinfo) + 1, sizes);
  if (dlinfo(program, RTLD_DI_SERINFO, buffer.data()) != 0) return {};

  const Dl_serpath* entries = buffer.front().dls_serpath;
  std::vector<fs::path> folders;
  folders.reserve(sizes.dls_cnt);
  for (unsigned at = 0; at < sizes.dls_cnt; ++at) folders.emplace_back(entries[at].dls_name);
  return folders;
}

std::vector<fs::path> search_folders() {
  std::vector<fs::path> folders = loader_folders();
  const std::vector<fs::path> toolkits = {environment_variable("CUDA_HOME"),
                                          environment_variable("CUDA_PATH"), HEDDLE_BUILD_CUDA_ROOT,
                                          "/usr/local/cuda"};
  for (const fs::path& toolkit : toolkits) {
    if (toolkit.empty()) continue;
    folders.push_back(toolkit / "lib64");
    folders.push_back(toolkit / "lib");
  }
  return folders;
}

/// The loader's cache can be asked only by loading the library, which is slow, so it comes last.
std::optional<fs::path> find_by_loading(const std::string& name) {
  void* library = dlopen(name.c_str(), RTLD_LAZY | RTLD_LOCAL);
  link_map* loaded = nullptr;
  if (library == nullptr || dlinfo(library, RTLD_DI_LINKMAP, static_cast<void*>(&loaded)) != 0) {
    return std::nullopt;
  }
  return loaded->l_name;
}

fs::path find_library() {
  const std::string name = fmt::format("libnvrtc.so.{}", kCudaMajor);
  for (const fs::path& folder : search_folders()) {
    std::error_code error;
    fs::path path = fs::canonical(folder / name, error);
    if (!error) return path;
  }
  if (const auto path = find_by_loading(name)) return *path;
  throw Error(Error::Kind::device,
              fmt::format("NVRTC ({}) was not found; install the CUDA {} toolkit, or set CUDA_HOME "
                          "to its folder",
                          name, kCudaMajor));
}

void* open_library() {
  void* library = dlopen(nvrtc_path().c_str(), RTLD_LAZY | RTLD_LOCAL);
  if (library == nullptr) {
    throw Error(Error::Kind::device, fmt::format("cannot load NVRTC: {}", dlerror()));
  }
  return library;
}

/// NVRTC opens its builtins by bare name, which fails off the loader's path unless they are
/// loaded already. If they are not beside it, NVRTC finds them or says that it cannot.
void preload_builtins(const Nvrtc& library) {
  int major = 0;
  int minor = 0;
  if (library.version(&major, &minor) != NVRTC_SUCCESS) return;
  const std::string name = fmt::format("libnvrtc-builtins.so.{}.{}", major, minor);
  dlopen((nvrtc_path().parent_path() / name).c_str(), RTLD_LAZY | RTLD_LOCAL);
}

Nvrtc load() {
  const Nvrtc library;
  preload_builtins(library);
  return library;
}

}  // namespace

const fs::path& nvrtc_path() {
  static const fs::path path = find_library();
  return path;
}

void* find_nvrtc_function(const char* name) {
  static void* const library = open_library();
  void* function = dlsym(library, name);
  if (function == nullptr) {
    throw Error(Error::Kind::device, fmt::format("'{}' lacks {}", nvrtc_path().string(), name));
  }
  return function;
}

const Nvrtc& nvrtc() {
  static const Nvrtc library = load();
  return library;
}

}  // namespace heddle::toolchain
