// Finds the programs in the folders of dsl_examples/, whose path is HEDDLE_EXAMPLES.

#pragma once

#include <filesystem>
#include <fstream>
#include <map>
#include <string>

namespace heddle {

/// By name, without the extension.
inline std::map<std::string, std::filesystem::path> example_files() {
  std::map<std::string, std::filesystem::path> files;
  for (const auto& file : std::filesystem::recursive_directory_iterator(HEDDLE_EXAMPLES)) {
    if (file.path().extension() == ".hd") files[file.path().stem().string()] = file.path();
  }
  return files;
}

/// Such a program needs the importer, which a build may lack.
inline bool imports_header(const std::filesystem::path& file) {
  std::ifstream source(file);
  for (std::string line; std::getline(source, line);) {
    if (line.starts_with("import ") && !line.ends_with(".hd\";")) return true;
  }
  return false;
}

}  // namespace heddle
