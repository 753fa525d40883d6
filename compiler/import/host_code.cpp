#include "import/host_code.hpp"

#include <dlfcn.h>
#include <fmt/format.h>

#include <utility>

#include "heddle/error.hpp"
#include "toolchain/files.hpp"
#include "toolchain/host_compiler.hpp"

namespace heddle::imports {
namespace {

std::string entry_name(std::size_t number) { return fmt::format("heddle_imported_{}", number); }

std::string entry_source(const Wrapper& wrapper, std::size_t number) {
  std::vector<std::string> slots;
  for (const auto* types : {&wrapper.operands, &wrapper.results}) {
    for (const DType type : *types)
      slots.push_back(fmt::format("*({}*)(slots + {})", cuda_name_of(type), slots.size()));
  }
  std::string assignment;
  if (wrapper.results.size() == 1) {
    assignment = slots.back() + " = ";
    slots.pop_back();
  }
  return fmt::format("HEDDLE_SIM_EXPORT void {}(double* slots) {{ {}{}({}); }}\n",
                     entry_name(number), assignment, wrapper.name, fmt::join(slots, ", "));
}

std::string compile(const Code& code) {
  std::string source = code.source();
  for (std::size_t at = 0; at < code.wrappers().size(); ++at)
    source += entry_source(code.wrappers()[at], at);
  try {
    return toolchain::compile_for_simulator(source, {});
  } catch (const Error& error) {
    throw Error(error.kind(),
                fmt::format("imported code runs on the CPU as it does in the simulator, so what "
                            "only a GPU has needs an '#ifdef __CUDA_ARCH__' in its function: {}",
                            error.what()));
  }
}

}  // namespace

class HostCode::Library {
 public:
  explicit Library(const std::string& image) {
    const std::filesystem::path path = folder_.path() / "imported.so";
    toolchain::write_file(path, image);
    handle_ = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
    if (handle_ == nullptr)
      throw Error(Error::Kind::device, fmt::format("cannot load imported code: {}", dlerror()));
  }
  ~Library() { dlclose(handle_); }

  Library(const Library&) = delete;
  Library& operator=(const Library&) = delete;

  Entry entry(std::size_t number) const {
    return reinterpret_cast<Entry>(dlsym(handle_, entry_name(number).c_str()));
  }

 private:
  toolchain::TemporaryFolder folder_;
  void* handle_ = nullptr;
};

HostCode::HostCode(Code code) : code_(std::move(code)) {}

HostCode::~HostCode() = default;

void HostCode::load() {
  const std::scoped_lock lock(loading_);
  if (library_) return;
  library_ = std::make_unique<Library>(compile(code_));
  for (std::size_t at = 0; at < code_.wrappers().size(); ++at)
    entries_.push_back(library_->entry(at));
}

void HostCode::call(int wrapper, const Scalar* operands, Scalar* results) {
  load();
  const auto& [name, operand_types, result_types] = code_.wrappers()[wrapper];
  const std::size_t count = operand_types.size();
  std::vector<Scalar> slots(count + result_types.size());
  for (std::size_t at = 0; at < count; ++at)
    store_scalar(operand_types[at], operands[at], &slots[at]);
  entries_[wrapper](slots.data());
  for (std::size_t at = 0; at < result_types.size(); ++at)
    results[at] = load_scalar(result_types[at], &slots[count + at]);
}

}  // namespace heddle::imports
