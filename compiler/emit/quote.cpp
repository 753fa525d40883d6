#include "emit/quote.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <set>

#include "ir/walk.hpp"

namespace heddle::emit {
namespace {

constexpr int kMostLines = 24;
constexpr std::size_t kWidestLine = 110;
constexpr std::string_view kFunctionStart = "fn ";

struct Excerpt {
  const SourceFile* file = nullptr;
  std::set<int> lines;
};

/// By the file's name, so that their order is the same in every run.
std::map<std::string, Excerpt> excerpts_of(const ir::Op& kernel) {
  std::map<std::string, Excerpt> excerpts;
  const auto add = [&](const ir::Op& op) {
    const Location& location = op.location;
    Excerpt& excerpt = excerpts[location.file->name()];
    excerpt.file = location.file;
    const int first = location.line();
    const int last = std::min(location.file->line_at(location.end), first + kMostLines);
    for (int line = first; line <= last; ++line) excerpt.lines.insert(line);
  };
  add(kernel);
  ir::walk(*kernel.body, add);
  return excerpts;
}

/// The first lines of the functions that the excerpt lies in, as far as its layout shows them.
std::set<int> function_heads(const Excerpt& excerpt) {
  std::set<int> heads;
  int searched = 0;
  for (const int line : excerpt.lines) {
    for (int above = line; above > searched; --above) {
      const std::string_view text = excerpt.file->line_text(above);
      if (text.starts_with(kFunctionStart)) heads.insert(above);
      if (text.starts_with(kFunctionStart) || text.starts_with("const ")) break;
    }
    searched = line;
  }
  return heads;
}

/// A long one loses its middle.
std::vector<std::string> quote(const Excerpt& excerpt) {
  std::vector<std::string> quoted = {file_name(*excerpt.file)};
  for (const int line : excerpt.lines) {
    quoted.push_back(
        fmt::format("{:>4} | {}", line, excerpt.file->line_text(line).substr(0, kWidestLine)));
  }
  if (std::ssize(excerpt.lines) > kMostLines) {
    const auto gap = quoted.erase(quoted.begin() + kMostLines / 2, quoted.end() - kMostLines / 2);
    quoted.insert(gap, "     | ...");
  }
  return quoted;
}

std::string mention(const Excerpt& excerpt) {
  std::vector<std::string_view> functions;
  for (const int head : function_heads(excerpt)) {
    const std::string_view rest = excerpt.file->line_text(head).substr(kFunctionStart.size());
    functions.push_back(rest.substr(0, rest.find('(')));
  }
  const std::string file = file_name(*excerpt.file);
  return functions.empty() ? "Uses " + file
                           : fmt::format("Calls {} ({})", fmt::join(functions, ", "), file);
}

}  // namespace

std::string file_name(const SourceFile& file) {
  return std::filesystem::path(file.name()).filename().string();
}

std::vector<std::string> quote_source(const ir::Op& kernel, const ir::Function& entry) {
  std::map<std::string, Excerpt> excerpts = excerpts_of(kernel);
  const bool is_in_entry_file = excerpts.contains(entry.location.file->name());
  const Location& home = is_in_entry_file ? entry.location : kernel.location;
  Excerpt quoted = std::move(excerpts.extract(home.file->name()).mapped());
  for (const int head : function_heads(quoted)) {
    if (!is_in_entry_file || head != entry.location.line()) quoted.lines.insert(head);
  }
  std::vector<std::string> lines = quote(quoted);
  for (const auto& [name, excerpt] : excerpts) lines.push_back(mention(excerpt));
  return lines;
}

}  // namespace heddle::emit
