#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "support/diagnostics.hpp"
#include "syntax/ast.hpp"

namespace heddle::sema {

/// One parsed file.
struct Module {
  SourceFile source;
  syntax::File syntax;
  std::vector<const Module*> imports;
  /// An import or a declaration failed, so an unknown name is no news.
  bool may_lack_names = false;
};

/// A file and all that it imports. Each file is read once.
class Modules {
 public:
  Modules(const std::string& name, std::string_view text,
          std::vector<std::filesystem::path> import_folders, Diagnostics& diagnostics);

  const Module& main() const { return *modules_.front(); }
  const std::vector<std::unique_ptr<Module>>& all() const { return modules_; }

 private:
  const Module* load(const std::string& name, std::string_view text);
  const Module* resolve(const Module& importer, const syntax::Import& import);

  std::vector<std::filesystem::path> import_folders_;
  Diagnostics& diagnostics_;
  std::vector<std::unique_ptr<Module>> modules_;
  std::map<std::filesystem::path, const Module*> by_path_;
  std::vector<const Module*> loading_;
};

/// Throws an Error that names the cause.
std::string read_source(const std::filesystem::path& path);

}  // namespace heddle::sema
