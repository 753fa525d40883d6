#pragma once

#include <span>
#include <string_view>

namespace heddle::sema {

struct StandardFile {
  std::string_view path;  ///< As it is imported, such as "std/random.hd".
  std::string_view text;
};

/// The files of std/, sorted by path. They are built into Heddle, so that it needs no files beside
/// it.
std::span<const StandardFile> standard_files();

}  // namespace heddle::sema
