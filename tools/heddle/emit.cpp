#include <fmt/core.h>

#include <system_error>

#include "commands.hpp"
#include "device_choice.hpp"
#include "files/whole_file.hpp"
#include "heddle/error.hpp"
#include "values/sizes.hpp"

namespace heddle::cli {
namespace {

void check_emitted_file(const Options& options) {
  std::error_code ignored;
  if (std::filesystem::equivalent(options.emitted_file, options.file, ignored)) {
    throw Error(Error::Kind::usage,
                fmt::format("-o would overwrite the source file '{}'", options.file.string()));
  }
  check_output_path(options.emitted_file);
}

}  // namespace

void emit(const Options& options) {
  const bool to_file = !options.emitted_file.empty();
  if (to_file) check_emitted_file(options);
  const DeviceLimits target = choose_target(options.architecture);
  const Program program = load_program(options);
  const std::string text =
      program.emit({.stage = options.stage,
                    .target = target,
                    .sizes = parse_sizes(program.signature(), options.arguments.sizes),
                    .standalone = options.standalone});
  if (!to_file) {
    fmt::print("{}", text);
    return;
  }
  OutputFile file(options.emitted_file);
  file.write(text);
  file.commit();
}

}  // namespace heddle::cli
