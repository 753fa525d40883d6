#include "sema/module.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cerrno>
#include <fstream>
#include <system_error>
#include <utility>

#include "heddle/error.hpp"
#include "sema/standard_library.hpp"
#include "support/limits.hpp"
#include "syntax/parse.hpp"

namespace heddle::sema {
namespace {

namespace fs = std::filesystem;

fs::path identity_of(const fs::path& path) {
  std::error_code failure;
  const fs::path canonical = fs::weakly_canonical(path, failure);
  return failure ? path : canonical;
}

bool is_header(const fs::path& path) {
  return path.extension() == ".cuh" || path.extension() == ".h" || path.extension() == ".hpp";
}

std::string list_standard_files() {
  std::vector<std::string_view> paths;
  for (const StandardFile& file : standard_files()) paths.push_back(file.path);
  return fmt::format("the standard library has {}", fmt::join(paths, ", "));
}

}  // namespace

std::string read_source(const fs::path& path) {
  std::ifstream file(path, std::ios::binary);
  std::string text;
  std::string chunk(std::size_t{1} << 16, '\0');
  while (file && text.size() <= limits::kSourceBytes) {
    file.read(chunk.data(), std::ssize(chunk));
    text.append(chunk, 0, file.gcount());
  }
  if (!file && !file.eof()) {
    throw Error(Error::Kind::program, fmt::format("cannot read '{}': {}", path.string(),
                                                  std::generic_category().message(errno)));
  }
  return text;
}

Modules::Modules(const std::string& name, std::string_view text,
                 std::vector<fs::path> import_folders, std::vector<std::string> definitions,
                 Diagnostics& diagnostics)
    : import_folders_(std::move(import_folders)),
      definitions_(std::move(definitions)),
      diagnostics_(diagnostics) {
  load(name, text);
}

Module* Modules::load(const std::string& name, std::string_view text) {
  if (text.size() > limits::kSourceBytes) {
    throw Error(Error::Kind::program,
                fmt::format("'{}' is larger than {} MiB, the limit for a source file", name,
                            limits::kSourceBytes >> 20));
  }
  Module& module = *modules_.emplace_back(std::make_unique<Module>(Module{SourceFile(name, text)}));
  by_path_[identity_of(name)] = &module;
  module.syntax = syntax::parse(module.source, diagnostics_);
  module.may_lack_names = module.syntax.has_lost_names;

  loading_.push_back(&module);
  std::vector<FoundHeader> headers;
  for (const syntax::Import& import : module.syntax.imports) {
    if (is_header(import.path)) {
      const std::optional<fs::path> path = find(module, import);
      const auto is_same = [&](const FoundHeader& other) {
        return identity_of(other.path) == identity_of(*path);
      };
      if (!path) {
        report_missing(import);
        module.may_lack_names = true;
      } else if (std::ranges::none_of(headers, is_same)) {
        headers.push_back({*path, import.location});
      }
      continue;
    }
    const Module* imported = resolve(module, import);
    if (imported == nullptr || imported->syntax.has_lost_names) module.may_lack_names = true;
    if (imported != nullptr &&
        std::ranges::find(module.imports, imported) == module.imports.end()) {
      module.imports.push_back(imported);
    }
  }
  loading_.pop_back();
  if (!headers.empty()) load_headers(module, headers);
  return &module;
}

const Module* Modules::resolve(const Module& importer, const syntax::Import& import) {
  const auto refuse = [&](std::string message, std::string fix = {}) {
    diagnostics_.error(import.location, std::move(message), std::move(fix));
    return nullptr;
  };
  if (loading_.size() == limits::kImportDepth) {
    return refuse(fmt::format("imports are nested more than {} deep", limits::kImportDepth));
  }
  const std::optional<fs::path> path = find(importer, import);
  if (!path) return load_built_in(import);
  const auto known = by_path_.find(identity_of(*path));
  if (known == by_path_.end()) return load(path->string(), read_source(*path));
  if (std::ranges::find(loading_, known->second) == loading_.end()) return known->second;
  return refuse(fmt::format("'{}' imports itself, directly or through other files", import.path),
                "move what both files need into a third");
}

const Module* Modules::load_built_in(const syntax::Import& import) {
  const auto files = standard_files();
  const auto file = std::ranges::find(files, import.path, &StandardFile::path);
  if (file == files.end()) {
    report_missing(import);
    return nullptr;
  }
  // The prefix tells it from a user's file of the same path, in messages and in `by_path_`.
  const std::string name = fmt::format("<heddle>/{}", file->path);
  if (const auto known = by_path_.find(identity_of(name)); known != by_path_.end())
    return known->second;
  Module* module = load(name, file->text);
  module->is_built_in = true;
  return module;
}

std::optional<fs::path> Modules::find(const Module& importer, const syntax::Import& import) const {
  std::vector<fs::path> folders = {fs::path(importer.source.name()).parent_path()};
  folders.insert(folders.end(), import_folders_.begin(), import_folders_.end());
  for (const fs::path& folder : folders) {
    std::error_code failure;
    if (fs::is_regular_file(folder / import.path, failure)) return folder / import.path;
  }
  return std::nullopt;
}

void Modules::report_missing(const syntax::Import& import) {
  diagnostics_.error(import.location, fmt::format("cannot find '{}'", import.path),
                     import.path.starts_with("std/")
                         ? list_standard_files()
                         : "paths are relative to this file, then to the -I folders");
}

}  // namespace heddle::sema
