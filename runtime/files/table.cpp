// CSV and TSV as people save them. Whatever could be read in two ways gets an error or a note.

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "files/formats.hpp"
#include "files/scalar_text.hpp"
#include "files/table_rows.hpp"

namespace heddle {
namespace {

constexpr std::size_t kRowsToJudgeDelimiter = 100;
constexpr std::size_t kLongestQuotedCell = 40;
constexpr std::size_t kWriteBytes = 1 << 16;
constexpr std::size_t kNowhere = std::string_view::npos;

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }

std::string with_decimal_point(std::string_view cell) {
  std::string text(cell);
  std::ranges::replace(text, ',', '.');
  return text;
}

bool is_number(std::string_view cell) {
  return !cell.starts_with(',') && !cell.ends_with(',') && is_scalar_text(with_decimal_point(cell));
}

bool is_missing_value(std::string_view cell) {
  constexpr std::array<std::string_view, 13> kSpellings = {
      "",     "-",     "?",     "na",      "n/a",     "null",  "none",
      "#n/a", "#num!", "#ref!", "#div/0!", "#value!", "#name?"};
  return std::ranges::find(kSpellings, lower_case(cell)) != kSpellings.end();
}

/// Whether a cell was meant as a value, as "$5" and "1.5x" are, while "x1" and "2024 sales" are
/// not.
bool resembles_value(std::string_view cell) {
  if (cell.empty()) return false;
  const bool digit_first =
      std::ranges::find_if(cell, is_digit) < std::ranges::find_if(cell, is_letter);
  return is_number(cell) || is_missing_value(cell) ||
         (digit_first && std::ranges::count_if(cell, is_letter) < 4);
}

/// The delimiter that leaves the most numbers, and the least else, in the rows that have numbers.
char choose_delimiter(std::string_view text, FileFormat format) {
  if (text.starts_with("sep=") && text.find('\n') == 5) return text[4];  // Excel's hint.
  const std::string_view candidates = format == FileFormat::tsv ? "\t; " : ",;\t| ";
  char best = candidates[0];
  std::int64_t best_score = 0;
  for (const char delimiter : candidates) {
    std::int64_t score = 0;
    for (const TableRow& row : split_rows(text, delimiter, kRowsToJudgeDelimiter)) {
      const std::int64_t numbers = std::ranges::count_if(row.cells, is_number);
      const std::int64_t empty = std::ranges::count(row.cells, "");
      const std::int64_t others = std::ssize(row.cells) - numbers - empty;
      if (numbers > 0) score += numbers - others;
    }
    if (score > best_score) {
      best = delimiter;
      best_score = score;
    }
  }
  return best;
}

/// Removes the rows of text above the values, and returns the last of them (if none, at line 0).
TableRow take_heading(std::vector<TableRow>& rows) {
  const auto first_values = std::ranges::find_if(
      rows, [](const TableRow& row) { return std::ranges::any_of(row.cells, resembles_value); });
  if (first_values == rows.end()) throw MalformedFile("it holds no numbers");
  TableRow heading = first_values == rows.begin() ? TableRow{} : *(first_values - 1);
  rows.erase(rows.begin(), first_values);
  return heading;
}

/// Whether the heading names the columns, as opposed to being a title.
bool is_header(const TableRow& heading, const TableRow& first_values) {
  const auto names = std::ssize(heading.cells) - std::ranges::count(heading.cells, "");
  return names > 1 && heading.cells.size() == first_values.cells.size();
}

/// The columns from the first to the last that has a value or a name.
struct Columns {
  std::size_t begin = kNowhere;
  std::size_t end = 0;
};

Columns used_columns(const TableRow& heading, const std::vector<TableRow>& rows) {
  Columns used;
  const auto include = [&used](const TableRow& row) {
    for (std::size_t column = 0; column < row.cells.size(); ++column) {
      if (row.cells[column].empty()) continue;
      used = {.begin = std::min(used.begin, column), .end = std::max(used.end, column + 1)};
    }
  };
  if (is_header(heading, rows.front())) include(heading);
  std::ranges::for_each(rows, include);
  return used;
}

[[noreturn]] void fail_at_cell(const TableRow& row, std::size_t column, std::string_view what) {
  const std::string_view cell = row.cells[column];
  const std::string_view shown = cell.substr(0, std::min(cell.find('\n'), kLongestQuotedCell));
  throw MalformedFile(fmt::format("line {}, column {}: '{}{}' {}", row.line, column + 1, shown,
                                  shown.size() < cell.size() ? "..." : "", what));
}

void check_cells_are_numbers(const TableRow& row, Columns used) {
  for (std::size_t column = used.begin; column < std::min(used.end, row.cells.size()); ++column) {
    const std::string_view cell = row.cells[column];
    if (is_number(cell)) continue;
    if (is_missing_value(cell)) {
      fail_at_cell(row, column, "is a missing value; write a number, or nan");
    }
    fail_at_cell(row, column,
                 resembles_value(cell)
                     ? "is not a plain number such as -1234.5; look for units, thousands "
                       "separators or a wrong delimiter"
                     : "is not a number; only whole lines above the first numbers may be text");
  }
}

void check_rows(const std::vector<TableRow>& rows, Columns used) {
  const auto width = [&](const TableRow& row) { return std::min(row.cells.size(), used.end); };
  const TableRow& first = rows.front();
  for (const TableRow& row : rows) {
    check_cells_are_numbers(row, used);
    if (width(row) == width(first)) continue;
    throw MalformedFile(fmt::format("line {} has {} {}, but line {} has {}", row.line, width(row),
                                    width(row) == 1 ? "column" : "columns", first.line,
                                    width(first)));
  }
}

/// Whether the mark at `mark` could also separate thousands, as in "12,345".
bool could_group_thousands(std::string_view cell, std::size_t mark) {
  const std::size_t first = cell.find_first_not_of("+-");
  const std::string_view after = cell.substr(mark + 1);
  return mark > first && mark - first <= 3 && cell[first] != '0' && after.size() == 3 &&
         std::ranges::all_of(after, is_digit);
}

/// Demands one decimal mark throughout, and some cell that proves it if it is not the usual one.
void check_decimal_marks(const std::vector<TableRow>& rows, char delimiter) {
  const TableRow* first_row = nullptr;
  std::size_t first_column = 0;
  char first_mark = 0;
  bool proven = false;
  for (const TableRow& row : rows) {
    for (std::size_t column = 0; column < row.cells.size(); ++column) {
      const std::string_view cell = row.cells[column];
      const std::size_t mark = cell.find_first_of(".,");
      if (mark == kNowhere) continue;
      if (first_row == nullptr) {
        first_row = &row;
        first_column = column;
        first_mark = cell[mark];
      }
      if (cell[mark] != first_mark) {
        fail_at_cell(row, column,
                     fmt::format("has '{}' where line {} has '{}'; use one decimal mark and no "
                                 "thousands separators",
                                 cell[mark], first_row->line, first_mark));
      }
      proven = proven || !could_group_thousands(cell, mark);
    }
  }
  const char usual_mark = delimiter == ';' ? ',' : '.';
  if (first_row == nullptr || proven || first_mark == usual_mark) return;
  fail_at_cell(*first_row, first_column,
               fmt::format("is ambiguous: the '{}' may mark decimals or thousands; write decimals "
                           "with '{}', and no thousands separators",
                           first_mark, usual_mark));
}

/// In a single column, a mistyped first value looks like a heading, and a missing one like a blank
/// line.
std::vector<std::string> doubts_about_column(std::string_view text, const TableRow& heading,
                                             const std::vector<TableRow>& rows) {
  std::vector<std::string> doubts;
  const auto has_digit = [](std::string_view cell) { return std::ranges::any_of(cell, is_digit); };
  if (std::ranges::any_of(heading.cells, has_digit)) {
    doubts.push_back(fmt::format("line {} is skipped as a heading", heading.line));
  }
  const bool starts_with_comment = heading.line == 0 && text.starts_with('#');
  std::int64_t line_above = starts_with_comment ? rows.front().line : heading.line;
  for (const TableRow& row : rows) {
    if (row.line > line_above + 1) {
      doubts.push_back(
          fmt::format("lines without a value are skipped, from line {}", line_above + 1));
      break;
    }
    line_above = row.line;
  }
  return doubts;
}

/// This is how data frames save columns that have no names.
bool numbers_its_columns(const TableRow& row, Columns used) {
  for (std::size_t column = used.begin; column < used.end; ++column) {
    if (row.cells[column] != std::to_string(column - used.begin)) return false;
  }
  return true;
}

bool has_fractions(const TableRow& row) {
  return std::ranges::any_of(
      row.cells, [](std::string_view cell) { return cell.find_first_of(".,") != kNowhere; });
}

std::vector<std::string> find_doubts(std::string_view text, const TableRow& heading,
                                     const std::vector<TableRow>& rows, Columns used) {
  if (used.end - used.begin == 1) return doubts_about_column(text, heading, rows);
  // This is how data frames save their row numbers.
  if (heading.cells.size() == used.end && heading.cells[used.begin].empty()) {
    return {fmt::format("column {} has no name, but is read as data", used.begin + 1)};
  }
  const TableRow& first = rows.front();
  const std::size_t names = heading.cells.size() - std::ranges::count(heading.cells, "");
  const std::size_t columns = used.end - used.begin;
  // Decimal commas between commas, or a row's label, give more columns than names.
  if (heading.line + 1 == first.line && names > 1 && names != columns) {
    return {fmt::format("line {} is skipped as a title, since it has {} names for {} columns",
                        heading.line, names, columns)};
  }
  if (heading.line == 0 && numbers_its_columns(first, used) &&
      std::ranges::any_of(rows, has_fractions)) {
    return {fmt::format("line {} may number the columns, but is read as data", first.line)};
  }
  return {};
}

}  // namespace

