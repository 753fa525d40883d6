#include <fmt/core.h>

#include "commands.hpp"
#include "device_choice.hpp"
#include "heddle/error.hpp"
#include "values/sizes.hpp"
#include "written_files.hpp"

namespace heddle::cli {

void emit(const Options& options) {
  const bool to_file = !options.emitted_file.empty();
  const bool has_depfile = !options.depfile.empty();
  if (has_depfile && !to_file) throw Error(Error::Kind::usage, "--depfile needs -o");
  const DeviceLimits target = choose_target(options.architecture);
  const Program program = load_program(options);
  if (to_file) check_written_path(options.emitted_file, program);
  if (has_depfile) check_written_path(options.depfile, program);

  const std::string text =
      program.emit({.stage = options.stage,
                    .target = target,
                    .sizes = parse_sizes(program.signature(), options.arguments.sizes),
                    .standalone = options.standalone,
                    .line_info = options.resident.line_info,
                    .aligned = options.aligned});
  if (!to_file) {
    fmt::print("{}", text);
    return;
  }
  std::vector<WrittenFile> files = {{options.emitted_file, text}};
  if (has_depfile)
    files.push_back({options.depfile, dependency_rule(options.emitted_file, program)});
  write_whole(files);
}

}  // namespace heddle::cli
