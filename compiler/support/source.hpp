#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace heddle {

class SourceFile {
 public:
  /// Drops a byte order mark and the carriage returns of CRLF line ends.
  SourceFile(std::string name, std::string_view text);

  const std::string& name() const { return name_; }
  std::string_view text() const { return text_; }

  /// Lines count from 1.
  int line_at(std::size_t offset) const;
  std::size_t line_start(int line) const { return line_starts_[line - 1]; }
  std::string_view line_text(int line) const;

 private:
  std::string name_;
  std::string text_;
  std::vector<std::size_t> line_starts_;
};

/// A stretch of source text. The file outlives everything that is compiled from it.
struct Location {
  const SourceFile* file = nullptr;
  std::size_t begin = 0;
  std::size_t end = 0;

  std::string_view text() const { return file->text().substr(begin, end - begin); }
  int line() const { return file->line_at(begin); }
  /// Counts characters, from 1.
  int column() const;
  Location through(const Location& last) const { return {file, begin, last.end}; }
  /// The empty stretch just after this one.
  Location after() const { return {file, end, end}; }
};

/// "FILE:LINE:COL".
std::string to_string(const Location& location);

constexpr bool continues_utf8_character(char byte) { return (byte & 0xc0) == 0x80; }

}  // namespace heddle
