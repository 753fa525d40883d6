#include "support/source.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

namespace heddle {

SourceFile::SourceFile(std::string name, std::string_view text)
    : name_(std::move(name)), line_starts_{0} {
  if (text.starts_with("\xef\xbb\xbf")) text.remove_prefix(3);
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text.substr(at).starts_with("\r\n")) continue;
    text_ += text[at] == '\r' ? '\n' : text[at];
    if (text_.back() == '\n') line_starts_.push_back(text_.size());
  }
}

int SourceFile::line_at(std::size_t offset) const {
  return static_cast<int>(std::ranges::upper_bound(line_starts_, offset) - line_starts_.begin());
}

std::string_view SourceFile::line_text(int line) const {
  const std::string_view rest = text().substr(line_start(line));
  return rest.substr(0, rest.find('\n'));
}

int Location::column() const {
  const std::size_t start = file->line_start(line());
  const std::string_view before = file->text().substr(start, begin - start);
  return 1 +
         static_cast<int>(before.size() - std::ranges::count_if(before, continues_utf8_character));
}

std::string to_string(const Location& location) {
  return fmt::format("{}:{}:{}", location.file->name(), location.line(), location.column());
}

}  // namespace heddle
