// Finds and runs heddle-import.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "import/protocol.hpp"
#include "toolchain/files.hpp"

namespace heddle::imports {

/// HEDDLE_IMPORTER, else the one installed with this program or library, else one on the PATH.
std::optional<std::filesystem::path> find_importer();
/// Of CUDA_HOME, CUDA_PATH, the toolkit that Heddle was built with, or /usr/local/cuda.
std::optional<std::filesystem::path> find_cuda_include_folder();

/// One parse of some headers, which all calls after it share. A failure to run is an Error.
class Importer {
 public:
  Importer(std::filesystem::path program, Request request);

  const Index& index() const { return index_; }
  Binding bind(const Call& call);

 private:
  template <class Answer>
  Answer ask();

  std::filesystem::path program_;
  Request request_;
  toolchain::TemporaryFolder folder_;
  Index index_;
};

}  // namespace heddle::imports
