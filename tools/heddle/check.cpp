#include <fmt/core.h>

#include "commands.hpp"

namespace heddle::cli {

void check(const Options& options) {
  fmt::print(stderr, "{}", check_file(options.file, options.source));
}

}  // namespace heddle::cli
