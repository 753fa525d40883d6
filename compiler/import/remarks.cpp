#include "import/remarks.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <system_error>

namespace heddle::imports {
namespace {

namespace fs = std::filesystem;

std::string short_path(const fs::path& path) {
  std::error_code error;
  const std::string relative = path.lexically_normal().lexically_relative(fs::current_path(error));
  return relative.empty() || relative.starts_with("..") ? path.string() : relative;
}

std::string render_one(const Remark& remark) {
  const Place& place = remark.place;
  if (place.file.empty()) return fmt::format("      = note: {}\n", remark.message);
  std::string line = place.text;
  std::ranges::replace(line, '\t', ' ');
  return fmt::format("{}:{}:{}: {}: {}\n{:>5} | {}\n      | {:>{}}\n", short_path(place.file),
                     place.line, place.column, remark.is_error ? "error" : "note", remark.message,
                     place.line, line, '^', place.column);
}

}  // namespace

std::string render(const std::vector<Remark>& remarks) {
  constexpr std::size_t kMostRemarks = 10;
  std::string text;
  for (std::size_t at = 0; at < std::min(remarks.size(), kMostRemarks); ++at)
    text += render_one(remarks[at]);
  if (remarks.size() > kMostRemarks)
    text += fmt::format("      = note: and {} more\n", remarks.size() - kMostRemarks);
  return text;
}

}  // namespace heddle::imports
