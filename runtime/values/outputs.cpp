#include "values/outputs.hpp"

#include <fmt/format.h>

#include <list>
#include <system_error>

#include "files/array_file.hpp"
#include "heddle/error.hpp"
#include "values/names.hpp"
#include "values/print.hpp"

namespace heddle {
namespace {

namespace fs = std::filesystem;

Assignment parse_output(const std::string& text, const std::vector<std::string>& names) {
  // An '=' after a '/' is part of a path, as in "runs/rate=2.npy".
  const bool named = text.find('=') < text.find('/');
  if (!named && names.size() == 1) return {names[0], text};
  return split_assignment(text, "-o NAME=PATH");
}

bool same_file(const fs::path& a, const fs::path& b) {
  std::error_code error;
  const fs::path resolved = fs::weakly_canonical(fs::absolute(a, error), error);
  return !error && resolved == fs::weakly_canonical(fs::absolute(b, error), error);
}

}  // namespace

Outputs::Outputs(const Signature& signature, const Sizes& sizes,
                 const std::vector<std::string>& texts)
    : names_(names_of(signature.results)), paths_(names_.size()) {
  for (const std::string& text : texts) {
    const auto [name, path] = parse_output(text, names_);
    const std::size_t result = find_name(signature, "result", names_, name);
    check_is_new(result, path);
    check_format_holds(path, shape_of(signature.results[result], sizes));
    check_output_path(path);
    paths_[result] = path;
  }
}

void Outputs::check_is_new(std::size_t result, const fs::path& path) const {
  if (!paths_[result].empty()) {
    throw Error(Error::Kind::usage, fmt::format("-o names '{}' twice", names_[result]));
  }
  for (std::size_t other = 0; other < paths_.size(); ++other) {
    if (paths_[other].empty() || !same_file(paths_[other], path)) continue;
    throw Error(Error::Kind::usage, fmt::format("'{}' and '{}' would both be written to '{}'",
                                                names_[other], names_[result], path.string()));
  }
}

void Outputs::save(const std::vector<HostArray>& results) const {
  std::list<OutputFile> files;
  for (std::size_t result = 0; result < paths_.size(); ++result) {
    if (paths_[result].empty()) continue;
    OutputFile& file = files.emplace_back(paths_[result]);
    write_array(file, results[result]);
    file.finish();
  }
  for (OutputFile& file : files) file.commit();
}

std::string Outputs::to_text(const std::vector<HostArray>& results) const {
  std::string text;
  for (std::size_t result = 0; result < paths_.size(); ++result) {
    if (!paths_[result].empty()) continue;
    text += fmt::format("{} = {}\n", names_[result], format_array(results[result]));
  }
  return text;
}

std::string Outputs::to_json(const std::vector<HostArray>& results) const {
  std::vector<std::string> members;
  for (std::size_t result = 0; result < paths_.size(); ++result) {
    if (!paths_[result].empty()) continue;
    members.push_back(
        fmt::format("\"{}\": {}", names_[result], format_array_as_json(results[result])));
  }
  return fmt::format("{{{}}}\n", fmt::join(members, ", "));
}

}  // namespace heddle
