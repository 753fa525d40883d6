// The headers that a file imports.

#include <algorithm>
#include <cctype>

#include "import/importer.hpp"
#include "import/remarks.hpp"
#include "sema/module.hpp"

namespace heddle::sema {
namespace {

namespace fs = std::filesystem;

/// `physics_cuh` for physics.cuh.
std::string identifier_for(const fs::path& header) {
  std::string name = header.filename();
  std::ranges::replace_if(name, [](unsigned char c) { return c > 'z' || !std::isalnum(c); }, '_');
  return std::isalpha(name.front()) != 0 ? name : "header_" + name;
}

}  // namespace

void Modules::load_headers(Module& module, const std::vector<FoundHeader>& found) {
  const std::optional<fs::path> importer = imports::find_importer();
  const std::optional<fs::path> toolkit = imports::find_cuda_include_folder();
  if (!importer) {
    diagnostics_.error(found[0].location, "importing a header needs the program heddle-import",
                       "install libclang-22-dev and llvm-22-dev and build Heddle again, or name "
                       "the program in HEDDLE_IMPORTER");
  } else if (!toolkit) {
    diagnostics_.error(found[0].location, "importing a header needs the CUDA toolkit's headers",
                       "install the toolkit, and name its folder in CUDA_HOME");
  } else {
    imports::Request request{.cuda_include_folder = *toolkit, .definitions = definitions_};
    for (const fs::path& folder : import_folders_)
      request.include_folders.push_back(fs::absolute(folder.empty() ? "." : folder));
    for (const FoundHeader& header : found) request.headers.push_back(fs::absolute(header.path));
    imports::Headers& headers = read_headers(*importer, std::move(request));
    const imports::Index& index = headers.index();
    if (index.errors.empty()) {
      module.headers = &headers;
      return;
    }
    const FoundHeader& culprit = found[index.failed_header];
    diagnostics_.add({.location = culprit.location,
                      .message = fmt::format("'{}' does not compile", culprit.path.string()),
                      .notes = imports::render(index.errors)});
  }
  module.may_lack_names = true;
}

/// Files that import the same headers share them. Any others get a namespace of their own.
imports::Headers& Modules::read_headers(const fs::path& importer, imports::Request request) {
  request.code_namespace = identifier_for(request.headers.front());
  if (!headers_.empty()) request.code_namespace += fmt::format("_{}", headers_.size() + 1);
  for (const auto& known : headers_) {
    if (known->request().headers == request.headers) return *known;
  }
  return *headers_.emplace_back(std::make_unique<imports::Headers>(importer, std::move(request)));
}

std::vector<fs::path> Modules::header_files() const {
  std::set<std::string> files;
  for (const auto& headers : headers_)
    files.insert(headers->index().own_files.begin(), headers->index().own_files.end());
  return {files.begin(), files.end()};
}

}  // namespace heddle::sema