Table read_table(std::string_view contents, FileFormat format, DType type) {
  const std::string text = decode_table(contents);
  const char delimiter = choose_delimiter(text, format);
  std::vector<TableRow> rows = split_rows(text, delimiter);
  const TableRow heading = take_heading(rows);
  const Columns used = used_columns(heading, rows);
  check_rows(rows, used);
  check_decimal_marks(rows, delimiter);

  HostArray table(type, {std::ssize(rows), static_cast<std::int64_t>(used.end - used.begin)});
  std::int64_t at = 0;
  for (const TableRow& row : rows) {
    for (std::size_t column = used.begin; column < used.end; ++column) {
      const std::optional<Scalar> value = parse_scalar(type, with_decimal_point(row.cells[column]));
      if (!value) fail_at_cell(row, column, "does not fit " + describe_range(type));
      table.set(at++, *value);
    }
  }
  return {std::move(table), find_doubts(text, heading, rows, used)};
}

void write_table(OutputFile& file, const HostArray& array, char delimiter) {
  const std::int64_t columns = array.shape().size() == 2 ? array.shape()[1] : 1;
  std::string text;
  for (std::int64_t at = 0; at < array.count(); ++at) {
    text += format_scalar(array.type(), array.get(at));
    text += (at + 1) % columns == 0 ? '\n' : delimiter;
    if (text.size() >= kWriteBytes) {
      file.write(text);
      text.clear();
    }
  }
  file.write(text);
}

}  // namespace heddle
