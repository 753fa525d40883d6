// Compiles Heddle functions while the program runs. Every failure is a heddle::Error.
#pragma once

#include <array>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "heddle/argument.hpp"
#include "heddle/array.hpp"
#include "heddle/error.hpp"
#include "heddle/signature.hpp"
#include "heddle/target.hpp"

namespace heddle {

class VariantCache;

struct JitOptions {
  std::string entry = {};  ///< May be empty when the source has one entry point.
  Target target = {};
  std::vector<std::filesystem::path> import_folders = {};
  /// Files that add to the source's own schedule and win over it.
  std::vector<std::filesystem::path> schedules = {};
  /// An array's name, and its memory spaces as a `place` line spells them. These win over all.
  std::vector<std::pair<std::string, std::string>> placements = {};
  /// Macros for imported headers, as NAME or NAME=VALUE.
  std::vector<std::string> definitions = {};
  bool line_info = false;    ///< Profilers and compute-sanitizer name the source's lines.
  bool replay_loops = true;  ///< Long loops of kernels run as CUDA graphs.
};

/// An entry point to call, from any number of threads. Its copies share their compiled kernels.
class Function {
 public:
  /// Takes the parameters, and then the results. It returns when the results on the host are there.
  /// If there are none it does not wait for the kernels, and `check` throws their faults.
  template <class... Given>
  void operator()(Given&&... given) const {
    const std::array<api::Argument, sizeof...(Given)> arguments = {
        api::argument_of(std::forward<Given>(given))...};
    call(arguments);
  }

  /// The same, for a caller that learns the signature only when it runs.
  void call(std::span<const api::Argument> arguments) const;
  const Signature& signature() const;

  /// The same function, for calls on another stream or target.
  [[nodiscard]] Function on(Stream stream) const;
  [[nodiscard]] Function on(Target target) const;

  /// Where calls run. It is never `automatic`.
  Target target() const;
  /// Empty, or the compiler's complete diagnostics.
  const std::string& warnings() const;
  /// How many sets of kernels the calls so far have needed, on all targets.
  std::size_t variant_count() const;

 private:
  friend Function jit(std::string_view source, const JitOptions& options);
  friend Function jit_file(const std::filesystem::path& path, const JitOptions& options);

  Function(std::shared_ptr<VariantCache> variants, Target target);

  std::shared_ptr<VariantCache> variants_;
  api::Backend* backend_;
  Stream stream_ = nullptr;
};

/// These check the source at once. Kernels are compiled by the first call that needs them.
Function jit(std::string_view source, const JitOptions& options = {});
Function jit_file(const std::filesystem::path& path, const JitOptions& options = {});

}  // namespace heddle
