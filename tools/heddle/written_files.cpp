#include "written_files.hpp"

#include <fmt/core.h>

#include <list>
#include <system_error>

#include "files/whole_file.hpp"
#include "heddle/error.hpp"

namespace heddle::cli {
namespace {

std::string escape_for_make(const std::filesystem::path& path) {
  std::string escaped;
  for (const char c : std::filesystem::absolute(path).string()) {
    if (c == ' ' || c == '#') escaped += '\\';
    if (c == '$') escaped += '$';
    escaped += c;
  }
  return escaped;
}

}  // namespace

void check_written_path(const std::filesystem::path& path, const Program& program,
                        std::string_view option) {
  for (const std::filesystem::path& source : program.files()) {
    if (std::error_code ignored; !std::filesystem::equivalent(path, source, ignored)) continue;
    throw Error(Error::Kind::usage,
                fmt::format("{} would overwrite the source file '{}'", option, source.string()));
  }
  check_output_path(path);
}

void write_whole(const std::vector<WrittenFile>& files) {
  std::list<OutputFile> outputs;
  for (const auto& [path, bytes] : files) {
    OutputFile& output = outputs.emplace_back(path);
    output.write(bytes);
    output.finish();
  }
  for (OutputFile& output : outputs) output.commit();
}

std::string dependency_rule(const std::filesystem::path& target, const Program& program) {
  std::string rule = escape_for_make(target) + ":";
  for (const std::filesystem::path& file : program.files())
    rule += " \\\n  " + escape_for_make(file);
  return rule + "\n";
}

}  // namespace heddle::cli
