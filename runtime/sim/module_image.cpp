#include "module_image.hpp"

#include <dlfcn.h>
#include <elf.h>
#include <fmt/core.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <string_view>
#include <system_error>

#include "heddle/error.hpp"
#include "sanitizer.hpp"

namespace heddle::sim {
namespace {

[[noreturn]] void refuse(std::string_view why) {
  throw Error(Error::Kind::device, fmt::format("the simulator cannot load the module: {}", why));
}

/// Element `index` of the table at `offset`.
template <class T>
T read(const std::string& image, std::size_t offset, std::size_t index = 0) {
  if (offset > image.size() || index >= (image.size() - offset) / sizeof(T)) {
    refuse("it is not a whole shared object");
  }
  T value;
  std::memcpy(&value, image.data() + offset + index * sizeof(T), sizeof(T));
  return value;
}

struct Symbol {
  std::string name;
  std::size_t offset;
  std::size_t size;
  bool is_constant;  ///< Otherwise it is shared.
};

/// `__shared__` is `static`, and device code has no other use for a function's static variable
/// without a value. `__constant__` is protected, as is the sanitizer's mark for each such variable.
std::vector<Symbol> find_variables(const std::string& image) {
  constexpr std::string_view kLocalStatic = "_ZZ";
  constexpr std::string_view kSanitizerMark = "__odr_asan";
  if (!image.starts_with(ELFMAG)) refuse("it is not a shared object");
  const auto header = read<Elf64_Ehdr>(image, 0);
  const auto section = [&](std::size_t at) { return read<Elf64_Shdr>(image, header.e_shoff, at); };

  std::vector<Symbol> found;
  for (std::size_t at = 0; at < header.e_shnum; ++at) {
    const Elf64_Shdr table = section(at);
    if (table.sh_type != SHT_SYMTAB) continue;
    const std::size_t names = section(table.sh_link).sh_offset;
    for (std::size_t i = 0; i < table.sh_size / sizeof(Elf64_Sym); ++i) {
      const auto symbol = read<Elf64_Sym>(image, table.sh_offset, i);
      if (symbol.st_shndx >= header.e_shnum) continue;
      if (names + symbol.st_name >= image.size()) refuse("its symbol table is damaged");
      const std::string name = image.c_str() + names + symbol.st_name;
      const bool is_shared =
          name.starts_with(kLocalStatic) && section(symbol.st_shndx).sh_type == SHT_NOBITS;
      const bool is_constant = ELF64_ST_VISIBILITY(symbol.st_other) == STV_PROTECTED &&
                               !name.starts_with(kSanitizerMark);
      if (is_shared || is_constant) {
        found.push_back({name, symbol.st_value, symbol.st_size, is_constant});
      }
    }
  }
  return found;
}

/// Clang counts a variable's red zone as part of it.
std::span<std::byte> without_red_zone(std::byte* start, std::size_t size) {
  void* red_zone = has_address_sanitizer() ? __asan_region_is_poisoned(start, size) : nullptr;
  return {start, red_zone != nullptr ? static_cast<std::byte*>(red_zone) : start + size};
}

}  // namespace

void ModuleImage::Library::open(const std::string& image) {
  file = memfd_create("heddle-kernels", MFD_CLOEXEC);
  if (file < 0) refuse(std::generic_category().message(errno));
  for (std::string_view rest = image; !rest.empty();) {
    const ssize_t written = write(file, rest.data(), rest.size());
    if (written < 0) refuse(std::generic_category().message(errno));
    rest.remove_prefix(written);
  }
  path = fmt::format("/proc/self/fd/{}", file);
  handle = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (handle == nullptr) refuse(dlerror());
}

ModuleImage::Library::~Library() {
  if (handle != nullptr) {
    dlclose(handle);
    // The loader knows a library by its path, so one that stays loaded must keep its file number.
    if (dlopen(path.c_str(), RTLD_NOW | RTLD_NOLOAD) != nullptr) return;
  }
  if (file >= 0) close(file);
}

ModuleImage::ModuleImage(const std::string& image) {
  // This comes first because it refuses a truncated image, on which the loader would crash.
  const std::vector<Symbol> symbols = find_variables(image);
  library_.open(image);

  void* getter = dlsym(library_.handle, "heddle_sim_context");
  Dl_info place{};
  if (getter == nullptr || dladdr(getter, &place) == 0)
    refuse("it was not built for the simulator");
  context_ = reinterpret_cast<ContextGetter>(getter)();

  auto* base = static_cast<std::byte*>(place.dli_fbase);
  for (const Symbol& symbol : symbols) {
    const std::span<std::byte> memory = without_red_zone(base + symbol.offset, symbol.size);
    if (symbol.is_constant) {
      constants_.emplace(symbol.name, memory);
    } else {
      shared_variables_.push_back({symbol.name, memory});
    }
  }
}

Entry ModuleImage::entry(const std::string& kernel) const {
  void* entry = dlsym(library_.handle, ("heddle_sim_run_" + kernel).c_str());
  if (entry == nullptr) {
    throw Error(Error::Kind::device, fmt::format("the module has no kernel '{}'", kernel));
  }
  return reinterpret_cast<Entry>(entry);
}

std::size_t ModuleImage::shared_bytes_of(const std::string& kernel) const {
  const std::string prefix = fmt::format("_ZZ{}{}E", kernel.size(), kernel);
  std::size_t bytes = 0;
  for (const SharedVariable& variable : shared_variables_) {
    if (variable.symbol.starts_with(prefix)) bytes += variable.memory.size();
  }
  return bytes;
}

}  // namespace heddle::sim
