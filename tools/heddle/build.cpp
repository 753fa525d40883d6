#include <fmt/core.h>

#include <system_error>

#include "commands.hpp"
#include "device_choice.hpp"
#include "heddle/error.hpp"
#include "offline/offline_build.hpp"
#include "values/sizes.hpp"
#include "written_files.hpp"

namespace heddle::cli {
namespace {

namespace fs = std::filesystem;

OfflineOptions offline_options(const Options& options, const Program& program) {
  OfflineOptions offline{
      .product = options.library ? offline::Product::static_library : offline::Product::executable,
      .name = options.library_name,
      .sizes = parse_sizes(program.signature(), options.arguments.sizes),
      .line_info = options.resident.line_info,
      .nvcc = options.nvcc};
  for (const std::string& name : options.architectures)
    offline.targets.push_back(limits_of_architecture(name));
  if (offline.targets.empty()) offline.targets.push_back(choose_target(""));
  return offline;
}

std::string compile(const OfflineBuild& build) {
  const toolchain::Compiled compiled = build.compile();
  fmt::print(stderr, "{}", compiled.log);
  return compiled.image;
}

/// The first file is the depfile's target.
void write_with_depfile(std::vector<WrittenFile> files, const Options& options,
                        const Program& program) {
  if (!options.depfile.empty())
    files.push_back({options.depfile, dependency_rule(files.front().path, program)});
  for (const WrittenFile& file : files) check_written_path(file.path, program);
  write_whole(files);
}

/// For those who may read it.
void make_executable(const fs::path& path) {
  if (!fs::is_regular_file(path)) return;
  constexpr auto kRead = fs::perms::owner_read | fs::perms::group_read | fs::perms::others_read;
  const auto readers = static_cast<unsigned>(fs::status(path).permissions() & kRead);
  fs::permissions(path, static_cast<fs::perms>(readers >> 2), fs::perm_options::add);
}

void build_executable(const Options& options, const Program& program) {
  check_written_path(options.emitted_file, program);
  const OfflineBuild build(program, offline_options(options, program));
  write_with_depfile({{options.emitted_file, compile(build)}}, options, program);
  make_executable(options.emitted_file);
}

std::string name_of_library_files(const Options& options) {
  if (!options.library_name.empty()) return options.library_name;
  return options.source.entry.empty() ? options.file.stem().string() : options.source.entry;
}

void build_library(const Options& options, const Program& program) {
  const fs::path& folder = options.emitted_file;
  const auto refuse = [&](const std::string& why) {
    throw Error(Error::Kind::usage,
                fmt::format("cannot write into '{}': {}", folder.string(), why));
  };
  std::error_code error;
  if (fs::exists(folder, error) && !fs::is_directory(folder, error)) refuse("it is not a folder");

  const OfflineBuild build(program, offline_options(options, program));
  const std::string archive = compile(build);
  fs::create_directories(folder, error);
  if (error) refuse(error.message());
  const std::string name = name_of_library_files(options);
  write_with_depfile({{folder / ("lib" + name + ".a"), archive},
                      {folder / (name + ".h"), build.header()},
                      {folder / (name + ".cu"), build.source()}},
                     options, program);
}

}  // namespace

void build(const Options& options) {
  if (options.emitted_file.empty()) throw Error(Error::Kind::usage, "-o needs a path");
  const Program program = load_program(options);
  options.library ? build_library(options, program) : build_executable(options, program);
}

}  // namespace heddle::cli
