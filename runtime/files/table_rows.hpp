#pragma once

#include <cstdint>
#include <limits>
#include <string>
#include <string_view>
#include <vector>

// Cuts the text of a table into cells, without regard to what they mean.

namespace heddle {

struct TableRow {
  std::int64_t line = 0;
  std::vector<std::string_view> cells;  ///< Without their quotes and surrounding spaces.
};

/// Turns UTF-8 or UTF-16, with any line endings, into UTF-8 with "\n" and numbers in plain ASCII.
std::string decode_table(std::string_view contents);

/// The first `most` rows, other than blank ones and "# " comments. If the delimiter is a space,
/// any run of spaces is one delimiter.
std::vector<TableRow> split_rows(std::string_view text, char delimiter,
                                 std::size_t most = std::numeric_limits<std::size_t>::max());

}  // namespace heddle
