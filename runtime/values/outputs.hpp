#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "heddle/host_array.hpp"
#include "heddle/signature.hpp"

namespace heddle {

/// Where each result of a call goes: to a file, or into the printed text.
class Outputs {
 public:
  /// Reads each NAME=PATH, or a bare PATH for an only result. Throws a usage Error for a wrong
  /// name, format or folder, so that no run is wasted.
  Outputs(const Signature& signature, const Sizes& sizes, const std::vector<std::string>& texts);

  /// No file is replaced until all of them have been written.
  void save(const std::vector<HostArray>& results) const;

  /// A line `name = value` for each result that has no file.
  std::string to_text(const std::vector<HostArray>& results) const;
  /// The same results in full, as one line with a JSON object.
  std::string to_json(const std::vector<HostArray>& results) const;

 private:
  void check_is_new(std::size_t result, const std::filesystem::path& path) const;

  std::vector<std::string> names_;
  std::vector<std::filesystem::path> paths_;  ///< Empty for a result that is printed.
};

}  // namespace heddle
