#include "support/diagnostics.hpp"

#include <algorithm>
#include <numeric>
#include <tuple>
#include <utility>

#include "heddle/error.hpp"

namespace heddle {
namespace {

constexpr int kMostErrors = 50;
constexpr std::size_t kWidestExcerpt = 160;

/// The part of a line to show around byte `at`, cut between characters.
std::pair<std::size_t, std::size_t> excerpt_of(std::string_view line, std::size_t at) {
  std::size_t first = at > kWidestExcerpt ? at - kWidestExcerpt / 2 : 0;
  std::size_t last = std::min(line.size(), at + kWidestExcerpt);
  while (first < at && continues_utf8_character(line[first])) ++first;
  while (last > at && last < line.size() && continues_utf8_character(line[last])) --last;
  return {first, last};
}

std::string quote_line(const Location& location) {
  const int number = location.line();
  const std::string_view line = location.file->line_text(number);
  const std::size_t at = location.begin - location.file->line_start(number);
  const auto [first, last] = excerpt_of(line, at);

  std::string shown;
  std::string marks;
  for (std::size_t byte = first; byte < last; ++byte) {
    const bool is_control = static_cast<unsigned char>(line[byte]) < ' ';
    shown += is_control ? ' ' : line[byte];
    if (continues_utf8_character(line[byte])) continue;
    if (byte < at) marks += ' ';
    if (byte == at) marks += '^';
    if (byte > at && byte < at + (location.end - location.begin)) marks += '~';
  }
  if (marks.find('^') == std::string::npos) marks += '^';
  return fmt::format("{:>5} | {}\n      | {}\n", number, shown, marks);
}

std::size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : from) {
    std::size_t diagonal = row[0]++;
    for (std::size_t at = 1; at < row.size(); ++at) {
      const std::size_t replace = diagonal + (letter == to[at - 1] ? 0 : 1);
      diagonal = std::exchange(row[at], std::min({replace, row[at] + 1, row[at - 1] + 1}));
    }
  }
  return row.back();
}

}  // namespace

std::string render(const Diagnostic& diagnostic) {
  const bool is_error = diagnostic.severity == Diagnostic::Severity::error;
  std::string text =
      fmt::format("{}: {}: {}\n{}", to_string(diagnostic.location), is_error ? "error" : "warning",
                  diagnostic.message, quote_line(diagnostic.location));
  if (!diagnostic.fix.empty()) text += fmt::format("      = help: {}\n", diagnostic.fix);
  return text + diagnostic.notes;
}

void Diagnostics::error(Location location, std::string message, std::string fix) {
  add({location, std::move(message), std::move(fix)});
}

void Diagnostics::warning(Location location, std::string message, std::string fix) {
  add({location, std::move(message), std::move(fix), Diagnostic::Severity::warning});
}

void Diagnostics::add(Diagnostic diagnostic) {
  const bool is_error = diagnostic.severity == Diagnostic::Severity::error;
  const auto is_repeat = [&](const Diagnostic& earlier) {
    return earlier.location.file == diagnostic.location.file &&
           earlier.location.begin == diagnostic.location.begin &&
           earlier.severity == diagnostic.severity;
  };
  const bool has_room = is_error ? !is_full() : diagnostics_.size() < kMostErrors;
  if (is_error) ++error_count_;
  if (has_room && std::ranges::none_of(diagnostics_, is_repeat)) {
    diagnostics_.push_back(std::move(diagnostic));
  }
}

bool Diagnostics::is_full() const {
  return std::ranges::count(diagnostics_, Diagnostic::Severity::error, &Diagnostic::severity) >=
         kMostErrors;
}

std::string Diagnostics::text() const {
  std::vector<Diagnostic> sorted = diagnostics_;
  std::ranges::stable_sort(sorted, [](const Diagnostic& a, const Diagnostic& b) {
    return std::tie(a.location.file->name(), a.location.begin) <
           std::tie(b.location.file->name(), b.location.begin);
  });
  std::string text;
  for (const Diagnostic& diagnostic : sorted) text += render(diagnostic);
  if (is_full()) text += fmt::format("stopped after {} errors\n", kMostErrors);
  return text;
}

void Diagnostics::throw_if_errors() const {
  if (error_count_ > 0) throw SourceError(text());
}

std::string suggest(std::string_view name, const std::vector<std::string>& candidates) {
  constexpr std::size_t kLongestName = 64;
  if (name.size() > kLongestName) return {};
  std::string fix;
  std::size_t nearest = std::min(name.size(), 2 + name.size() / 4);
  for (const std::string& candidate : candidates) {
    const std::size_t distance = edit_distance(name, candidate);
    if (distance < nearest) {
      nearest = distance;
      fix = fmt::format("did you mean '{}'?", candidate);
    }
  }
  return fix;
}

std::string count_of(std::size_t count, std::string_view one, std::string_view many) {
  if (count == 1) return fmt::format("1 {}", one);
  return many.empty() ? fmt::format("{} {}s", count, one) : fmt::format("{} {}", count, many);
}

void internal_error(std::string_view what) {
  throw Error(Error::Kind::device, fmt::format("internal compiler error: {}", what));
}

}  // namespace heddle
