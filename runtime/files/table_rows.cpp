#include "files/table_rows.hpp"

#include <algorithm>
#include <utility>

#include "files/formats.hpp"

namespace heddle {
namespace {

constexpr std::size_t kNowhere = std::string_view::npos;

/// Surrogates are not paired up: they occur only in headings, which are dropped.
std::string from_utf16(std::string_view bytes, bool big_endian) {
  std::string text;
  for (std::size_t at = 0; at + 1 < bytes.size(); at += 2) {
    const unsigned high = static_cast<unsigned char>(bytes[big_endian ? at : at + 1]);
    const unsigned low = static_cast<unsigned char>(bytes[big_endian ? at + 1 : at]);
    const unsigned unit = high << 8 | low;
    if (unit < 0x80) {
      text += static_cast<char>(unit);
      continue;
    }
    if (unit < 0x800) {
      text += static_cast<char>(0xc0 | unit >> 6);
    } else {
      text += static_cast<char>(0xe0 | unit >> 12);
      text += static_cast<char>(0x80 | (unit >> 6 & 0x3f));
    }
    text += static_cast<char>(0x80 | (unit & 0x3f));
  }
  return text;
}

void replace_all(std::string& text, std::string_view from, std::string_view to) {
  std::string replaced;
  std::size_t done = 0;
  for (std::size_t at = text.find(from); at != kNowhere; at = text.find(from, done)) {
    replaced.append(text, done, at - done).append(to);
    done = at + from.size();
  }
  if (done > 0) text = std::move(replaced.append(text, done));
}

/// East Asian keyboards type U+FF0B to U+FF19 for the signs, marks and digits from '+' to '9'.
void narrow_wide_digits(std::string& text) {
  std::string wide = "\uFF0B";
  for (char narrow = '+'; narrow <= '9'; ++narrow, ++wide.back()) {
    replace_all(text, wide, {&narrow, 1});
  }
}

std::string_view trim(std::string_view text) {
  const std::size_t first = text.find_first_not_of(" \t");
  if (first == kNowhere) return {};
  return text.substr(first, text.find_last_not_of(" \t") + 1 - first);
}

/// The place of the quote that closes the one at `open`. Two quotes in a row are part of the text.
std::size_t closing_quote(std::string_view text, std::size_t open) {
  std::size_t at = text.find('"', open + 1);
  while (at != kNowhere && text.substr(at).starts_with("\"\"")) at = text.find('"', at + 2);
  return at;
}

/// Takes one cell, and leaves the delimiter or line break after it.
std::string_view take_cell(std::string_view& rest, char delimiter) {
  const std::string ends = {delimiter, '\n'};
  const std::size_t start = std::min(rest.find_first_not_of(' '), rest.size());
  std::size_t end = rest.find_first_of(ends, start);
  std::string_view cell = trim(rest.substr(0, end));

  // Stray quotes stay in their cell, so that they cannot swallow the rows that follow.
  if (const std::size_t close =
          cell.starts_with('"') ? closing_quote(rest, rest.find('"')) : kNowhere;
      close != kNowhere) {
    const std::size_t quoted_end = rest.find_first_of(ends, close);
    const std::string_view quoted = trim(rest.substr(0, quoted_end));
    if (&quoted.back() == &rest[close]) {
      cell = trim(quoted.substr(1, quoted.size() - 2));
      end = quoted_end;
    }
  }
  rest.remove_prefix(std::min(end, rest.size()));
  return cell;
}

/// Takes one row and its line break.
std::vector<std::string_view> take_cells(std::string_view& rest, char delimiter) {
  std::vector<std::string_view> cells;
  bool more = true;
  while (more) {
    cells.push_back(take_cell(rest, delimiter));
    more = rest.starts_with(delimiter);
    if (!rest.empty()) rest.remove_prefix(1);
  }
  return cells;
}

}  // namespace

std::string decode_table(std::string_view contents) {
  if (contents.starts_with("PK\3\4")) throw MalformedFile("it is a workbook; save it as CSV");
  const bool big_endian = contents.starts_with("\xfe\xff");
  const bool utf16 = big_endian || contents.starts_with("\xff\xfe");
  std::string text = utf16 ? from_utf16(contents, big_endian) : std::string(contents);
  if (text.find('\0') != kNowhere) {
    throw MalformedFile("it has zero bytes, so it is not text; save it as UTF-8");
  }
  replace_all(text, "\uFEFF", "");  // The byte order mark.
  replace_all(text, "\u00A0", " ");
  replace_all(text, "\u2212", "-");
  narrow_wide_digits(text);
  replace_all(text, "\r\r\n", "\n");  // Python's csv module, on Windows.
  replace_all(text, "\r\n", "\n");
  replace_all(text, "\r", "\n");
  if (text.ends_with('\x1a')) text.pop_back();  // The end-of-file mark of DOS.
  return text;
}

std::vector<TableRow> split_rows(std::string_view text, char delimiter, std::size_t most) {
  std::vector<TableRow> rows;
  std::int64_t line = 1;
  while (!text.empty() && rows.size() < most) {
    const std::string_view from_row = text;
    if (text.starts_with("# ") || text.starts_with("#\n")) {
      text.remove_prefix(std::min(text.find('\n'), text.size()));
      continue;
    }
    TableRow row{.line = line, .cells = take_cells(text, delimiter)};
    const std::string_view written = from_row.substr(0, from_row.size() - text.size());
    line += std::ranges::count(written, '\n');

    // A lone "" is how a missing value in a single column is told from a blank line.
    const bool missing_value = row.cells.size() == 1 && written.starts_with('"');
    if (missing_value || !std::ranges::all_of(row.cells, std::ranges::empty)) {
      rows.push_back(std::move(row));
    }
  }
  return rows;
}

}  // namespace heddle
