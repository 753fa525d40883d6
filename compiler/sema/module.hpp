#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "import/headers.hpp"
#include "support/diagnostics.hpp"
#include "syntax/ast.hpp"

namespace heddle::sema {

/// One parsed file.
struct Module {
  SourceFile source;
  syntax::File syntax;
  std::vector<const Module*> imports;
  imports::Headers* headers = nullptr;  ///< Null if it imports none, or they have errors.
  /// An import or a declaration failed, so an unknown name is no news.
  bool may_lack_names = false;
  /// It comes from the standard library inside Heddle, so its name is no file's.
  bool is_built_in = false;
};

/// A file and all that it imports. Each file is read once.
class Modules {
 public:
  /// `definitions` are macros for the headers, as NAME or NAME=VALUE.
  Modules(const std::string& name, std::string_view text,
          std::vector<std::filesystem::path> import_folders, std::vector<std::string> definitions,
          Diagnostics& diagnostics);

  const Module& main() const { return *modules_.front(); }
  const std::vector<std::unique_ptr<Module>>& all() const { return modules_; }
  /// The imported headers and all that they include, except the system's.
  std::vector<std::filesystem::path> header_files() const;

 private:
  struct FoundHeader {
    std::filesystem::path path;
    Location location;
  };

  Module* load(const std::string& name, std::string_view text);
  const Module* resolve(const Module& importer, const syntax::Import& import);
  const Module* load_built_in(const syntax::Import& import);
  std::optional<std::filesystem::path> find(const Module& importer,
                                            const syntax::Import& import) const;
  void report_missing(const syntax::Import& import);

  // module_headers.cpp
  void load_headers(Module& module, const std::vector<FoundHeader>& found);
  imports::Headers& read_headers(const std::filesystem::path& importer, imports::Request request);

  std::vector<std::filesystem::path> import_folders_;
  std::vector<std::string> definitions_;
  Diagnostics& diagnostics_;
  std::vector<std::unique_ptr<Module>> modules_;
  std::map<std::filesystem::path, const Module*> by_path_;
  std::vector<const Module*> loading_;
  std::vector<std::unique_ptr<imports::Headers>> headers_;
};

/// Throws an Error that names the cause.
std::string read_source(const std::filesystem::path& path);

}  // namespace heddle::sema
