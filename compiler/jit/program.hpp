#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "heddle/device.hpp"
#include "heddle/host_array.hpp"
#include "heddle/signature.hpp"

namespace heddle {

struct SourceOptions {
  std::string entry;  ///< May be empty when the file has one entry point.
  std::vector<std::filesystem::path> import_folders;
  /// These add to the file's own schedule and win over it, the placements most of all.
  std::vector<std::filesystem::path> schedules;
  /// An array's name, and its memory spaces as a `place` line spells them.
  std::vector<std::pair<std::string, std::string>> placements;
  std::vector<std::string> definitions;  ///< Macros for imported headers: NAME or NAME=VALUE.
};

enum class Stage { ast, ir, plan, cuda, ptx };

struct EmitOptions {
  Stage stage = Stage::cuda;
  DeviceLimits target;
  std::map<std::string, std::int64_t> sizes;  ///< Fixed sizes; the others stay symbolic.
  bool standalone = false;                    ///< Paste in the Heddle headers that the file uses.
  bool line_info = false;  ///< Mark each line of a kernel with its line in the source.
  bool aligned = false;    ///< Every array starts on 16 bytes.
};

/// Checks every function of a file, and returns the warnings as text. Throws for errors.
std::string check_file(const std::filesystem::path& path, const SourceOptions& options);

class ResidentCall;
namespace ir {
class Function;
}
namespace explain {
struct Report;
}

/// One checked entry point. An Error from the compiler holds complete diagnostics, which start
/// with "FILE:LINE:COL: error:"; so does a fault at run time.
class Program {
 public:
  static Program from_file(const std::filesystem::path& path, const SourceOptions& options);
  static Program from_text(const std::string& name, std::string_view text,
                           const SourceOptions& options);

  const Signature& signature() const;
  const ir::Function& function() const;
  /// Empty, or complete diagnostics.
  const std::string& warnings() const;
  /// The files that it was read from: the source, its imports and the schedules.
  std::vector<std::filesystem::path> files() const;

  std::string emit(const EmitOptions& options) const;
  /// For the target and sizes of `options`. It needs the library heddle_explain, and no GPU.
  explain::Report explain(const EmitOptions& options) const;

  /// Runs on the interpreter. `arguments` match the signature in count, type and shape.
  std::vector<HostArray> interpret(const std::vector<HostArray>& arguments,
                                   const Sizes& sizes) const;

 private:
  friend class ResidentCall;
  friend class VariantCache;
  struct State;
  explicit Program(std::shared_ptr<const State> state) : state_(std::move(state)) {}

  std::shared_ptr<const State> state_;
};

}  // namespace heddle
